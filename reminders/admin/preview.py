"""What a reminder will send, beside its form. It follows the form as that is filled in."""

from copy import copy
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import Any

from django.http import HttpRequest
from django.utils import timezone

from accounts.channels import Channel
from accounts.models import User
from accounts.selectors.groups import group_names
from core.admin.base import actor_of
from core.admin.forms import form_values
from core.errors import Problem
from core.values.localtime import zone
from core.values.text import long_date
from notifications.outbox.timing import AFTER, AHEAD
from notifications.states import Reason
from reminders.admin.fields import lead_in_words
from reminders.admin.forms import LABELS, ReminderForm, as_json
from reminders.api.serializers import PlanInput
from reminders.models import Occurrence, Reminder, Status
from reminders.recurrence import WORDS
from reminders.scheduling import planning
from reminders.scheduling.forecast import Planned, forecast
from reminders.services import previewing
from reminders.services.warnings import warnings_for_staff

FIRINGS_SHOWN = 6
DATES_SHOWN = 5
PLAN_FIELDS = [name.removesuffix("_id") for name in PlanInput().get_fields()]
KINDS: dict[str, str] = {
    Occurrence.Kind.SNOOZE: "When the snooze ends",
    Occurrence.Kind.REPEAT: "If it is not done",
    Occurrence.Kind.ESCALATION: "If it is still not done",
}
HOLDS: dict[str, str] = {
    **AFTER,
    Reason.DIGEST: "in their digest",
    Reason.FALLBACK: "if still unread",
}


class PlanForm(ReminderForm):
    """The fields that decide what is sent, of a form that may be only partly filled in."""

    class Meta:
        model = Reminder
        fields = [*PLAN_FIELDS, "template_name"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, field in self.fields.items():
            field.required = name == "trigger_time"


def preview_form(request: HttpRequest, stored: Reminder | None) -> dict[str, Any]:
    """The preview of what is posted, which is a new reminder or a change to `stored`."""
    form = PlanForm(request.POST, instance=copy(stored))
    if not form.is_valid():
        name, errors = next(iter(form.errors.items()))
        return {"problem": f"{LABELS.get(name, name.capitalize())}: {errors[0]}"}
    given = {name: value for name, value in form_values(form, changed_only=False).items() if value not in (None, "")}
    template = given.pop("template_name", "")
    try:
        values = PlanInput.parse(as_json(given))
        trial = previewing.build_trial(values, stored.user_id if stored else values.get("user_id"))
        trial.template_name = template
        trial.personal = trial.user_id == actor_of(request).user_id
        if stored and planning.SCHEDULE_FIELDS.isdisjoint(form.changed_data):
            return preview(previewing.carried_over(trial, stored))
        planning.checked_timetable(trial)
        refusal = previewing.plan_trial(trial, timezone.now())
        return {"problem": refusal} if refusal else preview(trial)
    except Problem as problem:
        return {"problem": problem.details[0]["message"] if problem.details else problem.in_plain_words()}


def preview(reminder: Reminder) -> dict[str, Any]:
    now, timetable = timezone.now(), planning.checked_timetable(reminder)
    schedule = timetable.schedule
    planned = forecast(reminder, now, FIRINGS_SHOWN + 1)
    people: dict[Any, Any] = User.objects.in_bulk({each.user_id for each in planned} - {None})
    people |= {key: f"The group {name}" for key, name in group_names(reminder.group_keys).items()}
    firings = [
        {"when": _when(at, reminder), "why": _why(rows[0], reminder), "to": [_to(each, people) for each in rows]}
        for (at, *_), group in groupby(planned, attrgetter("time", "kind", "event_at", "lead_time"))
        for rows in [list(group)]
    ]
    # Without lead times or repeats, the messages say when it occurs.
    has_dates = reminder.recurrence and (reminder.lead_times or reminder.repeat_minutes)
    dates = schedule.occurrences(DATES_SHOWN, max(now, reminder.skipped_until or now)) if has_dates else []
    warnings = [] if reminder.status == Status.COMPLETED else warnings_for_staff([reminder]).get(reminder.id, [])
    return {
        "words": schedule.describe(),
        "rule": WORDS.get(reminder.recurrence, reminder.recurrence),
        "zone": schedule.zone.key,
        "dates": [_when(at, reminder) for at in dates],
        "firings": firings[:FIRINGS_SHOWN],
        "has_more": len(firings) > FIRINGS_SHOWN,
        "warnings": [*schedule.warnings(), *warnings],
    }


def _when(instant: datetime, reminder: Reminder) -> str:
    local = instant.astimezone(zone(reminder.timezone))
    return f"{long_date(local, weekday=True)}, {local:%H:%M}"


def _why(message: Planned, reminder: Reminder) -> str:
    if message.held_for == Reason.FALLBACK and not message.user_id:
        return f"{Channel(message.channels[0]).label}, if it is still unread"
    if message.kind in KINDS or not reminder.lead_times:
        return KINDS.get(message.kind, "")
    if message.moved_before:
        return f"in place of {lead_in_words(message.lead_time)}"
    return (
        lead_in_words(message.lead_time)
        if message.lead_time
        else "too close for the times chosen, so one message at once"
    )


def _to(message: Planned, people: dict[Any, Any]) -> dict[str, Any]:
    channels = ", ".join(Channel(channel).label for channel in message.channels)
    if message.group:
        return {"person": people.get(message.group), "channels": channels or "As each member chooses", "held": ""}
    return {
        "person": people.get(message.user_id),
        "channels": channels,
        "held": HOLDS.get(message.held_for) or AHEAD.get(message.moved_before, ""),
    }
