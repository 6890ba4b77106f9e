"""Creating, changing, deleting and restoring reminders.

Values are keyed by field. `trigger_time` is an instant, or a naive time in the reminder's zone; `exclude` holds dates
and times, `recipients` user ids, and `lead_times` text such as "2h".
"""

from collections.abc import Container, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from accounts.auth.scopes import Scope
from accounts.models import User
from accounts.selectors.groups import members
from accounts.services.organisation import load_calendar
from core import records
from core.actors import Actor
from core.db import bulk
from core.errors import Conflict, Problem
from core.jobs import wake_for
from core.observe import audit, logs, metrics
from core.records import Change, Edit
from notifications import outbox
from notifications.outbox import groups
from notifications.webhooks.events import emit
from reminders.appointments.following import follow_change
from reminders.integrations import events, monitoring
from reminders.models import Reminder, Status
from reminders.scheduling import hours, messages, planning
from reminders.scheduling.firing import DUTY
from reminders.selectors import lock_reminder, visible_reminders
from reminders.services.editing import Editor, user_deleted

_COLUMNS = [field.name for field in Reminder._meta.concrete_fields if not field.primary_key]


def create_reminder(values: dict[str, Any], *, actor: Actor) -> Reminder:
    return records.only(create_reminders([values], actor=actor))


@transaction.atomic(savepoint=False)
def create_reminders(
    items: Sequence[dict[str, Any] | Problem], *, actor: Actor, id_space: str | None = None
) -> list[Reminder | Problem]:
    now = timezone.now()
    editor = Editor(actor, records.accepted(items))
    deleted_versions = _deleted_versions(records.accepted(items), actor)

    def build(values: dict[str, Any]) -> Reminder:
        reminder = editor.build(values, now)
        reminder.request_id = logs.request_id.get()
        if id_space is not None:
            reminder.id_space = id_space
        if reminder.version is not None and reminder.version <= deleted_versions.get(reminder.external_id, -1):
            raise _stale(f"It was deleted at version {deleted_versions[reminder.external_id]}.")
        planning.plan_afresh(reminder, now)
        planning.settle(reminder, now)
        return reminder

    results = records.create_each(items, build, actor)
    if reminders := records.accepted(results):
        if timed := list(filter(editor.may_keep_hours, reminders)):
            _fit_to_hours(timed, now)
            bulk.update([each for each in timed if each.moves is not None], [*hours.FIELDS, "due_at"])
        metrics.add(monitoring.CREATED, len(reminders))
        if editor.has_listeners:
            emit(events.changed("created", reminder) for reminder in reminders)
        wake_for(DUTY, (reminder.due_at for reminder in reminders))
    return results


def _fit_to_hours(reminders: list[Reminder], now: datetime) -> None:
    hours.plan_all(reminders, now)
    for reminder in reminders:
        planning.settle(reminder, now)


def _deleted_versions(items: Sequence[dict[str, Any]], actor: Actor) -> dict[str | None, int]:
    """The last version of each deleted reminder that these name, so that a late update cannot bring one back."""
    names = [values["external_id"] for values in items if values.get("external_id") and "version" in values]
    if not names:
        return {}
    deleted = Reminder.objects.filter(
        external_id__any=names, id_space=actor.id_space(Scope.REMINDER_WRITE), deleted_at__isnull=False
    )
    versions = deleted.order_by("version").values_list("external_id", "version")
    return {name: version for name, version in versions if version is not None}


def _stale(why: str) -> Conflict:
    return Conflict(f"This update is out of date. {why}", field="version", code="stale_version")


def update_reminder(reminder_id: UUID, values: dict[str, Any], *, actor: Actor) -> Reminder:
    return records.only(update_reminders([(reminder_id, values)], actor=actor)).record


@transaction.atomic(savepoint=False)
def update_reminders(
    edits: Sequence[Edit | Problem], *, actor: Actor, keep_messages_of: Container[UUID] = ()
) -> list[Change[Reminder] | Problem]:
    locked = records.lock_each(visible_reminders(actor, Scope.REMINDER_WRITE), edits)
    found, now = records.accepted(locked), timezone.now()
    editor = Editor(actor, [values for _, values in found], [reminder.user_id for reminder, _ in found])
    reached = {reminder.id: _further_people(reminder) for reminder, _ in found}
    had_groups = {reminder.id: reminder.group_keys for reminder, _ in found if reminder.group_keys}
    moved = []

    def change(edit: tuple[Reminder, dict[str, Any]]) -> Change[Reminder]:
        reminder, values = edit
        if values.get("version") is not None and values["version"] < (reminder.version or 0):
            raise _stale(f"The reminder is at version {reminder.version}.")
        return Change(reminder, editor.change(reminder, values))

    def replan(change: Change[Reminder]) -> Change[Reminder]:
        reminder, changed = change
        if not planning.SCHEDULE_FIELDS.isdisjoint(changed) and planning.replan(reminder, changed, now):
            moved.append(reminder.id)
        return change

    results = records.attempt_each(records.refuse_taken_new_ids(records.attempt_each(locked, change)), replan)
    outdated = [key for key in moved if key not in keep_messages_of]
    if with_groups := had_groups.keys() & outdated:
        groups.stop(with_groups)
    outbox.withdraw(outdated, "The reminder was moved.")
    for fields, reminders in records.by_fields(results):
        unplanned = []
        for reminder in reminders:
            _withdraw_from_dropped(reminder, reached[reminder.id], had_groups.get(reminder.id, ()))
            if not reminder.repeat_minutes:
                planning.stop_repeating(reminder)
            if reminder.moves is None and hours.DEPENDS_ON.intersection(fields) and editor.may_keep_hours(reminder):
                unplanned.append(reminder)
        hours.plan_all(unplanned, now)
        _commit_all(reminders, "updated", actor, now, fields=fields)
    return results


