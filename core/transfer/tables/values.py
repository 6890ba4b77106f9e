"""From rows of cells to records of typed values."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import lru_cache, partial
from itertools import chain, islice, repeat
from operator import attrgetter
from types import MappingProxyType
from typing import Any, NamedTuple

from core.transfer.tables.amounts import currency_sign
from core.transfer.tables.cells import NO_VALUE, Cell, as_text, quoted
from core.transfer.tables.conventions import CONVENTIONS, Column, settle
from core.transfer.tables.dates import month_doubt
from core.transfer.tables.ends import is_open_end, open_ends_note
from core.transfer.tables.fields import Field
from core.transfer.tables.table import Row, Table
from core.values.localtime import DAYS_KEPT

# As text these can be meant: NA is Namibia, and Nan is a name.
_NO_TYPED_VALUE = NO_VALUE | {"na", "none", "nil", "nan", "nat", "0000-00-00", "0000-00-00 00:00:00", "$-", "$ -"}
BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "on", "x", "✓", "✔", "wahr", "ja", "vrai", "oui"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "off", "falsch", "nein", "faux", "non"), False),
    **dict.fromkeys(("sí", "si", "sim", "☑", "☒", "✅"), True),
    **dict.fromkeys(("não", "☐"), False),
}
_TEXTUAL = ("text", "name")
_REPEATING = ("date", "boolean", "name")
_FORMULA_ERROR = re.compile(r"#(?:REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!|CALC!)")
_ROUNDED = re.compile(r"[0-9](?:[.,][0-9]+)?[Ee]\+[0-9]{2}")
_NOTHING: Mapping[str, tuple[str, str]] = MappingProxyType({})


class Record(NamedTuple):
    number: int
    values: dict[str, Any]  # By field, for the mapped ones. None where the cell is empty or bad.
    extra: dict[str, str]  # By column, for the unmapped ones that have a value.
    cells: list[Cell]
    error: str
    # Where only text is at fault, such as "#REF!": by field, that text and its part of the error.
    suspect: Mapping[str, tuple[str, str]] = _NOTHING


class Records:
    """A table's records. Each pass over them reads the rows afresh. Show `notes` to the user."""

    def __init__(self, table: Table, columns: list[Column]) -> None:
        self._table, self._columns = table, columns
        self.notes = [open_ends_note(column.name, column.open_ends) for column in columns if column.open_ends]

    def __iter__(self) -> Iterator[Record]:
        return chain.from_iterable(map(_Reader(self._table, self._columns), _in_batches(self._table.rows())))

    def picker(self) -> Callable[[Sequence[int]], list[Record]]:
        """A function that gives the records of the rows with these numbers, which must rise from call to call."""
        rows, read = self._table.rows(), _Reader(self._table, self._columns)

        def pick(numbers: Sequence[int]) -> list[Record]:
            wanted = set(numbers)
            return read(list(islice((row for row in rows if row.number in wanted), len(wanted))))

        return pick


class _BadCell(Exception):
    pass


def records(
    table: Table,
    fields: Sequence[Field],
    mapping: Mapping[str, str],
    date_order: str | None = None,
    decimal_mark: str | None = None,
) -> Records:
    """Look at every row to settle how dates and amounts are written, or raise; then give a record for each row."""
    columns = [Column(field, name, table.columns.index(name)) for field in fields if (name := mapping.get(field.name))]
    for rows in _in_batches(row for row in table.rows() if not row.fault):
        for column in columns:
            if column.field.many:
                parts = [(row.number, part) for row in rows for part in column.field.split(row.cells[column.index])]
                column.observe([number for number, _ in parts], [part for _, part in parts])
            elif column.convention or column.whole_floats:
                column.observe([row.number for row in rows], [row.cells[column.index] for row in rows])
    settle(columns, CONVENTIONS["date"], date_order)
    settle(columns, CONVENTIONS["amount"], decimal_mark)
    return Records(table, columns)


def _in_batches(rows: Iterator[Row]) -> Iterator[list[Row]]:
    """Not the one in `core.jobs`, as this package loads without Django's apps."""
    return iter(lambda: list(islice(rows, 500)), [])


