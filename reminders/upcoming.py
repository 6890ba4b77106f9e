"""The reminders that a person has ahead of them."""

from collections.abc import Iterator
from datetime import datetime

from django.urls import reverse
from django.utils import timezone

from accounts.models import User
from accounts.scopes import Scope
from core.actors import Actor
from notifications.models import Notification
from notifications.upcoming import MOST_ENTRIES, Coming, source
from reminders.messages import SOURCE
from reminders.models import Reminder, Status
from reminders.selectors import with_status
from reminders.timetable import Timetable

MOST_FIRINGS = 5  # Of each reminder, or an hourly one would crowd out everything else.
MOST_PAUSED = 5
RECENT_MESSAGES = 200


@source(Scope.REMINDER_READ)
def reminders_ahead(person: User, until: datetime, actor: Actor) -> Iterator[Coming]:
    own = Reminder.objects.filter(user=person, deleted_at=None)
    for reminder in with_status(own, Status.PAUSED, narrowed=True)[:MOST_PAUSED]:
        yield Coming(None, f"The reminder “{reminder}” is paused.", _url(reminder))
    active = own.filter(due_at__lte=until).order_by("due_at")[: MOST_ENTRIES + 1]
    for reminder in [*active, *_shared_with(person)]:
        times = [at for at in _firings(reminder, person) if at <= until]
        for number, at in enumerate(times[:MOST_FIRINGS], 1):
            more = ", and again after that" if number == MOST_FIRINGS < len(times) else ""
            yield Coming(at, f"The reminder “{reminder}” is due{more}.", _url(reminder))


def _shared_with(person: User) -> list[Reminder]:
    """Further recipients have no index, so others' reminders are found through what they have sent this person."""
    recent = Notification.objects.filter(user=person).order_by("-id").values_list("source_type", "source_id")
    ids = {key for kind, key in recent[:RECENT_MESSAGES] if kind == SOURCE}
    others = Reminder.objects.filter(id__in=ids).exclude(user=person)
    return [reminder for reminder in others if reminder.due_at and str(person.id) in reminder.recipients]


def _firings(reminder: Reminder, person: User) -> list[datetime]:
    times = {reminder.due_at} if reminder.due_at and reminder.user_id == person.id else set()
    timetable, at = Timetable(reminder), reminder.next_at
    if at and reminder.snoozed_until:
        at = max(at, reminder.snoozed_until)
    while at and len(times) <= MOST_FIRINGS:
        times.add(at)
        at = timetable.firing_after(max(at, timezone.now()))  # Missed firings go as one.
    return sorted(times)


def _url(reminder: Reminder) -> str:
    return reverse("admin:reminders_reminder_change", args=[reminder.id])
