"""Rows from CSV and its relatives."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from core.errors import Invalid
from core.transfer.tables import limits
from core.transfer.tables.cells import Cell, needs_only_trimming, tidy
from core.transfer.tables.encoding import bad_encoding, encoding_of
from core.transfer.tables.table import Row

SEPARATORS = "\t;|,"  # A tie goes to the first, because commas are the likeliest to be part of a value.

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*[\r\n]*', re.IGNORECASE)
_OTHER_FORMAT = re.compile(r"\s*+(?:%PDF|\{\\rtf|<[?!]|<(?i:html|table|head|meta|body|style|div)\b|\[?\s*\{\s*\")")


class Delimited:
    """Keeps only the file's bytes, and parses them again for each pass."""

    name = ""

    def __init__(self, data: bytes, encoding: str | None) -> None:
        self._data = data
        self.encoding = encoding_of(data, encoding)
        self._skipped_lines = 0
        self._is_tidy = False  # A whole pass has found every row within the limits, and no cell to tidy.
        top = list(islice(self._lines(), 200))
        if _OTHER_FORMAT.match("".join(top[:3])):
            raise Invalid(
                "The file is HTML, XML, JSON, PDF or RTF, not a table. Save it from a spreadsheet as XLSX or CSV.",
                code="unknown_format",
            )
        if top and (stated := _SEPARATOR_LINE.fullmatch(top[0])) and stated[1] not in '"\r\n':
            self._separator = stated[1]
            self._skipped_lines = 1
        else:
            self._separator = max(SEPARATORS, key=lambda separator: _regularity(top, separator))

    def rows(self) -> Iterator[Row]:
        return self._rows_as_written() if self._is_tidy else self._tidied_rows()

    def _parse(self, lines: Iterable[str]) -> Iterator[Any]:
        return csv.reader(lines, delimiter=self._separator, skipinitialspace=True, strict=True)

    def _rows_as_written(self) -> Iterator[Row]:
        parsed = self._parse(islice(self._lines(), self._skipped_lines, None))
        return (Row(number, cells) for number, cells in enumerate(parsed, 1) if any(cells))

    def _tidied_rows(self) -> Iterator[Row]:
        number = length = 0
        is_tidy = True

        def measured() -> Iterator[str]:
            nonlocal length
            for line in islice(self._lines(), self._skipped_lines, None):
                length += len(line)
                if length > limits.MAX_ROW_LENGTH:
                    raise limits.too_large(f"Row {number + 1}", f"{limits.MAX_ROW_LENGTH:,} characters", "row_too_long")
                yield line

        try:
            for raw in self._parse(measured()):
                number += 1
                length = 0
                whole = "".join(raw)
                limits.check_row(number, raw, len(whole))
                if not whole:
                    continue
                plain = needs_only_trimming(whole)
                cells: list[Cell] = list(map(str.strip if plain else tidy, raw))
                is_tidy = is_tidy and cells == raw and "\n" not in whole
                if any(cells):
                    yield Row(number, cells, self._swallowed_rows(raw) if not plain and "\n" in whole else "")
        except csv.Error as error:
            raise _unparsable(number + 1, error) from error
        self._is_tidy = is_tidy

    def _lines(self) -> Iterator[str]:
        try:
            with io.TextIOWrapper(io.BytesIO(self._data), encoding=self.encoding, newline="") as stream:
                line = stream.readline(limits.MAX_ROW_LENGTH + 2).removeprefix("\ufeff")
                while line:
                    yield line
                    line = stream.readline(limits.MAX_ROW_LENGTH + 1)
        except (UnicodeError, LookupError) as error:
            raise bad_encoding(f"The file cannot be read as text in {self.encoding}.") from error

    def _swallowed_rows(self, raw: list[str]) -> str:
        """Two stray quotes make valid CSV in which one cell holds the end of its row and the start of a later one."""
        for index, cell in enumerate(raw):
            if "\n" in cell and len(raw) > 2:
                first, *middle, last = (line.count(self._separator) for line in cell.split("\n"))
                if first == len(raw) - 1 - index and last == index and all(n >= len(raw) - 1 for n in middle):
                    return f"A stray quote in column {index + 1} joins {len(middle) + 2} rows into one. Remove it."
        return ""


def _regularity(lines: list[str], separator: str) -> tuple[int, int]:
    """Score a separator. The right one splits the most rows, and into the same number of cells."""
    widths: Counter[int] = Counter()
    with suppress(csv.Error):  # The full pass reports it, with its row.
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            if len(row) > 1:
                widths[len(row)] += 1
    if not widths:
        return 0, separator == ","
    width, count = max(widths.items(), key=lambda item: (item[1], item[0]))
    return widths.total() + count, width


def _unparsable(number: int, error: csv.Error) -> Exception:
    if "field limit" in str(error):
        limit = f"{limits.MAX_CELL_LENGTH:,} characters, or opens a quote that is never closed"
        return limits.too_large(f"A cell in row {number}", limit, "cell_too_long")
    return Invalid(
        f"Row {number} has a quote that is never closed, or text after a closing quote. "
        'Put quotes around the whole cell, and write a quote inside it as "".',
        code="unbalanced_quote",
    )
