"""Counts, lists and dates as they are written in a sentence. Lengths of time are in `core.values.durations`."""

from collections.abc import Iterable, Sequence
from datetime import date


def plural(count: int, one: str, many: str = "") -> str:
    """The form that goes with this count. `many` defaults to `one` with an "s"."""
    return one if count == 1 else many or f"{one}s"


def count_of(count: int, one: str, many: str = "") -> str:
    """A count with its noun: "1 lease", "1,200 leases"."""
    return f"{count:,} {plural(count, one, many)}"


def quoted_list(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def first_few(items: Sequence[object], limit: int) -> str:
    """Up to `limit` items between commas, followed by "..." if there are more."""
    return ", ".join(map(str, items[:limit])) + (", ..." if len(items) > limit else "")


def join_words(items: Iterable[object], word: str = "and") -> str:
    """As in "a, b and c". Django's `get_text_list` would translate the comma of an English sentence."""
    *rest, last = list(map(str, items)) or [""]
    return f"{', '.join(rest)} {word} {last}" if rest else last


def long_date(day: date, *, weekday: bool = False) -> str:
    """A day as in "8 January 2027" or "Friday 8 January 2027"."""
    return f"{day:%A} {day.day} {day:%B %Y}" if weekday else f"{day.day} {day:%B %Y}"
