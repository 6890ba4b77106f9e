"""The sweep that fires due reminders. One transaction writes their messages and moves them on."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from copy import copy
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import QuerySet

from accounts.selectors.users import being_deleted
from core.actors import Actor
from core.db import bulk, sql
from core.db.locks import SKIP_LOCKED
from core.jobs import batches
from core.observe import audit, metrics
from notifications.webhooks.events import Event, emit
from reminders.appointments import asking
from reminders.integrations import events, monitoring
from reminders.models import Occurrence, Reminder, Status
from reminders.scheduling import hours, messages
from reminders.scheduling.first_message import FirstMessage, first_messages
from reminders.scheduling.planning import plan_repeat, settle, stop_repeating
from reminders.scheduling.timetable import Firing, Timetable, last_useful_moment
from reminders.services.cancelling import cancel_for_deletion

DUTY = "reminders.fire"

Kind = Occurrence.Kind

_ACTOR = Actor.sweep(DUTY)
_SCHEDULED = Kind.SCHEDULED.value
_FIRED_FIELDS = ["status", "due_at", "next_at", "event_at", "last_fired_at", "finished_at"]
_FOLLOW_UP_FIELDS = ["snoozed_until", "repeat_at", "repeats", "awaited_id", "acknowledged_at"]


def _waiting() -> QuerySet[Reminder]:
    return Reminder.objects.order_by("due_at")


def _first_due(now: datetime, size: int) -> list[Reminder]:
    return sql.select(Reminder, "due_at <= %s ORDER BY due_at LIMIT %s", now, size, lock=SKIP_LOCKED)


def fire_due_reminders() -> int:
    return batches.process_due(_waiting(), _fire, newcomers=batches.latest, first_due=_first_due)


def next_due(horizon: datetime) -> datetime | None:
    return batches.next_due(_waiting(), horizon)


def _fire(reminders: list[Reminder], now: datetime) -> None:
    if deleted := being_deleted():
        leaving = {each.id for each in reminders if each.user_id in deleted and each.status != Status.COMPLETED}
        cancel_for_deletion(Reminder.objects.filter(id__any=leaving), _ACTOR)
        if not (reminders := [each for each in reminders if each.id not in leaving]):
            return
    running = [each for each in reminders if each.status != Status.COMPLETED]  # The others are only looked at again.
    followed_up = any(each.repeat_minutes or each.snoozed_until or each.acknowledged_at for each in reminders)
    firsts = first_messages([each for each in reminders if each.awaited_id], now) if followed_up else {}
    minding = [each for each in reminders if each.moves is not None]
    snoozed = {each.id for each in minding if each.snoozed_until}
    fired = [(each, occurrence) for each in reminders for occurrence in advance(each, now, firsts.get(each.id))]
    early = _keep_hours(minding, fired, now) if minding else {}
    fields = _FIRED_FIELDS + _FOLLOW_UP_FIELDS if followed_up else _FIRED_FIELDS
    fired = asking.still_wanted(fired, now)
    bulk.update(reminders, fields + hours.FIELDS if minding else fields)
    if fired:
        unreached = {key: first.why_never for key, first in firsts.items() if first.why_never}
        messages.send(fired, now, unreached, early=early, snoozed=snoozed)
        metrics.add(monitoring.FIRED, len(fired))
        audit.record(_ACTOR, "fired", Reminder, count=len(fired))  # Each one's own record is its occurrence.
    emit(_events(running, fired))


def _keep_hours(reminders: list[Reminder], fired: list[messages.Fired], now: datetime) -> dict[UUID, list[hours.Early]]:
    """Add what goes early now to `fired`, and plan the rest. Returns each added occurrence's messages, by its id."""
    planner, early = hours.Planner(reminders, now), {}
    for reminder, occurrence in fired:
        planner.note_firing(reminder, occurrence)
    for reminder in reminders:
        for occurrence, sends in _go_early(reminder, planner, now):
            fired.append((reminder, occurrence))
            early[occurrence.id] = sends
        planner.plan(reminder)
        settle(reminder, now)
    return early


def _go_early(
    reminder: Reminder, planner: hours.Planner, now: datetime
) -> Iterator[tuple[Occurrence, list[hours.Early]]]:
    """An occurrence for each lead time that goes ahead of someone's night now, with its messages."""
    by_firing = defaultdict(list)
    for each in planner.take_early(reminder):
        by_firing[each.firing].append(each)
    for firing, sends in sorted(by_firing.items()):
        occurrence = _occurrence(reminder, Kind.EARLY, firing, now)
        occurrence.due_at = min(reminder.early_at or now, now)
        _note_event(reminder, firing.event)
        reminder.last_fired_at = now
        yield occurrence, sends