class _Reader:
    """Reads a batch of rows column by column, so that what is the same for a whole column is done once."""

    def __init__(self, table: Table, columns: list[Column]) -> None:
        mapped = {column.index for column in columns}
        self._unmapped = [(index, name) for index, name in enumerate(table.columns) if index not in mapped]
        self._readers = [(column, _reader(column)) for column in columns]
        self._names = [column.field.name for column in columns]

    def __call__(self, rows: Sequence[Row]) -> list[Record]:
        found = self._read([row for row in rows if not row.fault])
        if len(found) < len(rows):
            blank = dict.fromkeys(self._names)
            found += (Record(number, blank.copy(), {}, cells, fault) for number, cells, fault in rows if fault)
            found.sort(key=attrgetter("number"))
        return found

    def _read(self, rows: Sequence[Row]) -> list[Record]:
        if not rows:
            return []
        numbers, cell_rows, _ = zip(*rows, strict=True)
        cells = list(zip(*cell_rows, strict=True))
        values: list[dict[str, Any]] = [{} for _ in rows]
        extras: list[dict[str, str]] = [{} for _ in rows]
        bad: dict[int, list[tuple[Column, str]]] = defaultdict(list)  # By the row's position.
        for column, read in self._readers:
            name = column.field.name
            for position, cell in enumerate(cells[column.index]):
                try:
                    values[position][name] = read(cell)
                except _BadCell as error:
                    values[position][name] = None
                    bad[position].append((column, f"{column.name}: {error}."))
        for column, _ in self._readers:
            if column.field.kind == "amount":
                name = column.field.name
                for row, cell in zip(values, cells[column.index], strict=True):
                    if row[name] is not None and (sign := currency_sign(cell)):
                        row[f"{name}_sign"] = sign
        for index, name in self._unmapped:
            for extra, text in zip(extras, map(as_text, cells[index]), strict=True):
                if text.lower() not in NO_VALUE:
                    extra[name] = text
        found = list(map(Record._make, zip(numbers, values, extras, cell_rows, repeat(""), repeat(_NOTHING))))
        for position, errors in bad.items():
            found[position] = _with_errors(found[position], errors)
        return found


def _with_errors(record: Record, errors: list[tuple[Column, str]]) -> Record:
    suspect = {
        column.field.name: (as_text(record.cells[column.index]), error)
        for column, error in errors
        if column.field.kind in _TEXTUAL
    }
    error = " ".join(error for _, error in errors)
    return record._replace(error=error, suspect=suspect if len(suspect) == len(errors) else {})


def _reader(column: Column) -> Callable[[Cell], object]:
    read = partial(_values if column.field.many else _value, column)
    return lru_cache(DAYS_KEPT)(read) if column.field.kind in _REPEATING else read


def _values(column: Column, cell: Cell) -> tuple[object, ...] | None:
    found = (_value(column, part) for part in column.field.split(cell))
    return tuple(value for value in found if value is not None) or None


def _value(column: Column, cell: Cell) -> object:
    kind, text = column.field.kind, as_text(cell)
    textual = kind in _TEXTUAL
    if text.lower() in (NO_VALUE if textual else _NO_TYPED_VALUE):
        if column.field.required:
            raise _BadCell("a value is required")
        return None
    if text[0] == "#" and _FORMULA_ERROR.fullmatch(text):
        raise _BadCell(f"{quoted(cell)} is the error of a spreadsheet formula")
    if textual:
        if "+" in text and _ROUNDED.fullmatch(text):
            raise _BadCell(f"{quoted(cell)} has lost digits in a spreadsheet; format the column as text and retype it")
        if column.whole_floats:
            return text.removesuffix(".0")
        return " ".join(text.split()) if kind == "name" else text
    if column.convention is None:
        if (answer := BOOLEANS.get(text.lower())) is None:
            raise _BadCell(f"{quoted(cell)} is neither yes nor no")
        return answer
    if column.field.may_be_open and is_open_end(cell):
        return None
    readings = column.convention.readings(cell)
    way = column.way
    if column.by_sign and readings[0] != readings[1] and (part := column.by_sign.get(currency_sign(cell))):
        way = int("," not in unicodedata.normalize("NFKC", text)) if part.reads_thousands else part.way
    if (value := readings[way]) is None:
        if kind == "date" and (doubt := month_doubt(cell)):
            raise _BadCell(f"{quoted(cell)} {doubt}")
        noun = "a date" if kind == "date" else "an amount"
        how = "" if readings == (None, None) else f" with {column.convention.labels[way]}"
        raise _BadCell(f"{quoted(cell)} is not {noun}{how}")
    return value.date() if isinstance(value, datetime) and not column.has_times else value