def _withdraw_from_dropped(reminder: Reminder, had_people: set[UUID], had_groups: Sequence[str]) -> None:
    """Someone who is taken off keeps their messages if they are still told in another way."""
    people, keys = had_people - _further_people(reminder), set(had_groups).difference(reminder.group_keys)
    if keys:
        groups.leave_out(reminder.id, keys)
    if people or keys:
        dropped = (User.objects.filter(id__in=people) | members(keys)).exclude(id__in=members(reminder.group_keys))
        dropped = dropped.exclude(id__in=[reminder.user_id, *_further_people(reminder)])
        messages.withdraw(reminder, "They were taken off the reminder.", user_id__in=dropped)


def _further_people(reminder: Reminder) -> set[UUID]:
    return {*map(UUID, reminder.recipients), *filter(None, [reminder.escalate_to_id])}


@transaction.atomic
def delete_reminder(reminder_id: UUID, *, actor: Actor) -> None:
    reminder = lock_reminder(reminder_id, actor)
    now = reminder.deleted_at = timezone.now()
    reminder.finished_at = None  # However long ago it was completed, there is the full time to restore it.
    reminder.snoozed_until = None
    interrupt(reminder, "The reminder was deleted.", now)
    commit(reminder, "deleted", actor, now)


@transaction.atomic
def restore_reminder(reminder_id: UUID, *, actor: Actor) -> Reminder:
    reminder = lock_reminder(reminder_id, actor, deleted=True)
    require_reach(reminder, actor)
    if reminder.status != Status.CANCELLED:
        require_user(reminder)
    records.only(records.refuse_taken_ids([reminder]))
    now, reminder.deleted_at = timezone.now(), None
    take_up(reminder, now)
    return commit(reminder, "restored", actor, now)


def take_up(reminder: Reminder, now: datetime) -> None:
    """Plan one that is resumed or restored. Hours and working days may have changed while it was stopped."""
    if reminder.working_calendar and reminder.working_calendar != (calendar := load_calendar().as_text()):
        planning.adopt_calendar(reminder, calendar, now)
    planning.carry_on(reminder, now)
    hours.plan_all([reminder], now)


def interrupt(reminder: Reminder, why: str, now: datetime) -> None:
    """Withdraw its unsent messages. Its repeats keep their place, and go on if it is resumed or restored."""
    if reminder.escalates and not reminder.repeat_at and messages.escalation_waits(reminder):
        reminder.repeat_at, reminder.repeats = now, reminder.repeat_limit
    if messages.withdraw(reminder, why) and reminder.awaited_id:
        reminder.repeat_at = now  # That may have been the first message, which is then owed at once.


def require_reach(reminder: Reminder, actor: Actor) -> None:
    """Guards whatever makes a reminder send, where it goes to more people than its user."""
    if reminder.reaches_others:
        actor.require(Scope.NOTIFICATION_SEND, field="recipients")


def require_user(reminder: Reminder) -> None:
    """Call this with the reminder locked: deleting its user waits for that lock, and then cancels it."""
    if not User.objects.filter(id=reminder.user_id, deleted_at=None).exists():
        raise user_deleted()


def commit(reminder: Reminder, what: str, actor: Actor, now: datetime, **details: Any) -> Reminder:
    """Save a change to a locked reminder, with its audit entry and its event."""
    _commit_all([reminder], what, actor, now, **details)
    return reminder


def _commit_all(reminders: list[Reminder], what: str, actor: Actor, now: datetime, **details: Any) -> None:
    hours.plan_all([each for each in reminders if each.moves is not None], now)
    for reminder in reminders:
        planning.settle(reminder, now)
        reminder.error, reminder.error_at = "", None
        reminder.request_id = logs.request_id.get()
        reminder.revise()
    bulk.update(reminders, _COLUMNS)
    follow_change(reminders, now)
    audit.record_many(actor, what, reminders, **details)
    emit(events.changed(what, reminder) for reminder in reminders)
    wake_for(DUTY, (reminder.due_at for reminder in reminders))
