"""Running a transaction again after PostgreSQL has ended it to break a deadlock.

Each service locks its rows in one order. A transaction that calls several of them, such as an import's batch, cannot.
"""

from collections.abc import Callable
from typing import TypeVar

from django.db import OperationalError, connection

T = TypeVar("T")

DEADLOCK = "40P01"
RETRIES = 2


def retry_deadlock(attempt: Callable[[], T]) -> T:
    """`attempt` is one whole transaction. Inside another it runs once, as that one keeps its locks."""
    for _ in range(RETRIES):
        try:
            return attempt()
        except OperationalError as error:
            if getattr(error.__cause__, "sqlstate", None) != DEADLOCK or connection.in_atomic_block:
                raise
    return attempt()
