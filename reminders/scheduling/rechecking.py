"""Having the sweep look again at a repeating reminder as soon as its first message is sent, held or refused.

The sweep also looks once every interval, so a look that is lost only makes the escalation that much later.
"""

from collections.abc import Collection, Sequence
from functools import partial
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from core.db import bulk
from core.jobs import wake_for
from notifications import states
from notifications.models import Notification
from reminders.models import Reminder, Status
from reminders.scheduling.firing import DUTY
from reminders.scheduling.messages import AWAITED, SOURCE
from reminders.scheduling.planning import plan_repeat, settle

_CANCELLED = states.Status.CANCELLED.value
_GIVEN_UP = (states.Status.FAILED, states.Status.SKIPPED)


def recheck_reminders_of(moved: Sequence[Notification], **kwargs: object) -> None:
    """Listens to the outbox. The messages are locked, and reminders lock before messages, so this never waits."""
    if digests := [row.id for row in moved if row.is_digest and row.status in _GIVEN_UP]:
        moved = [*moved, *Notification.objects.filter(digest__any=digests, digest__isnull=False)]
    ours = (row for row in moved if row.source_type == SOURCE and row.status != _CANCELLED)
    if not (rows := [row for row in ours if AWAITED in row.content]):
        return
    named = _awaiting({row.source_id for row in rows}).filter(awaited_id__any={UUID(row.event_id) for row in rows})
    ids = set(named.values_list("id", flat=True))
    if ids and (busy := ids - _make_due(ids, skip_locked=True)):
        transaction.on_commit(partial(_make_due, busy, skip_locked=False), robust=True)


def _awaiting(ids: Collection[UUID | None]) -> QuerySet[Reminder]:
    rows = Reminder.objects.filter(id__any=ids, awaited_id__isnull=False, snoozed_until=None, deleted_at=None)
    return rows.exclude(status__in=[Status.PAUSED, Status.CANCELLED])


@transaction.atomic(savepoint=False)
def _make_due(ids: set[UUID], *, skip_locked: bool) -> set[UUID]:
    """Return the ids of those that could be locked."""
    reminders = list(_awaiting(ids).order_by("id").select_for_update(skip_locked=skip_locked, no_key=True))
    now = timezone.now()
    for reminder in reminders:
        plan_repeat(reminder, now)
        if reminder.status == Status.COMPLETED:  # An appointment with no time for a repeat may still escalate.
            reminder.due_at = reminder.repeat_at
        else:
            settle(reminder, now)
    bulk.update(reminders, ["repeat_at", "status", "due_at", "finished_at"])
    wake_for(DUTY, (reminder.due_at for reminder in reminders))
    return {reminder.id for reminder in reminders}
