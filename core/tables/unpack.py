"""A program that turns the workbook on its standard input into JSON lines, within a cap on its memory.

calamine allocates a sheet as one grid up to its furthest cell, and aborts the process when it cannot. A file of 2 KB
can ask for gigabytes, so this runs apart from the service and imports nothing of it.

Each sheet is a line with its name and then a line `[number, cells]` for each row that is not empty.
"""

import io
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import MAXYEAR, date, datetime, time, timedelta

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


def main(memory: int, max_cells: int, max_output: int) -> int:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A dump would put the file's content on disk.
        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
        for about in workbook.sheets_metadata:
            if about.typ != SheetTypeEnum.WorkSheet or about.visible != SheetVisibleEnum.Visible:
                continue
            sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
            if sheet.end is None:
                continue
            max_cells -= (sheet.end[0] + 1) * (sheet.end[1] + 1)
            if max_cells < 0:
                return TOO_LARGE
            for line in _lines(sheet):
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


def _lines(sheet: CalamineSheet) -> Iterator[object]:
    yield sheet.name
    timed = _timed_columns(sheet)
    margin = [""] * (sheet.start[1] if sheet.start else 0)
    # Errors are kept, or a broken formula would pass for an empty cell.
    rows: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for number, row in enumerate(rows, 1):
        if row.count("") < len(row):
            cells = [cell if type(cell) in (str, float) else _plain(cell, i in timed) for i, cell in enumerate(row)]
            yield number, margin + cells


def _timed_columns(sheet: CalamineSheet) -> set[int]:
    """A spreadsheet stores a day and its midnight alike. It is a time where most of the column has one."""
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
