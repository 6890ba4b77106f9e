"""Marking messages as read, which withdraws their fallbacks."""

from collections.abc import Sequence
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from core import records
from core.db.locks import BY_ID
from core.errors import Conflict
from core.jobs.batches import in_batches
from notifications.models import Notification
from notifications.outbox import fallbacks, outcomes
from notifications.webhooks import events


@transaction.atomic(savepoint=False)
def mark_read(rows: QuerySet[Notification]) -> int:
    """Return how many of these were unread."""
    locked = rows.filter(read_at=None).select_for_update(no_key=True).order_by(BY_ID)
    read: Sequence[Notification] = list(locked.only(*outcomes.IN_EVENTS, "request_id", "chain_id"))
    now = timezone.now()
    for some in in_batches(read):
        Notification.objects.filter(id__any=[row.id for row in some]).update(read_at=now)
        events.emit(outcomes.event_about(row, outcomes.READ) for row in some)
    if chain_ids := fallbacks.chain_ids_of(read):
        outcomes.withdraw(fallbacks.chains(chain_ids).filter(step__gt=0), "They had read the message.")
    return len(read)


def report_read(visible: QuerySet[Notification], notification_id: UUID) -> Notification:
    """For any channel: an app knows when its push message, or a link in its email, was opened."""
    row = records.fetch(visible, id=notification_id, user__isnull=False)
    if not row.sent_at:
        raise Conflict(f"Only a notification that was sent can be read. This one is {row.status}.")
    mark_read(visible.filter(id=row.id))
    return records.fetch(visible, id=row.id)
