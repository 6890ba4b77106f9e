"""The event in an appointment's emails, and the updates that keep the recipients' calendars true."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from hashlib import blake2s
from typing import Any
from uuid import UUID

from django.db.models import Q

from accounts.channels import Channel
from core.db.locks import BY_ID
from core.language.speaking import phrase
from core.values.localtime import day_start, zone
from notifications import outbox
from notifications.calendars.ical import Entry
from notifications.models import Notification
from notifications.outbox import outcomes
from notifications.states import Status as Delivery
from reminders import wording
from reminders.appointments import entries
from reminders.appointments.wording import CANCELLED, CHANGED
from reminders.models import Occurrence, Reminder, Status
from reminders.scheduling.timetable import keeps_to_working_days

SOURCE = "reminder"
_IN_THE_EVENT = (
    *("title", "location", "trigger_time", "timezone", "duration_seconds", "all_day"),
    *("recurrence", "exclude", "working_days", "skipped_until"),
)


def attach_events(rows: Sequence[Notification], fired: Mapping[str, tuple[Reminder, Occurrence]]) -> None:
    """Put the event into the unsaved emails of appointments. `fired` is by event id."""
    for row in rows:
        reminder, occurrence = fired[row.event_id]
        is_invited = row.channel == Channel.EMAIL and row.content and _is_invited(reminder, row.user_id)
        if is_invited and (entry := entries.for_email(reminder, min(occurrence.event_at, occurrence.fired_at))):
            row.content |= _content(reminder, entry)


def _is_invited(reminder: Reminder, user_id: UUID | None) -> bool:
    if user_id == reminder.user_id:
        return bool(reminder.lead_times)
    # Another template may keep the title from further recipients.
    return bool(reminder.lead_times and str(user_id) in reminder.recipients and not reminder.template_name)


def _content(reminder: Reminder, entry: Entry) -> dict[str, Any]:
    return {"event": entry.as_json(), "event_digest": "" if entry.cancelled else _digest(reminder)}


def _digest(reminder: Reminder) -> str:
    """It changes with whatever is worth an email of its own."""
    names = (*_IN_THE_EVENT, "working_calendar") if keeps_to_working_days(reminder) else _IN_THE_EVENT
    return blake2s("\0".join(str(getattr(reminder, name)) for name in names).encode(), digest_size=8).hexdigest()


def send_updates(reminders: Sequence[Reminder], now: datetime) -> None:
    """Email everyone whose calendar has one of these locked reminders as it no longer is."""
    fired = {each.id: each for each in reminders if each.lead_times and each.last_fired_at}
    if not fired:
        return
    emails = Notification.objects.filter(source_id__any=list(fired), source_id__isnull=False, channel=Channel.EMAIL)
    # Updates have no event id. One that still waits is made afresh from what its recipient really has.
    outcomes.withdraw(emails.filter(event_id="", status=Delivery.PENDING), "The appointment was changed again.")
    arrived = emails.filter(Q(sent_at__isnull=False) | Q(status=Delivery.PROCESSING)).order_by(BY_ID)
    latest = {
        (source_id, user_id): content
        for source_id, user_id, content in arrived.values_list("source_id", "user", "content").iterator()
        if "event" in content and source_id
    }
    updates = [each for (key, user_id), had in latest.items() for each in _update(fired[key], user_id, had, now)]
    if updates:
        contents = {(draft.source_id, draft.user_id): content for draft, content in updates}
        rows = outbox.prepare([draft for draft, _ in updates])
        for row in rows:
            if row.content and row.user_id:
                row.content |= contents[row.source_id, row.user_id] | {"event_update": True}
        outbox.store(rows)


def _update(
    reminder: Reminder, user_id: UUID, had: Mapping[str, Any], now: datetime
) -> Iterator[tuple[outbox.Draft, dict[str, Any]]]:
    old, upcoming = Entry.from_json(had["event"]), next(entries.occurrences(reminder, now), None)
    start = old.start if isinstance(old.start, datetime) else day_start(old.start, zone(reminder.timezone))
    is_series = bool(old.rule or old.also)
    is_off = reminder.deleted_at or reminder.status == Status.CANCELLED
    is_off = is_off or not (user_id == reminder.user_id or str(user_id) in reminder.recipients)
    if start <= now and not (is_series and (upcoming or (not is_off and reminder.skipped_until))):
        return  # What has taken place stays in their calendar.
    if is_off or upcoming is None:
        if old.cancelled:
            return
        entry = replace(old, cancelled=True, sequence=reminder.revision, stamp=now)
        template, at = CANCELLED, (upcoming or start) if is_series else start
    elif had["event_digest"] != _digest(reminder) and (current := entries.for_email(reminder, now)):
        entry, template, at = current, CHANGED, upcoming
    else:
        return
    draft = outbox.Draft(
        user_id=user_id,
        channels=[Channel.EMAIL],
        category=reminder.category,
        priority=reminder.priority,
        source_type=SOURCE,
        source_id=reminder.id,
        template=template,
        variables={
            "title": entry.title,
            "time": phrase(wording.local_words, at, reminder.timezone),
            "location": entry.location,
            "repeats": bool(entry.rule or entry.also),
        },
        entities=[f"{SOURCE}:{reminder.id}"],
        data={"reminder_id": str(reminder.id)},
        request_id=reminder.request_id,
    )
    yield draft, _content(reminder, entry)