def _note_event(reminder: Reminder, event: datetime) -> None:
    if event != reminder.event_at:
        reminder.event_at, reminder.acknowledged_at = event, None


def _events(reminders: Sequence[Reminder], fired: Sequence[messages.Fired]) -> Iterator[Event]:
    yield from (events.fired(reminder, occurrence) for reminder, occurrence in fired)
    yield from (events.changed("completed", each) for each in reminders if each.status == Status.COMPLETED)


def advance(reminder: Reminder, now: datetime, first: FirstMessage | None = None) -> list[Occurrence]:
    """Move a due reminder on, and return what it has to send. Nothing is saved.

    `first` is how the message that its repeats wait for has fared. Without it, that is taken to have gone on time.
    """
    snoozed_until, reminder.snoozed_until = reminder.snoozed_until, None
    fired = []
    if reminder.next_at and reminder.next_at <= now:
        for firing in _take_due(reminder, reminder.next_at, now):
            put_off = firing._replace(at=max(firing.at, snoozed_until)) if snoozed_until else firing
            fired.append(_occurrence(reminder, _SCHEDULED, put_off, now))
            _note_event(reminder, firing.event)
    elif snoozed_until and reminder.event_at:
        fired.append(_occurrence(reminder, Kind.SNOOZE, Firing(snoozed_until, reminder.event_at), now))
    if reminder.repeat_minutes:
        fired += _follow_up(reminder, fired, snoozed_until is not None, first, now)
    if fired:
        reminder.last_fired_at = now
    settle(reminder, now)
    return fired


def rehearsal_of(reminder: Reminder, now: datetime) -> Reminder:
    """A copy for `advance` to step through. It stops only at the schedule's own times."""
    trial = copy(reminder)
    if trial.early_at:
        trial.early_at = None
        settle(trial, now)
    return trial


def _take_due(reminder: Reminder, first: datetime, now: datetime) -> list[Firing]:
    """The firings that are due. This moves `next_at` past them."""
    if reminder.recurrence or reminder.lead_times:
        firings, reminder.next_at = Timetable(reminder).due(first, now)
        return firings
    reminder.next_at = None
    return [Firing(first, first)]


def _follow_up(
    reminder: Reminder, fired: list[Occurrence], snoozed: bool, first: FirstMessage | None, now: datetime
) -> list[Occurrence]:
    """Begin or continue the repeats that go until the reminder is acknowledged.

    Neither a new occurrence nor a snooze starts the count again. Otherwise a frequent reminder would never reach the
    second person, and a user could write to that person at will by snoozing.
    """
    event, due = reminder.event_at, reminder.repeat_at
    if event is None or (due and due > now and not snoozed):
        return []
    interval = timedelta(minutes=reminder.repeat_minutes or 0)
    follow_ups = []
    if due is None:
        # One that is too late for the user is still news for the second person.
        begun = [each for each in fired if each.kind == _SCHEDULED and (reminder.escalates or not each.too_late)]
        if reminder.acknowledged_at or not begun:
            return []
        reminder.repeats, reminder.awaited_id = 0, begun[-1].id
    elif reminder.awaited_id and (snoozed or (first and first.withdrawn)):
        # The user has had nothing yet, so this one takes the first message's place and does not count as a repeat.
        if not fired:
            follow_ups.append(_occurrence(reminder, Kind.REPEAT, Firing(due, event), now))
        reminder.awaited_id = (fired or follow_ups)[-1].id
    elif first and not first.why_never and first.goes_at + interval > now:
        plan_repeat(reminder, first.goes_at + interval)
        return []
    elif not snoozed:
        if reminder.repeats >= reminder.repeat_limit or (first and first.why_never):
            stop_repeating(reminder)
            return [_occurrence(reminder, Kind.ESCALATION, Firing(due, event), now)] if reminder.escalates else []
        reminder.repeats, reminder.awaited_id = reminder.repeats + 1, None
        if not fired:
            follow_ups.append(_occurrence(reminder, Kind.REPEAT, Firing(due, event), now))
    if reminder.repeats < reminder.repeat_limit or reminder.escalates:
        plan_repeat(reminder, now + interval)
    else:
        stop_repeating(reminder)
    return follow_ups


def _occurrence(reminder: Reminder, kind: str, firing: Firing, now: datetime) -> Occurrence:
    return bulk.build(
        Occurrence,
        reminder_id=reminder.id,
        kind=kind,
        event_at=firing.event,
        lead_time=firing.lead,
        due_at=firing.at,
        fired_at=now,
        send_by=last_useful_moment(reminder, firing, however_late=kind == Kind.ESCALATION),
        missed=firing.missed,
    )
