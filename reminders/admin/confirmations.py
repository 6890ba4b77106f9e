"""The front desk's list of who has not confirmed, and its lines on the front page."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from django import forms
from django.contrib import messages
from django.core.exceptions import BadRequest, PermissionDenied
from django.core.paginator import Paginator
from django.db.models import prefetch_related_objects
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone

from accounts.auth.scopes import Scope
from accounts.models import User
from core.admin.base import actor_of, holds, render_page
from core.admin.display import url_of
from core.admin.forms import DateInput, problems_as_messages
from core.admin.search import Hit, when
from core.admin.today import MAX_EXAMPLES, Concern, Line, Topic
from core.errors import Invalid
from core.values.localtime import YEARS, zone
from core.values.text import count_of, first_few, long_date
from reminders.appointments import days, front_desk
from reminders.appointments.answers import record_answer
from reminders.appointments.days import UNANSWERED, Appointment
from reminders.models import Answer, Confirmation

PAGE_SIZE = 200
ONE_DAY = timedelta(days=1)
TABS = {UNANSWERED: "Not confirmed", Answer.DECLINED.value: "Declined", Answer.CONFIRMED.value: "Confirmed"}


class DayForm(forms.Form):
    day = forms.DateField(widget=DateInput, required=False)


class AnswerForm(forms.Form):
    reminder = forms.UUIDField()
    at = forms.DateTimeField()
    answer = forms.ChoiceField(choices=Answer.choices)


def _url(day: date, show: str = UNANSWERED) -> str:
    return reverse("admin:confirmations", query={"day": day, "show": show})


def _by_tab(day: date) -> dict[str, list[Appointment]]:
    """One with a text to read is among the unconfirmed, whatever was answered before."""
    tabs: dict[str, list[Appointment]] = {name: [] for name in TABS}
    for each in days.appointments_on(day, zone(timezone.get_current_timezone_name())):
        tabs[UNANSWERED if each.said.reply else each.answer].append(each)
    return tabs


def confirmations(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        return _record(request)
    today, chosen, problem = timezone.localdate(), DayForm(request.GET), ""
    day = chosen.cleaned_data["day"] if chosen.is_valid() else None
    if chosen.errors or (day and day.year not in YEARS):
        day, problem = None, "That is not a day, so tomorrow is shown."
    day = day or today + ONE_DAY
    try:
        tabs = _by_tab(day)
    except Invalid as refusal:
        tabs, problem = {name: [] for name in TABS}, refusal.message
    show = request.GET.get("show", "")
    show = show if show in TABS else UNANSWERED
    page = Paginator(tabs[show], PAGE_SIZE).get_page(request.GET.get("page"))
    days.explain(page.object_list)  # type: ignore[arg-type]
    prefetch_related_objects([each.reminder for each in page], "user")
    staff = User.objects.filter(id__in=front_desk.staff_ids()).order_by("name")
    context = {
        "title": "Confirmations",
        "heading": long_date(day, weekday=True),
        "form": DayForm(initial={"day": day}),
        "moves": {"Today": _url(today), "Tomorrow": _url(today + ONE_DAY)},
        "before": _url(day - ONE_DAY, show),
        "after": _url(day + ONE_DAY, show),
        "tabs": [(label, len(tabs[name]), _url(day, name), name == show) for name, label in TABS.items()],
        "page": page,
        "any": any(tabs.values()),
        "problem": problem,
        "now": timezone.now(),
        "may_answer": holds(request, Scope.REMINDER_WRITE),
        "staff": first_few([str(each) for each in staff], MAX_EXAMPLES),
    }
    return render_page(request, "admin/reminders/confirmations.html", context)


def _record(request: HttpRequest) -> HttpResponse:
    if not holds(request, Scope.REMINDER_WRITE):
        raise PermissionDenied
    form = AnswerForm(request.POST)
    if not form.is_valid():
        raise BadRequest
    reminder_id, at, answer = (form.cleaned_data[name] for name in ("reminder", "at", "answer"))
    with problems_as_messages(request):
        row = record_answer(reminder_id, answer, at=at, via=Confirmation.Via.STAFF, actor=actor_of(request))
        messages.success(request, f"Recorded: {row.reminder.user} has {answer} “{row.reminder.title}”.")
    return redirect(request.get_full_path())


def _hits(appointments: Sequence[Appointment]) -> list[Hit]:
    shown = appointments[:MAX_EXAMPLES]
    days.explain(shown)
    prefetch_related_objects([each.reminder for each in shown], "user")
    return [
        Hit(
            str(each.reminder.user),
            url_of(each.reminder),
            [when(f"{each.reminder.title},", each.at), *(["Sent a text"] if each.said.reply else each.reach)],
        )
        for each in shown
    ]


def unconfirmed(request: HttpRequest) -> Iterator[Line]:
    today, now = timezone.localdate(), timezone.now()
    for word, day in (("today", today), ("tomorrow", today + ONE_DAY)):
        try:
            tabs = _by_tab(day)
        except Invalid as refusal:
            yield Line(refusal.message)
            continue
        for show, state in ((UNANSWERED, "not confirmed"), (Answer.DECLINED.value, "declined")):
            if coming := [each for each in tabs[show] if each.at > now]:
                text = count_of(len(coming), f"appointment {word} is", f"appointments {word} are")
                yield Line(f"{text} {state}.", _url(day, show), examples=_hits(coming))


UNCONFIRMED = Concern(
    Topic.UNCONFIRMED, Scope.REMINDER_READ, "Appointments today and tomorrow that are not confirmed", unconfirmed
)
