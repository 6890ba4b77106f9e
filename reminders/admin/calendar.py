"""The calendar of reminders and lease ends: a month, a week or a day, for everyone or one person."""

from calendar import monthrange
from datetime import date, timedelta
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django import forms
from django.contrib import admin
from django.contrib.admin.widgets import AutocompleteSelect
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone

from accounts.admin.choosers import PersonField
from accounts.auth.scopes import Scope
from accounts.models import User
from core.admin.base import actor_of, holds, render_page
from core.admin.forms import DateInput
from core.values.localtime import zone
from core.values.text import long_date
from notifications.explain import agenda
from reminders.models import Reminder

FIRST_DAY, LAST_DAY = date(1900, 2, 1), date(3000, 1, 1)
PAGES = {
    "reminder": "admin:reminders_reminder_change",
    **dict.fromkeys(("lease", "deadline"), "admin:leases_lease_change"),
}
ENDINGS = {"lease": ": lease ends", "deadline": ": last day to cancel"}


class Size(NamedTuple):
    shown: int  # Events in a day's box.
    counted: int  # Beyond this many, a day says only that it has more.


VIEWS = {"month": Size(3, 20), "week": Size(12, 50), "day": Size(400, 400)}


class PersonSelect(AutocompleteSelect):
    def build_attrs(self, base_attrs: Any, extra_attrs: Any = None) -> dict[str, Any]:
        return super().build_attrs(base_attrs, extra_attrs) | {"data-placeholder": "Everyone"}


class CalendarForm(forms.Form):
    user = PersonField(
        label="Person",
        required=False,
        widget=PersonSelect(Reminder.user.field, admin.site),
        error_messages={"invalid_choice": "That person was not found, so this is everyone's calendar."},
    )
    date = forms.DateField(label="Go to", required=False, input_formats=["%Y-%m-%d"], widget=DateInput)


def calendar(request: HttpRequest) -> HttpResponse:
    asked = CalendarForm(request.GET)
    asked.is_valid()
    person, today = asked.cleaned_data.get("user"), timezone.localdate()
    day = min(max(asked.cleaned_data.get("date") or today, FIRST_DAY), LAST_DAY)
    view = request.GET["view"] if request.GET.get("view") in VIEWS else "month"
    first, count, before, after = _span(view, day)
    size, zone_name = VIEWS[view], timezone.get_current_timezone_name()
    days, left_out = agenda.days(
        first, count, zone(zone_name), person and person.id, actor_of(request), limit=size.counted
    )
    others = {event.user_id for each in days for event in each.events[: size.shown]} - {None, person and person.id}
    people = User.objects.in_bulk(others)
    whose = {"user": person.id} if person else {}

    def address(view: str, day: date) -> str:
        return f"?{urlencode({'view': view, 'date': day, **whose})}"

    def box(each: agenda.Day) -> dict[str, Any]:
        hidden = len(each.events[size.shown :])
        return {
            "date": each.date,
            "url": address("day", each.date),
            "events": [_entry(event, people) for event in each.events[: size.shown]],
            "more": f"Over {hidden} more" if each.has_more else f"{hidden} more" if hidden else "",
            "is_outside": view == "month" and each.date.month != day.month,
        }

    add = reverse("admin:reminders_reminder_add", query=whose | ({"day": day} if view == "day" else {}))
    context = {
        "title": f"Calendar of {person}" if person else "Calendar",
        "heading": _heading(view, day, first),
        "view": view,
        "days": [*map(box, days)],
        "is_empty": not any(each.events for each in days),
        "today": today,
        "zone": zone_name,
        "left_out": left_out,
        "person": person,
        "form": CalendarForm({"date": day, **whose}),
        "problems": [message for errors in asked.errors.values() for message in errors],
        "tabs": [(name, address(name, day)) for name in VIEWS],
        "moves": {"before": address(view, before), "today": address(view, today), "after": address(view, after)},
        "add_url": holds(request, Scope.REMINDER_WRITE) and add,
        "sees_reminders": holds(request, Scope.REMINDER_READ),
    }
    return render_page(request, "admin/reminders/calendar.html", context)


def _span(view: str, day: date) -> tuple[date, int, date, date]:
    """The first day shown, how many are, and a day in the page before and in the page after."""
    if view == "day":
        return day, 1, day - timedelta(1), day + timedelta(1)
    if view == "week":
        return day - timedelta(day.weekday()), 7, day - timedelta(7), day + timedelta(7)
    start = day.replace(day=1)
    lead, length = monthrange(day.year, day.month)
    count = -(-(lead + length) // 7) * 7
    return start - timedelta(lead), count, (start - timedelta(1)).replace(day=1), start + timedelta(length)


def _heading(view: str, day: date, first: date) -> str:
    if view == "week":
        return f"{first.day} {first:%B} to {long_date(first + timedelta(6))}"
    return f"{day:%B %Y}" if view == "month" else long_date(day, weekday=True)


def _entry(event: agenda.Event, people: dict[Any, User]) -> dict[str, Any]:
    # The agenda gives only the kinds that the viewer may read, so each link opens.
    return {
        "kind": event.kind,
        "url": reverse(PAGES[event.kind], args=[event.id]),
        "time": "" if event.day else f"{timezone.localtime(event.time):%H:%M}",
        "title": event.title + ENDINGS.get(event.kind, ""),
        "person": str(people.get(event.user_id, "")),
    }
