"""A table: named columns over rows that are parsed afresh on each pass, so that a large file stays small in memory."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from itertools import islice
from typing import NamedTuple, Protocol

from core.errors import Invalid
from core.transfer.tables import limits
from core.transfer.tables.cells import Cell, as_text, name_key
from core.values.text import plural

_TOTAL = re.compile(r"(?:grand |sub-?)?(?:totals?|sum|summe|gesamt|totaal|totale):?", re.IGNORECASE)
_FIGURE = re.compile(r"\W*\d[\d.,' ]*+\W*")

SEARCHED_ROWS = 50  # For the header, which may stand below titles.

_VALUE = re.compile(r"[^\w]*\d|\S+@\S")  # A number, amount, date or address.


class Row(NamedTuple):
    number: int  # As a spreadsheet shows it.
    cells: list[Cell]
    fault: str = ""  # Why the cells cannot be trusted to sit under their columns.


class Source(Protocol):
    @property
    def name(self) -> str: ...

    def rows(self) -> Iterator[Row]:
        """The rows that are not empty, with tidy cells and within the limits."""


class Table:
    """`columns` are unique names, `count` is the number of rows, and `notes` tell the user what was left out."""

    def __init__(self, source: Source, known: Set[str]) -> None:
        self._source = source
        top = list(islice(source.rows(), SEARCHED_ROWS))
        if not top:
            raise Invalid("The file is empty.", code="empty_file")
        position = _find_header([row.cells for row in top], known)
        header = top[position]
        self._header = header.cells
        self._first = position + 1
        self.sheet = source.name
        self.encoding = ""  # Of a text file.
        self.sheets: list[str] = []  # Every sheet of its workbook that has anything in it.
        self.notes = [f"Row {header.number} names the columns. The rows above it were left out."] if position else []
        self._measure()
        self.columns = _name_columns(self._header, self._kept)

    def rows(self) -> Iterator[Row]:
        """Each row below the header that is not empty, with a cell for each column. An overlong row keeps its rest."""
        width, kept, header = len(self._header), self._kept, self._header
        whole = len(kept) == width
        for row in self._body():
            number, cells, fault = row
            if whole and len(cells) == width and number != self._totals_row and cells != header:
                yield row
                continue
            fault = fault or self._fault(row)
            cells += [""] * (width - len(cells))
            yield Row(number, [cells[index] for index in kept] + (cells[width:] if fault else []), fault)

    def _body(self) -> Iterator[Row]:
        return islice(self._source.rows(), self._first, None)

    def _measure(self) -> None:
        """Go through the whole file once, so that nothing is refused after the first row has been used."""
        width = len(self._header)
        unused = {index for index, name in enumerate(self._header) if name == ""}
        self._named_width = max(set(range(width)) - unused) + 1
        self._writes_empty_ends = False
        widths: Counter[int] = Counter()
        self.count = 0
        row = None
        for row in self._body():
            cells = row.cells
            self.count += 1
            if self.count * width > limits.MAX_CELLS:
                raise limits.too_large("The table", f"{limits.MAX_CELLS:,} cells", "too_many_cells")
            widths[len(cells)] += 1
            if len(cells) == width and cells[-1] == "":
                self._writes_empty_ends = True
            if unused:
                unused -= {index for index in unused if index < len(cells) and cells[index] != ""}
        self._kept = [index for index in range(width) if index not in unused]
        self._usual_width = max(width, min(widths, key=lambda n: (-widths[n], n), default=0))
        self._totals_row = row.number if row and self.count > 1 and _is_totals(row.cells) else 0

    def _fault(self, row: Row) -> str:
        cells, width = row.cells, len(self._header)
        if row.number == self._totals_row:
            return "This is a row of totals, not an entry."
        if cells == self._header:
            return "This row repeats the names of the columns."
        shape = f"The row has {len(cells)} {plural(len(cells), 'cell')} but the header has {width}."
        # An empty surplus cell is a shift too, unless the file ends its other rows that way.
        if len(cells) > self._usual_width or any(cells[width:]):
            return f"{shape} Put quotes around a value that holds the separator."
        # Some programs leave off the empty cells that end a row. Where this one does not, a short row has lost some.
        if len(cells) < self._named_width and (self._writes_empty_ends or len(cells) == 1 < width - 1):
            return f"{shape} Add the missing cells, or put quotes around a value that holds a line break."
        return ""


def _is_totals(cells: list[Cell]) -> bool:
    filled = [as_text(cell) for cell in cells if cell != ""]
    labels = [text for text in filled if not _FIGURE.fullmatch(text)]
    return len(labels) == 1 < len(filled) and bool(_TOTAL.fullmatch(labels[0]))


def _find_header(rows: Sequence[Sequence[Cell]], known: Set[str]) -> int:
    """The position of the header among a table's first rows. `known` holds the keys of names that may be in it."""
    widest = max(map(_filled, rows))
    above_data = []
    for row in rows:
        above_data.append(row)
        if _labels(row) < _filled(row) > max(2, widest / 2):
            break
    matches = [count_known(row, known) for row in above_data]
    if max(matches):
        return matches.index(max(matches))
    labels = [_labels(row) for row in above_data]
    return next((i for i, count in enumerate(labels) if count * 3 > widest * 2), labels.index(max(labels)))


def count_known(row: Sequence[Cell], known: Set[str]) -> int:
    """How many cells are known column names. One alone counts as none, as in a title such as "Name: Q3 report"."""
    count = len(known & {name_key(as_text(cell)) for cell in row})
    return count if count > 1 else 0


def _name_columns(header: Sequence[Cell], kept: Sequence[int]) -> list[str]:
    """Give each kept column a name of its own: "Column 4" where it has none, "Notes (2)" where it repeats one."""
    names: dict[str, str] = {}
    for index in kept:
        name = base = " ".join(as_text(header[index]).split()) or f"Column {index + 1}"
        copy = 1
        while name.casefold() in names:
            copy += 1
            name = f"{base} ({copy})"
        names[name.casefold()] = name
    return list(names.values())


def _filled(row: Sequence[Cell]) -> int:
    return len(row) - row.count("")


def _labels(row: Sequence[Cell]) -> int:
    return sum(isinstance(cell, str) and cell != "" and not _VALUE.match(cell) for cell in row)
