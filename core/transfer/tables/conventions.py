"""Settling the two things that one cell may not tell: the order of day and month, and the decimal mark."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, time

from core.errors import Invalid
from core.transfer.tables.amounts import amount_readings, currency_sign, rules_out_three_decimals
from core.transfer.tables.cells import NO_VALUE, Cell, as_text, quoted
from core.transfer.tables.dates import date_readings
from core.transfer.tables.ends import is_open_end
from core.transfer.tables.fields import Field

_WHOLE_FLOAT = re.compile(r"[0-9]+\.0")


@dataclass(frozen=True)
class Convention:
    """A choice between two ways to read a cell. Each pair is in the same order."""

    name: str
    options: tuple[str, str]
    labels: tuple[str, str]
    readings: Callable[[Cell], tuple[object, object]]
    advice: str

    def refusal(self, message: str, suffix: str) -> Invalid:
        key = self.name.replace(" ", "_")
        return Invalid(message, field=key, code=f"{key}_{suffix}")


CONVENTIONS = {
    "date": Convention(
        "date order",
        ("dmy", "mdy"),
        ("the day first", "the month first"),
        date_readings,
        "Give the date order: dmy or mdy.",
    ),
    "amount": Convention(
        "decimal mark",
        (".", ","),
        ("a decimal point", "a decimal comma"),
        amount_readings,
        "Give the decimal mark, or write the column's amounts with two decimals, all with the same mark.",
    ),
}


class Column:
    """What the cells of one mapped column show about how it is written."""

    def __init__(self, field: Field, name: str, index: int) -> None:
        self.field, self.name, self.index = field, name, index
        self.convention = CONVENTIONS.get(field.kind)
        self.proofs: dict[int, str] = {}  # For each way, the first cell that can be read only that way.
        self.doubt = ""  # The first cell that can be read both ways, with different results.
        self.way = 0
        # Amounts are often written as in their currency's country, so each currency sign is settled by itself.
        self.by_sign: dict[str, Column] = {}
        self.reads_thousands = False  # The one mark in each cell, as in "€1.100", sets off thousands.
        self.has_times = False
        self.open_ends: Counter[Cell] = Counter()
        self.whole_floats = True  # Every cell is like "1042.0": ids that some program held as floats.

    def observe(self, numbers: Sequence[int], cells: Sequence[Cell]) -> None:
        """Take in further cells, with the numbers of their rows."""
        if self.convention is None:
            texts = (text for text in map(as_text, cells) if text.lower() not in NO_VALUE)
            self.whole_floats = self.whole_floats and all(map(_WHOLE_FLOAT.fullmatch, texts))
            return
        first_rows = dict(zip(reversed(cells), reversed(numbers), strict=True))
        for cell, count in Counter(cells).items():
            if self.field.may_be_open and is_open_end(cell):
                self.open_ends[cell] += count
            else:
                self._note(first_rows[cell], cell, *self.convention.readings(cell))

    def _note(self, number: int, cell: Cell, first: object, second: object) -> None:
        if first != second:
            part = self
            if self.field.kind == "amount" and (sign := currency_sign(cell)):
                part = self.by_sign.get(sign) or self.by_sign.setdefault(
                    sign, Column(self.field, self.name, self.index)
                )
            if first is not None and second is not None:
                part.doubt = part.doubt or f"{quoted(cell)} in row {number}"
            elif (way := int(first is None)) not in part.proofs:
                part.proofs[way] = f"{quoted(cell)} in row {number}"
        if not self.has_times and isinstance(value := first or second, datetime):
            self.has_times = value.tzinfo is not None or value.time() != time.min


def settle(columns: Sequence[Column], convention: Convention, given: str | None) -> None:
    """Choose each column's way: the given one, else what its own cells prove, else what the other columns agree on."""
    if given and given not in convention.options:
        choices = " or ".join(f'"{option}"' for option in convention.options)
        raise convention.refusal(f'The {convention.name} must be {choices}, not "{given}".', "unknown")
    columns = [column for column in columns if column.convention is convention]
    proven = {way for column in columns for way in _all_proofs(column)}
    for column in columns:
        if given:
            _follow(column, convention, given)
            continue
        _infer(column, convention, set(_all_proofs(column)) or proven)
        for sign, part in column.by_sign.items():
            if not part.proofs and rules_out_three_decimals(sign):
                part.reads_thousands = True
            else:
                _infer(part, convention, set(column.proofs) or proven)


def _all_proofs(column: Column) -> dict[int, str]:
    return {way: cell for part in (*column.by_sign.values(), column) for way, cell in part.proofs.items()}


def _follow(column: Column, convention: Convention, given: str) -> None:
    column.way, proofs = convention.options.index(given), _all_proofs(column)
    if proofs and column.way not in proofs:
        [(way, cell)] = proofs.items()
        found = f'In the column "{column.name}", {cell} has {convention.labels[way]}'
        raise convention.refusal(f'{found}, but the {convention.name} was given as "{given}".', "conflict")
    for part in column.by_sign.values():
        part.way = min(part.proofs) if len(part.proofs) == 1 else column.way


def _infer(column: Column, convention: Convention, elsewhere: set[int]) -> None:
    proofs = [f"{cell} has {convention.labels[way]}" for way, cell in column.proofs.items()]
    where = f'In the column "{column.name}",'
    if len(proofs) > 1:
        raise convention.refusal(f"{where} {proofs[0]}, but {proofs[1]}. {convention.advice}", "needed")
    if len(ways := set(column.proofs) or elsewhere) == 1:
        column.way = min(ways)
    elif column.doubt:
        message = f"{where} {column.doubt} could have {' or '.join(convention.labels)}. {convention.advice}"
        raise convention.refusal(message, "needed")
