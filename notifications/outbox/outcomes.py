"""Where every change of a notification's state ends up: it is saved, and those who follow it are told."""

from collections.abc import Iterable, Sequence
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.dispatch import Signal
from django.utils import timezone

from core.db import bulk, sql
from core.db.locks import BY_ID
from core.jobs.batches import in_batches
from notifications.models.notifications import MOVE_FIELDS, Notification
from notifications.outbox import fallbacks, reporting
from notifications.states import UNSETTLED, WEBHOOK, Reason, Status
from notifications.webhooks import events

ANNOUNCED = (Status.SENT, Status.DELIVERED, Status.SKIPPED, Status.CANCELLED, Status.FAILED)
READ = "read"
IN_EVENTS = ("id", "user_id", "channel", "category", "status", "reason", "source_type", "source_id", "event_id")
_MAY_GO = (*UNSETTLED, Status.FAILED)  # And so may one in a digest that has not been sent.
# The function keeps a planner off the indexes of statuses. With a LIMIT, a prepared plan would read the table from its
# start wherever a few sources have most of the messages.
_ANY_COULD_GO = f"""
    source_id = ANY(%s) AND source_id IS NOT NULL AND NOT withdrawn
    AND lower(status) IN ({", ".join(f"'{each}'" for each in (*_MAY_GO, Status.DIGESTED))})
"""
# Reading whole rows would be most of the time for which cancelling a large batch holds its locks.
_TO_WITHDRAW = (*IN_EVENTS, *MOVE_FIELDS, "request_id", "sent_at", "chain_id")

# Sent with `moved`, a list of rows, in their transaction. A receiver must not wait for a lock on their source.
status_changed = Signal()


def save(rows: Sequence[Notification], also: Iterable[str] = ()) -> None:
    """Write rows that the caller has locked and moved, with any further fields that it changed."""
    bulk.update(rows, [*MOVE_FIELDS, *also])
    announce(rows)


def announce(rows: Sequence[Notification]) -> None:
    reporting.moved(rows)
    fallbacks.follow(rows)
    status_changed.send(Notification, moved=rows)
    ended = [row for row in rows if row.status in ANNOUNCED and row.channel != WEBHOOK]
    if ended:
        events.emit(event_about(row, row.status) for row in ended)


def event_about(row: Notification, name: str) -> events.Event:
    data = {field: getattr(row, field) or None for field in IN_EVENTS}
    return events.Event(f"notification.{name}", data, correlation_id=row.request_id)


def any_could_go(source_ids: set[UUID]) -> bool:
    """Whether `withdraw` may find any message of these sources. It seldom does, and its query is slow to build."""
    return bool(sql.select_values(Notification, ("id",), _ANY_COULD_GO, source_ids))


def could_go(rows: QuerySet[Notification]) -> QuerySet[Notification]:
    # Asked this way round, as PostgreSQL does not show this query a digest that is made while it waits for a lock.
    sent_digest = Notification.objects.filter(id=OuterRef("digest_id"), sent_at__isnull=False)
    return rows.filter(Q(status__in=_MAY_GO) | Q(~Exists(sent_digest), status=Status.DIGESTED), withdrawn=False)


def withdraw(rows: QuerySet[Notification], why: str) -> int:
    """Cancel those of these rows that wait, and return how many they were.

    The others that could still go out (being sent, in an unsent digest, or open to replay) are flagged.
    """
    now = timezone.now()
    locked = could_go(rows).select_for_update(no_key=True).order_by(BY_ID)
    ids = list(locked.values_list("id", flat=True))
    cancelled = 0
    for some in in_batches(ids):
        batch = list(Notification.objects.filter(id__any=some).only(*_TO_WITHDRAW))
        waiting = [row for row in batch if row.status == Status.PENDING]
        for row in batch:
            row.withdrawn = True
            if row.status == Status.PENDING:
                row.move(Status.CANCELLED, Reason.WITHDRAWN, now, why=why)
            else:
                row.note(now, "withdrawn", why=why)
        bulk.update(batch, [*MOVE_FIELDS, "withdrawn"])
        announce(waiting)
        cancelled += len(waiting)
    return cancelled
