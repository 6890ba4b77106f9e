"""What the front page says about reminders."""

from collections.abc import Iterator, Sequence

from django.db.models import prefetch_related_objects
from django.http import HttpRequest

from accounts.auth.scopes import Scope
from core.admin.search import Hit, when
from core.admin.today import MAX_CHECKED, Concern, Line, Topic, counted, named
from core.observe.health import admin_list
from reminders.admin.filters import UNDONE_DAYS, not_done
from reminders.admin.search import reminder_hit
from reminders.models import Reminder
from reminders.models.reminders import WITH_GROUPS
from reminders.services.warnings import Role, find_unreached, unreached_groups


def _examples(found: Sequence[tuple[Reminder, str]]) -> list[Hit]:
    prefetch_related_objects([reminder for reminder, _ in found], "user")
    return [reminder_hit(*each) for each in found]


def telling_nobody(request: HttpRequest) -> Iterator[Line]:
    upcoming = list(Reminder.objects.filter(due_at__isnull=False).order_by("due_at")[:MAX_CHECKED])
    found = [(each.reminder, each.why) for each in find_unreached(upcoming) if each.role is Role.USER]
    one, many = "reminder will not reach its person", "reminders will not reach their person"
    return named(found, one, many, _examples, checked=len(upcoming))


def silent_groups(request: HttpRequest) -> Iterator[Line]:
    upcoming = list(Reminder.objects.filter(WITH_GROUPS, due_at__isnull=False).order_by("due_at")[:MAX_CHECKED])
    found, what = list(dict(unreached_groups(upcoming)).items()), "a group that will tell nobody"
    return named(found, f"reminder names {what}", f"reminders name {what}", _examples, checked=len(upcoming))


def unanswered(request: HttpRequest) -> Iterator[Line]:
    return counted(
        not_done().order_by("last_fired_at").prefetch_related("user"),
        "reminder has not been marked as done",
        "reminders have not been marked as done",
        admin_list(Reminder, status="undone"),
        lambda row: reminder_hit(row, when("Last sent", row.last_fired_at))._replace(badge=""),
    )


CONCERNS = [
    Concern(
        Topic.OVERDUE,
        Scope.REMINDER_READ,
        f"Reminders of the last {UNDONE_DAYS} days that repeat until they are done, and are not",
        unanswered,
    ),
    Concern(
        Topic.SILENT,
        Scope.REMINDER_READ,
        f"Whether the next {MAX_CHECKED} reminders that name a group can reach it",
        silent_groups,
    ),
    Concern(Topic.SILENT, Scope.REMINDER_READ, f"Whether the next {MAX_CHECKED} reminders can arrive", telling_nobody),
]
