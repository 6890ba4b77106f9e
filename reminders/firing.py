"""The sweep that fires due reminders. One transaction writes their messages and moves them on."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from django.db.models import QuerySet

from core import audit, batches, bulk, metrics
from core.actors import Actor
from notifications.events import Event, emit
from reminders import events, messages, monitoring
from reminders.models import Occurrence, Reminder, Status
from reminders.planning import settle
from reminders.timetable import Firing, Timetable

DUTY = "reminders.fire"
AT_THE_EVENT = timedelta(minutes=5)  # How long a lead time of zero has to get its message out.

Kind = Occurrence.Kind

_ACTOR = Actor.sweep(DUTY)
_SCHEDULED = Kind.SCHEDULED.value
_FIRED_FIELDS = ["status", "due_at", "next_at", "event_at", "last_fired_at", "finished_at"]
_FOLLOW_UP_FIELDS = ["snoozed_until", "repeat_at", "repeats", "acknowledged_at"]


def _waiting() -> QuerySet[Reminder]:
    return Reminder.objects.order_by("due_at").defer("created_at", "updated_at", "id_space", "revision", "version")


def fire_due_reminders() -> int:
    return batches.process_due(_waiting(), _fire)


def next_due(horizon: datetime) -> datetime | None:
    return batches.next_due(_waiting(), horizon)


def _fire(reminders: list[Reminder], now: datetime) -> None:
    followed_up = any(each.repeat_minutes or each.snoozed_until or each.acknowledged_at for each in reminders)
    fired = [(reminder, occurrence) for reminder in reminders for occurrence in advance(reminder, now)]
    bulk.update(reminders, _FIRED_FIELDS + _FOLLOW_UP_FIELDS if followed_up else _FIRED_FIELDS)
    messages.send(fired, now)
    metrics.add(monitoring.FIRED, len(fired))
    audit.record(_ACTOR, "fired", Reminder, count=len(fired))  # Each one's own record is its occurrence.
    emit(_events(reminders, fired))


def _events(reminders: Sequence[Reminder], fired: Sequence[messages.Fired]) -> Iterator[Event]:
    yield from (events.fired(reminder, occurrence) for reminder, occurrence in fired)
    yield from (events.changed("completed", each) for each in reminders if each.status == Status.COMPLETED)


def advance(reminder: Reminder, now: datetime) -> list[Occurrence]:
    """Move a due reminder on, and return what it has to send. Nothing is saved."""
    snoozed_until, reminder.snoozed_until = reminder.snoozed_until, None
    fired = []
    if reminder.next_at and reminder.next_at <= now:
        for firing in _take_due(reminder, reminder.next_at, now):
            put_off = firing._replace(at=max(firing.at, snoozed_until)) if snoozed_until else firing
            fired.append(_occurrence(reminder, _SCHEDULED, put_off, now))
            if firing.event != reminder.event_at:
                reminder.event_at, reminder.acknowledged_at = firing.event, None
    elif snoozed_until and reminder.event_at:
        fired.append(_occurrence(reminder, Kind.SNOOZE, Firing(snoozed_until, reminder.event_at), now))
    if reminder.repeat_minutes:
        fired += _follow_up(reminder, fired, snoozed_until is not None, now)
    if fired:
        reminder.last_fired_at = now
    settle(reminder, now)
    return fired


def _take_due(reminder: Reminder, first: datetime, now: datetime) -> list[Firing]:
    if reminder.recurrence or reminder.lead_times:
        firings, reminder.next_at = Timetable(reminder).due(first, now)
        return firings
    reminder.next_at = None
    return [Firing(first, first)]


def _follow_up(reminder: Reminder, fired: list[Occurrence], snoozed: bool, now: datetime) -> list[Occurrence]:
    """Begin or continue the repeats that go until the reminder is acknowledged.

    Neither a new occurrence nor a snooze starts the count again. Otherwise a frequent reminder would never reach the
    second person, and a user could write to that person at will by snoozing.
    """
    event, due = reminder.event_at, reminder.repeat_at
    if event is None or (due and due > now and not snoozed):
        return []
    follow_ups = []
    if due is None:
        if reminder.acknowledged_at or not any(each.kind == _SCHEDULED and not each.too_late for each in fired):
            return []
        reminder.repeats = 0
    elif not snoozed:
        if reminder.repeats >= reminder.repeat_limit:
            reminder.repeat_at = None
            return [_occurrence(reminder, Kind.ESCALATION, Firing(due, event), now)] if reminder.escalate_to_id else []
        reminder.repeats += 1
        if not fired:
            follow_ups.append(_occurrence(reminder, Kind.REPEAT, Firing(due, event), now))
    following = now + timedelta(minutes=reminder.repeat_minutes or 0)
    more = reminder.repeats < reminder.repeat_limit or reminder.escalate_to_id
    reminder.repeat_at = following if more and not (reminder.lead_times and following >= event) else None
    return follow_ups


def _occurrence(reminder: Reminder, kind: str, firing: Firing, now: datetime) -> Occurrence:
    send_by = None
    if reminder.lead_times:
        send_by = firing.event + AT_THE_EVENT if firing.lead == "0m" else firing.event
    if reminder.max_lateness_seconds and kind != Kind.ESCALATION:
        limit = firing.at + timedelta(seconds=reminder.max_lateness_seconds)
        send_by = min(limit, send_by or limit)
    return bulk.build(
        Occurrence,
        reminder_id=reminder.id,
        kind=kind,
        event_at=firing.event,
        lead_time=firing.lead,
        due_at=firing.at,
        fired_at=now,
        send_by=send_by,
        missed=firing.missed,
    )
