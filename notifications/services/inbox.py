"""A user's in-app messages."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from core import records
from core.db import sql
from core.db.locks import advisory_lock
from notifications.models.notifications import IN_INBOX, Notification
from notifications.services import reading

MAX_ARRIVALS = 20_000


def messages(user_id: UUID) -> QuerySet[Notification]:
    return Notification.objects.filter(IN_INBOX, user=user_id)


def unread(user_id: UUID) -> QuerySet[Notification]:
    return messages(user_id).filter(read_at=None)


def mark_read(user_id: UUID, notification_id: UUID) -> Notification:
    reading.mark_read(messages(user_id).filter(id=notification_id))
    return records.fetch(messages(user_id), id=notification_id)


def mark_all_read(user_id: UUID) -> int:
    return reading.mark_read(messages(user_id))


def mark_unread(user_id: UUID, notification_id: UUID) -> Notification:
    """An unread message is never out of sight, so this also takes it out of the archive."""
    return _change(user_id, notification_id, read_at=None, archived_at=None)


def archive(user_id: UUID, notification_id: UUID) -> Notification:
    message = mark_read(user_id, notification_id)
    return _change(user_id, notification_id, archived_at=message.archived_at or timezone.now())


def unarchive(user_id: UUID, notification_id: UUID) -> Notification:
    return _change(user_id, notification_id, archived_at=None)


def _change(user_id: UUID, notification_id: UUID, **values: datetime | None) -> Notification:
    messages(user_id).filter(id=notification_id).update(**values)
    return records.fetch(messages(user_id), id=notification_id)


def give_positions(rows: Sequence[Notification], now: datetime) -> None:
    """Number messages that are about to enter inboxes. Nothing is saved.

    Batches take turns from here until they commit, so whoever has seen a position has been able to see all before it.
    Positions follow the clock, so that none comes again when the newest messages are erased.
    """
    if rows:
        advisory_lock("inbox positions")
        for position, row in enumerate(rows, max(last_position() + 1, int(now.timestamp() * 1_000_000))):
            row.inbox_position = position


def last_position() -> int:
    newest = "inbox_position IS NOT NULL ORDER BY inbox_position DESC LIMIT 1"
    return next((position for (position,) in sql.select_values(Notification, ("inbox_position",), newest)), 0)


def arrivals(after: int) -> list[tuple[UUID, UUID, int]]:
    """The user, id and position of what has since come into any inbox."""
    later = "inbox_position > %s ORDER BY inbox_position LIMIT %s"
    return sql.select_values(Notification, ("user", "id", "inbox_position"), later, after, MAX_ARRIVALS)


def by_user(ids: set[UUID]) -> dict[UUID | None, list[Notification]]:
    found = defaultdict(list)
    for row in Notification.objects.filter(id__any=ids).order_by("inbox_position") if ids else ():
        found[row.user_id].append(row)
    return found


def since(user_id: UUID, position: int) -> QuerySet[Notification]:
    return messages(user_id).filter(inbox_position__gt=position).order_by("inbox_position")
