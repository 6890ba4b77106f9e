"""The batch loop: lock rows that are due, and handle them in one transaction."""

import logging
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from itertools import islice
from typing import Any, TypeVar

from django.db import InterfaceError, OperationalError
from django.db.models import Min, QuerySet
from django.utils import timezone

from core.db.transactions import indexed_transaction
from core.jobs.collector import collector_paused
from core.models import Scheduled
from core.observe import metrics

logger = logging.getLogger(__name__)

BATCH_SIZE = 500  # Large enough to spread each query's cost, small enough to hold SQLite's write lock briefly.
BACKLOG_AFTER = timedelta(seconds=0.25)  # A full batch that is later than this has a backlog behind it.
NEWCOMERS_SHARE = 0.1  # Of such a batch. The rest goes to the oldest rows, so they are never starved.
RETRY_AFTER_ERROR = timedelta(minutes=1)
DATABASE_TROUBLE = (OperationalError, InterfaceError)

ERRORS = metrics.counter("duebell_batch_errors_total", "Batches that raised, and whose rows were then handled singly.")

T = TypeVar("T")
S = TypeVar("S", bound=Scheduled)


def process_due(
    rows: QuerySet[S],
    handle: Callable[[list[S], datetime], None],
    *,
    size: int = BATCH_SIZE,
    lock: tuple[str, ...] = ("self",),
    newcomers: Callable[[QuerySet[S], S], QuerySet[S]] | None = None,
    first_due: Callable[[datetime, int], list[S]] | None = None,
) -> int:
    """Pass one batch of due rows to `handle`, which must move their `due_at` on. Return how many there were.

    `rows` is ordered as the work should be taken. `lock` can add relations in `select_related` to lock as well.
    If the batch raises, each row is handled alone, and one that still raises keeps its error and waits a minute.

    With `newcomers`, work that falls due behind a backlog need not wait for all of it. It is given the due rows and the
    batch's last one, and returns those that may take a share of the batch. See `latest`.

    `first_due` locks and reads a batch in the ORM's place, through `core.db.sql`. It is given the time and the size.
    """
    now = timezone.now()
    due = rows.filter(due_at__lte=now)

    def take(candidates: QuerySet[S], count: int) -> list[S]:
        return list(candidates.select_for_update(skip_locked=True, no_key=True, of=lock)[:count])

    @collector_paused()
    def run(only: Any = None) -> int:
        with indexed_transaction(brief=True):
            if only is not None:
                batch = take(due.filter(pk=only), 1)
            else:
                batch = first_due(now, size) if first_due else take(due, size)
            share = int(size * NEWCOMERS_SHARE)
            if newcomers and share and len(batch) == size and now - (batch[-1].due_at or now) > BACKLOG_AFTER:
                batch = (take(newcomers(due, batch[-1]), share) + batch)[:size]
            if recovered := [row for row in batch if row.error_at]:
                rows.model._default_manager.filter(pk__in=[row.pk for row in recovered]).update(error="", error_at=None)
                for row in recovered:
                    row.error, row.error_at = "", None
            if batch:
                handle(batch, now)
            return len(batch)

    try:
        return run()
    except DATABASE_TROUBLE:
        raise
    except Exception:
        # Each row may well pass alone, and then nothing else would show why the work has become so slow.
        logger.exception("A batch of %s raised; handling its rows singly", rows.model._meta.verbose_name_plural)
        ERRORS.inc()
        keys = list(due.values_list("pk", flat=True)[:size])
    for key in keys:
        try:
            run(key)
        except DATABASE_TROUBLE:
            raise
        except Exception as error:
            logger.exception("%s %s could not be handled", rows.model._meta.verbose_name, key)
            due.filter(pk=key).update(error=repr(error), error_at=now, due_at=now + RETRY_AFTER_ERROR)
    return len(keys)


def latest(due: QuerySet[S], last: S) -> QuerySet[S]:
    """The rows that fell due after `last`, newest first: the same index, read from its other end."""
    return due.filter(due_at__gt=last.due_at).order_by("-due_at")


def next_due(rows: QuerySet[Any], horizon: datetime) -> datetime | None:
    """When there will next be work among these ordered rows, if there is any by `horizon`."""
    soon = rows.filter(due_at__lte=horizon)
    first: datetime | None = soon.values_list("due_at", flat=True).first()
    if first is not None and first > timezone.now():
        first = soon.aggregate(at=Min("due_at"))["at"]  # The rows may be ordered by more than their time.
    return first


def delete_batch(rows: QuerySet[Any]) -> int:
    keys = list(rows.values_list("pk", flat=True)[:BATCH_SIZE])
    if keys:
        rows.filter(pk__in=keys).delete()
    return len(keys)


def in_batches(items: Iterable[T], size: int | None = None) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size or BATCH_SIZE)):
        yield batch
