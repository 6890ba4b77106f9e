"""A program that turns the workbook on its standard input into JSON lines, within a cap on its memory.

calamine allocates a sheet as one grid up to its furthest cell, and aborts the process when it cannot. A file of 2 KB
can ask for gigabytes, so this runs apart from the service and imports nothing of it.

Each sheet is a line with its name and then a line `[number, cells]` for each row that is not empty. After
the cells comes `[index, label]` for each number whose format shows text beside it, such as a currency sign.
"""

import io
import re
import sys
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import MAXYEAR, date, datetime, time, timedelta
from itertools import product
from xml.etree import ElementTree

import orjson
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

TOO_LARGE, PROTECTED, DAMAGED = 10, 11, 12

# What a number format shows as it is: [$€-407], "kr", an escaped character or a bare sign.
# Padding and colours are matched only to skip them.
_LITERAL = re.compile(r'\[\$([^\]-]*)[^\]]*\]|"([^"]*)"|\\(.)|[_*].|\[[^\]]*\]|([$\u00a1-\uffff])')
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"

Labels = dict[int, list[tuple[int, str]]]  # By row number: a column's index, and the text that its format shows.


def main(memory: int, max_cells: int, max_output: int) -> int:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A dump would put the file's content on disk.
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    try:
        data = sys.stdin.buffer.read()
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for about in workbook.sheets_metadata:
            if about.typ != SheetTypeEnum.WorkSheet or about.visible != SheetVisibleEnum.Visible:
                continue
            sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
            if sheet.end is None:
                continue
            max_cells -= (sheet.end[0] + 1) * (sheet.end[1] + 1)
            if max_cells < 0:
                return TOO_LARGE
            for line in _lines(sheet, _labels(data, about.name)):
                max_output -= sys.stdout.buffer.write(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))
                if max_output < 0:
                    return TOO_LARGE
    except MemoryError:
        return TOO_LARGE
    except PasswordError:
        return PROTECTED
    except CalamineError as error:
        return TOO_LARGE if "limit exceeded" in str(error) else DAMAGED
    return 0


def _lines(sheet: CalamineSheet, labels: Labels) -> Iterator[object]:
    yield sheet.name
    timed = _timed_columns(sheet)
    margin = [""] * (sheet.start[1] if sheet.start else 0)
    # Errors are kept, or a broken formula would pass for an empty cell.
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for number, row in enumerate(rows, 1):
        if row.count("") < len(row):
            cells = [cell if type(cell) in (str, float) else _plain(cell, i in timed) for i, cell in enumerate(row)]
            cells = margin + cells
            shown = (each for each in labels.get(number, ()) if each[0] < len(cells) and type(cells[each[0]]) is float)
            yield number, cells, *shown


def _labels(data: bytes, sheet_name: str) -> Labels:
    """calamine does not tell number formats, so they are read apart from the values."""
    if not data.startswith(b"PK"):
        return _xls_labels(data, sheet_name)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return (_ods_labels if "content.xml" in archive.namelist() else _xlsx_labels)(archive, sheet_name)
    except (zipfile.BadZipFile, KeyError, ElementTree.ParseError):  # Another kind of workbook, or one with no styles.
        return {}


def _label(number_format: str) -> str:
    first = number_format.partition(";")[0][:255]  # Excel allows no more.
    return "".join(map("".join, _LITERAL.findall(first))).strip(" ()-\xa0")[:20]


def _xls_labels(data: bytes, sheet_name: str) -> Labels:
    import xlrd

    labels: Labels = {}
    try:
        book = xlrd.open_workbook(file_contents=data, formatting_info=True, on_demand=True, logfile=io.StringIO())
        # xlrd fills in dollars for the built-in formats that a file does not spell out.
        formats = {each.format_key: _label(each.format_str) for each in book.format_list}
        by_style = [formats.get(style.format_key) for style in book.xf_list]
        if any(by_style):
            sheet = book.sheet_by_name(sheet_name)
            for row, column in product(range(sheet.nrows), range(sheet.ncols)):
                if label := by_style[sheet.cell_xf_index(row, column)]:
                    labels.setdefault(row + 1, []).append((column, label))
    except MemoryError:
        raise
    except Exception:  # xlrd is stricter than calamine, in errors of any class. The values can still be read.
        return labels
    return labels


