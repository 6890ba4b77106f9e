"""Asking for a confirmation when an appointment fires, and no longer once it is answered."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from uuid import UUID

from django.utils.translation import gettext

from accounts.channels import Channel
from core.crypto.links import signed_url
from core.language.speaking import speaking
from notifications.models import Notification
from reminders.appointments import wording
from reminders.models import Answer, Confirmation, Occurrence, Reminder
from reminders.scheduling import planning

CONFIRM_LINK = "confirm"

Fired = tuple[Reminder, Occurrence]
Key = tuple[UUID, datetime]  # A reminder's id, and the time of one of its occurrences.

_FOLLOW_UPS = (Occurrence.Kind.REPEAT, Occurrence.Kind.ESCALATION)


def confirmations_of(keys: Iterable[Key]) -> dict[Key, Confirmation]:
    if not (wanted := set(keys)):
        return {}
    rows = Confirmation.objects.filter(
        reminder__any={key for key, _ in wanted}, event_at__gte=min(at for _, at in wanted)
    )
    return {key: row for row in rows if (key := (row.reminder_id, row.event_at)) in wanted}


def _answers(fired: Iterable[Fired]) -> dict[Key, str]:
    found = confirmations_of((each.id, occurrence.event_at) for each, occurrence in fired if each.ask_to_confirm)
    return {key: row.answer for key, row in found.items() if row.answer}


def still_wanted(fired: list[Fired], now: datetime) -> list[Fired]:
    """Leave out the firings for declined appointments, and end the repeats of answered ones. Nothing is saved."""
    if not (answers := _answers(fired)):
        return fired
    wanted = []
    for reminder, occurrence in fired:
        answer = answers.get((reminder.id, occurrence.event_at))
        if answer and reminder.event_at == occurrence.event_at:
            planning.stop_repeating(reminder)
            planning.settle(reminder, now)
        if answer != Answer.DECLINED and not (answer and occurrence.kind in _FOLLOW_UPS):
            wanted.append((reminder, occurrence))
    return wanted


def add_questions(rows: Sequence[Notification], fired: Mapping[str, Fired]) -> None:
    """Put the question into the unsaved messages to the appointments' own users, in place of Done and Snooze."""
    answers = _answers(fired.values())
    for row in rows:
        reminder, occurrence = fired[row.event_id]
        is_asked = row.user_id == reminder.user_id and occurrence.kind != Occurrence.Kind.ESCALATION
        if reminder.ask_to_confirm and is_asked and row.content:
            url = signed_url(CONFIRM_LINK, occurrence.id.hex)
            links = _links(url, row.channel, answered=(reminder.id, occurrence.event_at) in answers)
            with speaking(row.content.get("locale", "")):
                row.content["actions"] = [{"label": gettext(label), "url": to} for label, to in links.items()]


def _links(url: str, channel: str, *, answered: bool) -> dict[str, str]:
    if channel == Channel.SMS:
        return {} if answered else {wording.BY_TEXT: url}
    if answered:
        return {wording.CHANGE_ANSWER: url}
    return {wording.CONFIRM: f"{url}?answer={Answer.CONFIRMED}", wording.DECLINE: f"{url}?answer={Answer.DECLINED}"}
