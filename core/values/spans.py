"""Spans of days or of time. Each runs from its start up to, but not including, its end."""

from collections.abc import Iterable, Iterator
from datetime import date
from typing import TypeVar

D = TypeVar("D", bound=date)


def gaps_between(taken: Iterable[tuple[D, D]], start: D, end: D) -> Iterator[tuple[D, D]]:
    """What the `taken` spans leave free from `start` to `end`, earliest first."""
    for begins, ends in sorted(taken):
        if start < min(begins, end):
            yield start, min(begins, end)
        start = max(start, ends)
    if start < end:
        yield start, end