def _ods_labels(archive: zipfile.ZipFile, sheet_name: str) -> Labels:
    """A cell that is formatted as money states its currency's code."""
    content = archive.read("content.xml")
    if b":currency=" not in content:
        return {}
    labels: Labels = {}
    number, in_sheet = 1, False
    for event, element in ElementTree.iterparse(io.BytesIO(content), ("start", "end")):  # noqa: S314 - As in `_xml`.
        if event == "start" and element.tag == f"{_TABLE}table":
            in_sheet = element.get(f"{_TABLE}name") == sheet_name
        elif event == "end" and element.tag == f"{_TABLE}table-row":
            if in_sheet:
                repeats = int(element.get(f"{_TABLE}number-rows-repeated", 1))
                if codes := list(_ods_currencies(element)):
                    labels.update(dict.fromkeys(range(number, number + repeats), codes))
                number += repeats
            element.clear()
    return labels


def _ods_currencies(row: ElementTree.Element) -> Iterator[tuple[int, str]]:
    column = 0
    for cell in row:
        repeats = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        if code := cell.get(f"{_OFFICE}currency"):
            yield from ((index, code[:20]) for index in range(column, column + repeats))
        column += repeats


def _xlsx_labels(archive: zipfile.ZipFile, sheet_name: str) -> Labels:
    if not (by_style := _style_labels(_xml(archive, "xl/styles.xml"))):
        return {}
    sheet = archive.read(_sheet_path(archive, sheet_name))
    styled = rb'<(?:\w+:)?c(?=[^<>]*\ss="(%b)")[^<>]*\sr="([A-Z]{1,3})([0-9]{1,7})"' % b"|".join(by_style)
    labels: Labels = {}
    for match in re.finditer(styled, sheet):
        column = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(match[2])))
        labels.setdefault(int(match[3]), []).append((column - 1, by_style[match[1]]))
    return labels


def _xml(archive: zipfile.ZipFile, path: str) -> ElementTree.Element:
    return ElementTree.fromstring(archive.read(path))  # noqa: S314 - This process has limits on memory and time.


def _style_labels(styles: ElementTree.Element) -> dict[bytes, str]:
    """Built-in formats are left out: their currency is that of whichever computer opens the file."""
    formats = styles.iterfind("{*}numFmts/{*}numFmt")
    by_format = {each.get("numFmtId"): _label(each.get("formatCode", "")) for each in formats}
    labels = (by_format.get(style.get("numFmtId")) for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {b"%d" % index: label for index, label in enumerate(labels) if label}


def _sheet_path(archive: zipfile.ZipFile, name: str) -> str:
    sheets = {each.get("name"): each for each in _xml(archive, "xl/workbook.xml").iterfind("{*}sheets/{*}sheet")}
    attributes = {key.rpartition("}")[2]: value for key, value in sheets[name].items()}
    targets = {each.get("Id"): each.get("Target", "") for each in _xml(archive, "xl/_rels/workbook.xml.rels")}
    target = targets[attributes["id"]]
    return target[1:] if target.startswith("/") else f"xl/{target}"


def _timed_columns(sheet: CalamineSheet) -> set[int]:
    """The columns where most dates have a time. Only there is midnight a time: a bare day is stored the same."""
    votes: Counter[int] = Counter()
    for row in sheet.iter_rows():
        for index, cell in enumerate(row):
            if isinstance(cell, date):
                votes[index] += 1 if isinstance(cell, datetime) and cell.time() != time.min else -1
    return set(+votes)


def _plain(cell: object, timed: bool) -> str | float:
    match cell:
        case bool():
            return "TRUE" if cell else "FALSE"
        case int():
            return float(cell)
        case datetime() if timed or cell.time() != time.min:
            # Days are stored as floats, so 09:00 can come back as 08:59:59.999.
            return (cell + timedelta(milliseconds=500 if cell.year < MAXYEAR else 0)).isoformat(" ", "seconds")
        case date():
            return cell.isoformat()[:10] + (" 00:00:00" if timed else "")
        case CellError():
            return cell.value
    return str(cell)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
