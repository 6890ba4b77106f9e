"""Cancelling many reminders at once."""

from collections.abc import Container, Mapping, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.selectors.users import being_deleted
from core.actors import Actor
from core.db import bulk
from core.db.locks import BY_ID
from core.jobs.batches import in_batches
from core.observe import audit
from notifications import outbox
from notifications.outbox import groups
from notifications.webhooks.events import emit
from reminders.appointments.following import follow_change
from reminders.integrations import events
from reminders.models import Reminder, Status
from reminders.scheduling import planning

CANCEL_FIELDS = ["status", "due_at", "finished_at", "snoozed_until", "repeat_at", "awaited_id"]


@transaction.atomic(savepoint=False)
def cancel_reminders(
    marks: Mapping[UUID, dict[str, Any]], why: str, *, actor: Actor, called_off: Container[UUID] = ()
) -> None:
    """`marks` has, for each reminder, the `import_digest` and `version` to leave on it, if any.

    People's own calendars are told only of those in `called_off`. The others' appointments may still take place.
    """
    going = Reminder.objects.filter(id__any=list(marks), deleted_at=None).exclude(status=Status.CANCELLED)
    reminders, now = list(going.order_by("id").select_for_update(no_key=True)), timezone.now()
    if not reminders:
        return
    for reminder in reminders:
        reminder.assign(marks[reminder.id])
    if with_groups := [each.id for each in reminders if each.group_keys]:
        groups.stop(with_groups)
    cancel_locked(reminders, why, actor, now, also=["import_digest", "version"])
    follow_change([each for each in reminders if each.id in called_off], now)


def cancel_for_deletion(reminders: QuerySet[Reminder], actor: Actor) -> None:
    """Cancel reminders whose users have been deleted."""
    now = timezone.now()
    rows = reminders.order_by(BY_ID).select_for_update(no_key=True)
    # Finished ones too: one that is being resumed or moved must be waited for.
    named = list(rows.values_list("id", "recipient_groups", "escalate_to_group"))
    if with_groups := [key for key, first, second in named if first or second]:
        groups.stop(with_groups)
    for batch in in_batches(list(rows.exclude(status__in=[Status.COMPLETED, Status.CANCELLED]))):
        cancel_locked(batch, "The reminder's user was deleted.", actor, now)


def awaiting_cancellation(ids: set[UUID]) -> list[UUID]:
    """Those of these reminders whose users are being deleted in steps."""
    if not (users := being_deleted()):
        return []
    return [key for key, user in Reminder.objects.filter(id__any=ids).values_list("id", "user") if user in users]


def cancel_locked(reminders: list[Reminder], why: str, actor: Actor, now: datetime, also: Sequence[str] = ()) -> None:
    """`also` names further fields to save."""
    for reminder in reminders:
        reminder.status = Status.CANCELLED.value
        planning.stop_following_up(reminder)
        planning.settle(reminder, now)
        reminder.revise()
    outbox.withdraw([each.id for each in reminders], why)
    bulk.update(reminders, [*CANCEL_FIELDS, *also, "revision", "updated_at"])
    audit.record_many(actor, "cancelled", reminders)
    emit(events.changed("cancelled", reminder) for reminder in reminders)
