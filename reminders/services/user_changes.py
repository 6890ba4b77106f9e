"""What happens to a user's reminders when the user moves to another time zone, or is deleted."""

from collections.abc import Collection
from datetime import date, datetime
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone

from core import records
from core.actors import Actor
from core.db import bulk
from core.db.locks import BY_ID
from core.jobs import wake_for
from core.jobs.batches import in_batches
from core.values.localtime import to_local, to_utc, zone
from reminders.models import Reminder
from reminders.scheduling import hours, planning
from reminders.scheduling.firing import DUTY
from reminders.scheduling.timetable import TICK, Timetable, read_exclusion
from reminders.selectors import unfinished_reminders
from reminders.services.cancelling import cancel_for_deletion
from reminders.services.reminders import update_reminders

PLACE_FIELDS = ["personal", "skipped_until", "next_at", "status", "due_at", "finished_at"]
FOLLOW_UP_FIELDS = ["event_at", "acknowledged_at", "snoozed_until", "repeat_at", "awaited_id"]


def _still_to_come(user_id: UUID, zone_name: str) -> QuerySet[Reminder]:
    return unfinished_reminders().filter(user_id=user_id, timezone=zone_name, next_at__isnull=False)


def count_in_zone(user_id: UUID, zone_name: str, **kwargs: object) -> int:
    return _still_to_come(user_id, zone_name).count()


def move_to_zone(user_id: UUID, old_zone: str, new_zone: str, actor: Actor, **kwargs: object) -> None:
    """Keep their local times, so that 09:00 stays 09:00. One that cannot move, as its time is past there, stays."""
    for batch in in_batches(_still_to_come(user_id, old_zone).order_by(BY_ID).select_for_update(no_key=True)):
        before = {reminder.id: reminder for reminder in batch}
        now = timezone.now()
        fired = {each.id for each in batch if each.event_at and each.event_at <= now}
        edits = [(each.id, _in_zone(each, new_zone)) for each in batch]
        changes = update_reminders(edits, actor=actor, keep_messages_of=fired)
        moved = [change.record for change in records.accepted(changes)]
        for reminder in moved:
            _keep_place(reminder, before[reminder.id], reminder.id in fired, now)
        hours.plan_all([each for each in moved if each.moves is not None], now)
        for reminder in moved:
            planning.settle(reminder, now)
        bulk.update(moved, [*PLACE_FIELDS, *FOLLOW_UP_FIELDS, *hours.FIELDS])
        wake_for(DUTY, (reminder.due_at for reminder in moved))


def _in_zone(reminder: Reminder, new_zone: str) -> dict[str, Any]:
    def local(moment: date) -> date:
        return to_local(moment, zone(reminder.timezone)) if isinstance(moment, datetime) and moment.tzinfo else moment

    return {
        "timezone": new_zone,
        "trigger_time": local(planning.given_start(reminder)),
        "exclude": [local(read_exclusion(text)) for text in reminder.exclude],
    }


def _keep_place(reminder: Reminder, before: Reminder, has_fired: bool, now: datetime) -> None:
    """What has fired or was skipped does not come again further west, and what is past further east goes now."""

    def in_new_zone(instant: datetime) -> datetime:
        return to_utc(to_local(instant, zone(before.timezone)), zone(reminder.timezone))

    reminder.personal = before.personal
    if has_fired:
        for name in FOLLOW_UP_FIELDS:
            setattr(reminder, name, getattr(before, name))
    if done := max(filter(None, (before.event_at if has_fired else None, before.skipped_until)), default=None):
        reminder.skipped_until = in_new_zone(done)
        if reminder.skipped_until > now:
            reminder.next_at = Timetable(reminder).firing_after(now)
    if before.next_at and (owed := in_new_zone(before.next_at)) <= now:
        firings = (reminder.next_at, Timetable(reminder).firing_after(owed - TICK))
        reminder.next_at = min(filter(None, firings), default=None)


def cancel_all_of(user_ids: Collection[UUID], actor: Actor, in_steps: bool = False, **kwargs: object) -> None:
    """Cancel the reminders of users who are being deleted. Otherwise a rule would go on firing for nobody."""
    if not in_steps:
        cancel_for_deletion(Reminder.objects.filter(user__any=user_ids), actor)
