"""What needs a person today. An app adds a line to the front page with a `Concern` in its `Dashboard`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import Enum
from typing import Any, NamedTuple, TypeVar

from django.db.models import QuerySet
from django.http import HttpRequest

from core.admin.search import Hit
from core.db.counting import capped_count, capped_count_of
from core.values.text import count_of

T = TypeVar("T")

MAX_EXAMPLES = 3
MAX_NAMED = 20  # Where no list has a concern's rows. Those that follow move up as these are mended.
MAX_CHECKED = 300  # Rows that a concern looks at, where SQL cannot answer its question.


class Topic(Enum):
    """The front page's sections in their order, each with its heading and its colour."""

    BROKEN = "Broken", "bad"
    FAILED = "Failed", "bad"
    OVERDUE = "Overdue", "warn"
    SILENT = "Will tell nobody", "warn"
    UNCONFIRMED = "Appointments to follow up", "warn"
    WAITING = "Pools", "calm"
    SOON = "Ends soon", "calm"

    def __init__(self, heading: str, tone: str) -> None:
        self.heading, self.tone = heading, tone


class Line(NamedTuple):
    text: str
    url: str = ""  # Where it is mended. The page leaves the link out for a viewer who may not open it.
    action: str = "Show"
    examples: Sequence[Hit] = ()


class Concern(NamedTuple):
    topic: Topic
    scope: str
    checks: str  # What it looks for, and how far, for the list of what the page checks.
    find: Callable[[HttpRequest], Iterable[Line]]


def counted(
    rows: QuerySet[Any], one: str, many: str, url: str, example: Callable[[Any], Hit], action: str = "Show"
) -> Iterator[Line]:
    """A line such as "3 payments are overdue." with the first few of them, or nothing if there are no such rows."""
    if count := capped_count(rows.order_by()):
        yield Line(f"{capped_count_of(count, one, many)}.", url, action, [example(row) for row in rows[:MAX_EXAMPLES]])


def named(
    found: Sequence[T], one: str, many: str, examples: Callable[[Sequence[T]], list[Hit]], *, checked: int
) -> Iterator[Line]:
    """A line about what was found among so many `checked` rows. It says where there may be more than it shows."""
    if found:
        text = f"{'At least ' if checked >= MAX_CHECKED else ''}{count_of(len(found), one, many)}."
        rest = f" The first {MAX_NAMED} are listed." if len(found) > MAX_NAMED else ""
        yield Line(text + rest, examples=examples(found[:MAX_NAMED]))
