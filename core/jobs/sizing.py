"""Sizing the batches of bulk work by the time that they take, so that none keeps other writers waiting for long."""

import time
from collections.abc import Iterator, Sequence
from math import ceil
from typing import TypeVar

from django.db import connection

from core.db.transactions import give_way
from core.jobs.batches import BATCH_SIZE

# Seconds. On PostgreSQL only those wait who need one of the batch's own rows.
TARGET = {"sqlite": 0.15, "postgresql": 0.25}
SMALLEST = 20

T = TypeVar("T")


class BatchSizer:
    """Serves one job. A row may cost twenty times as much as another, as a lease with years of rent does."""

    def __init__(self, largest: int = BATCH_SIZE) -> None:
        self._largest, self._size = largest, min(largest, BATCH_SIZE // 2)

    def batches(self, items: Sequence[T]) -> Iterator[list[T]]:
        """The caller handles each in a transaction of its own. Other writers get their turn in between."""
        start = 0
        while left := len(items) - start:
            size = ceil(left / ceil(left / self._size))  # Even parts, so that no small one is left over.
            give_way()
            began = time.monotonic()
            yield list(items[start : start + size])
            fitting = size * TARGET[connection.vendor] / max(time.monotonic() - began, 0.001)
            if fitting < size or size * 2 >= self._size:  # A few rows tell little about how long many would take.
                self._size = min(self._largest, max(SMALLEST, int(fitting)))
            start += size
