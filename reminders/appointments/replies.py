"""Texts that come back. One that is plainly about one appointment answers it, and the rest go to the front desk."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q
from django.utils import timezone

from accounts.addresses.cleaning import address_hash
from accounts.channels import Channel
from accounts.models import User
from core.actors import Actor
from core.db.locks import BY_ID
from notifications.channels.base import Report
from notifications.models import Notification
from notifications.models.notifications import HAS_EVENT
from notifications.states import Status as Delivery
from notifications.webhooks.events import emit
from reminders.appointments import entries, front_desk
from reminders.appointments.answers import record_answer
from reminders.appointments.asking import Key, confirmations_of
from reminders.appointments.words import POLITE, read_reply
from reminders.integrations import events
from reminders.models import Answer, Confirmation, Occurrence, Reminder, Status
from reminders.models.confirmations import MAX_REPLY_LENGTH

JUST_PAST = timedelta(hours=3)  # "Running late" may be sent after the appointment has begun.


class Booking(NamedTuple):
    reminder: Reminder
    at: datetime
    texted_at: datetime | None = None  # When its latest text went, if it can still be answered.
    said: Confirmation | None = None

    @property
    def answer(self) -> str:
        return self.said.answer if self.said else ""


def take_reply(report: Report, **kwargs: object) -> None:
    now, text = timezone.now(), (report.text or "").strip()[:MAX_REPLY_LENGTH]
    owners = User.objects.filter(phone_hash=str(address_hash(report.address)), phone_hash__isnull=False)
    people = {user.id: user for user in owners.filter(is_active=True)}
    bookings = _bookings(list(people), now) if people else []
    event_id = report.provider_message_id and f"reply:{report.provider_message_id[:64]}"
    if not bookings or (event_id and Notification.objects.filter(HAS_EVENT, event_id=event_id).exists()):
        return
    meaning, texted = read_reply(text), [each for each in bookings if each.texted_at]
    if report.suppress_as:
        news = front_desk.STOPPED
    elif meaning not in Answer.values or not texted:
        is_no_news = (report.resubscribed and not meaning) or (meaning == POLITE and all(b.answer for b in texted))
        if is_no_news:
            return
        news = front_desk.NOT_UNDERSTOOD
    elif len({each.reminder.user_id for each in texted}) > 1:
        news = front_desk.SHARED_NUMBER
    elif len(meant := _could_mean(texted, meaning)) > 1:
        news = front_desk.WHICH_ONE
    else:
        for reminder, at, *_ in meant:
            actor = Actor("link", people[reminder.user_id].as_actor().name, reminder.user_id)
            record_answer(reminder.id, meaning, at=at, via=Confirmation.Via.SMS, text=text, actor=actor)
        return
    concerned = bookings if report.suppress_as else texted or bookings
    for user_id in {each.reminder.user_id for each in concerned}:
        own = [(each.reminder, each.at) for each in concerned if each.reminder.user_id == user_id]
        front_desk.tell(news, people[user_id], own, text=text, event_id=event_id)
    for reminder, at, *_ in concerned:
        if reminder.ask_to_confirm and at > now:
            Confirmation.objects.update_or_create(reminder=reminder, event_at=at, defaults={"reply": text})
    emit(events.replied(each.reminder, each.at, stopped=bool(report.suppress_as)) for each in concerned)


def _could_mean(texted: Sequence[Booking], answer: str) -> list[Booking]:
    """One that already has this answer is ruled out only if it had it before the others' texts went."""
    changed = [each for each in texted if each.answer != answer]
    if not changed:
        return []
    asked_at = min(each.texted_at for each in changed if each.texted_at)
    return [
        each
        for each in texted
        if each.answer != answer or (each.said and each.said.answered_at and each.said.answered_at > asked_at)
    ]


def _bookings(user_ids: Sequence[UUID], now: datetime) -> list[Booking]:
    """Soonest first: each appointment's next occurrence, and any others that a text has asked about. It locks them."""
    since = now - JUST_PAST
    rows = Reminder.objects.filter(user__any=user_ids, deleted_at=None, error_at=None).exclude(lead_times=())
    rows = rows.filter(Q(personal=False) | Q(ask_to_confirm=True)).exclude(status=Status.CANCELLED)
    rows = rows.filter(Q(finished_at=None) | Q(trigger_time__gte=since) | Q(event_at__gte=since))
    reminders = {each.id: each for each in rows.order_by(BY_ID).select_for_update(no_key=True)}
    texts = _latest_texts([key for key, each in reminders.items() if each.ask_to_confirm], now)
    keys = {(key, at) for key, at in texts if entries.takes_place(reminders[key], at)}
    keys |= {(key, at) for key, each in reminders.items() if (at := next(entries.occurrences(each, since), None))}
    said = confirmations_of(keys)
    ordered = sorted(keys, key=lambda key: key[::-1])
    return [Booking(reminders[key[0]], key[1], texts.get(key), said.get(key)) for key in ordered]


def _latest_texts(reminder_ids: Sequence[UUID], now: datetime) -> dict[Key, datetime]:
    firings = Occurrence.objects.filter(reminder__any=reminder_ids, event_at__gt=now)
    about = {
        str(key): ((reminder_id, at), user_id)
        for key, reminder_id, at, user_id in firings.values_list("id", "reminder", "event_at", "reminder__user")
    }
    texts = Notification.objects.filter(HAS_EVENT, event_id__any=list(about), channel=Channel.SMS)
    gone = texts.filter(Q(sent_at__isnull=False) | Q(status=Delivery.PROCESSING)).order_by(BY_ID)
    return {
        about[event_id][0]: sent_at or now
        for event_id, user_id, sent_at in gone.values_list("event_id", "user", "sent_at")
        if user_id == about[event_id][1]
    }
