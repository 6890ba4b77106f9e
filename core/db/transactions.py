import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from django.db import connection, transaction


def on_rollback(undo: Callable[[], None]) -> None:
    """The counterpart of `transaction.on_commit`, for undoing work that was done outside the database.

    Django has no such hook, but a rollback makes it discard its `on_commit` callbacks without calling them.
    """

    def committed() -> None:
        discarded.detach()

    discarded = weakref.finalize(committed, undo)
    discarded.atexit = False
    transaction.on_commit(committed)


@contextmanager
def indexed_transaction(*, brief: bool = False) -> Iterator[None]:
    """A transaction in which PostgreSQL keeps to the indexes.

    A queue, or a table that is being loaded, goes from empty to full between two statistics runs. On the old statistics
    the planner would read all of it for every batch.

    `brief` is for a sweep's batch: if its process freezes, the server ends the transaction and frees its locks.
    """
    brief = brief and not connection.in_atomic_block
    with transaction.atomic():
        if connection.vendor == "postgresql":
            plans = ("seqscan", "bitmapscan", "sort", "hashjoin", "mergejoin")
            options = [f"enable_{plan} = off" for plan in plans]
            if brief:
                options.append("idle_in_transaction_session_timeout = '10s'")
            with connection.cursor() as cursor:
                cursor.execute(";".join(f"SET LOCAL {option}" for option in options))
        yield


def give_way() -> None:
    """Call it between the batches of bulk work, so that writers in other processes get SQLite's one lock in turn."""
    if connection.vendor == "sqlite" and not connection.in_atomic_block:
        connection.writers.give_way()  # type: ignore[attr-defined]


def indexed_reads() -> AbstractContextManager[None]:
    """The same plans for code that only reads. On SQLite a transaction would take the write lock."""
    return indexed_transaction() if connection.vendor == "postgresql" else nullcontext()
