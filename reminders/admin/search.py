"""Reminders in the search box."""

from django.db.models import Q

from accounts.admin.search import matching_people
from accounts.auth.scopes import Scope
from core.admin.display import url_of
from core.admin.search import (
    MAX_DECRYPTED,
    MAX_SHOWN,
    Hit,
    Results,
    Search,
    SearchSource,
    when,
    with_ids,
    with_words,
)
from core.observe.health import admin_list
from reminders.models import Reminder, Status

SEARCHED = (
    "By their person, or by id. Titles are encrypted, so only those of the "
    f"{MAX_DECRYPTED:,} next due and the {MAX_DECRYPTED:,} newest are searched."
)


def reminder_hit(reminder: Reminder, *details: str) -> Hit:
    """A reminder as one row. Fetch it with its user."""
    badge = "" if reminder.status == Status.ACTIVE else reminder.get_status_display()
    facts = [f"For {reminder.user}", when("Next", reminder.due_at), *details]
    return Hit(reminder.title, url_of(reminder), facts, badge)


def titled(text: str) -> Q:
    """Reminders whose title has these words, among the next due and the newest."""
    titles = Reminder.objects.values_list("id", "title")
    upcoming, newest = titles.filter(due_at__isnull=False).order_by("due_at"), titles.order_by("-id")
    return with_ids(with_words(text, {*upcoming[:MAX_DECRYPTED], *newest[:MAX_DECRYPTED]}))


def find_reminders(search: Search) -> Results:
    live = Reminder.objects.filter(deleted_at=None)
    # Asked one by one, each question is answered from its own index.
    questions = [Q(external_id=search.text), Q(id=search.id) if search.id else titled(search.text)]
    questions.append(search.once(matching_people).named_in("user"))
    ids = [key for each in questions for key in live.filter(each).order_by("-id").values_list("id")[: MAX_SHOWN + 1]]
    rows = Reminder.objects.filter(id__any=[key for (key,) in ids]).order_by("-id").prefetch_related("user")
    return Results([reminder_hit(row) for row in rows], admin_list(Reminder, q=search.text))


REMINDERS = SearchSource(40, Scope.REMINDER_READ, "Reminders", SEARCHED, find_reminders)
