"""Counts that stop at a limit, so that a page or a check costs the same however many rows there are."""

from functools import cached_property
from typing import Any

from django.core.paginator import Paginator
from django.db.models import QuerySet

from core.values.text import count_of

COUNT_LIMIT = 10_000


class AtLeast(int):
    """A count that stopped at its limit. It says so wherever a page prints it."""

    def __str__(self) -> str:
        return f"{self:,}+"


def capped_count(rows: QuerySet[Any]) -> int:
    """The rows keep their order, which can hold the planner to an index. Clear any other order first."""
    return capped(rows.values("pk")[: COUNT_LIMIT + 1].count())


def capped(count: int) -> int:
    return AtLeast(COUNT_LIMIT) if count > COUNT_LIMIT else count


def capped_count_of(count: int, one: str, many: str) -> str:
    """A capped count in words: "1 message waits", "12 messages wait", "10,000 or more messages wait"."""
    return count_of(count, one, f"or more {many}" if count >= COUNT_LIMIT else many)


class CappedPaginator(Paginator[Any]):
    @cached_property
    def count(self) -> int:
        rows: Any = self.object_list
        return capped_count(rows.order_by())
