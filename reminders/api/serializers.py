from datetime import datetime
from typing import Any

from django.utils import timezone
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from accounts.api.fallback import FallbackStep, fallback_field
from accounts.api.groups import GroupKey
from accounts.channels import CHANNELS
from accounts.preferences.categories import REMINDERS
from accounts.services.groups import MAX_NAMED_GROUPS
from core.api.fields import (
    Choice,
    ExternalId,
    Instant,
    JsonObject,
    Many,
    Moment,
    MomentOrDay,
    Text,
    UserId,
    Warnings,
    Zone,
)
from core.api.pagination import PageQuery
from core.api.serializers import Input, Output, RecordOutput
from notifications.api.serializers import DeliveryOutput
from notifications.outbox.timing import all_moved
from notifications.states import PRIORITIES, Priority
from reminders.models import (
    DEFAULT_REPEATS,
    MAX_DESCRIPTION_LENGTH,
    MAX_LOCATION_LENGTH,
    MAX_TITLE_LENGTH,
    Occurrence,
    Reminder,
    Status,
)
from reminders.models.reminders import OnDayOff
from reminders.recurrence import MAX_RULE_LENGTH, WORDS
from reminders.recurrence.working import WORKING_WORDS
from reminders.scheduling.hours import moves_of
from reminders.scheduling.leads import MAX_LEADS
from reminders.scheduling.timetable import Firing, Timetable

MAX_EXCLUSIONS = 1000
MAX_RECIPIENTS = 50  # A firing writes all its messages in one transaction. Larger audiences take a batch.
MAX_PREVIEWED = 1000
MINUTES_A_YEAR = 366 * 24 * 60


def _number(least: int, most: int, help_text: str, **kwargs: Any) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=least, max_value=most, help_text=help_text, **kwargs)


class ScheduleInput(Input):
    trigger_time = Moment(help_text="The first occurrence: an instant, or a local time in `timezone`.")
    timezone = Zone(default="", help_text="An IANA name, such as Europe/Berlin. By default, the user's.")
    recurrence = Text(
        MAX_RULE_LENGTH,
        allow_blank=True,
        default="",
        help_text=f"An RFC 5545 rule, or one of: {', '.join([*WORDS, *WORKING_WORDS])}.",
    )
    exclude = Many(
        MomentOrDay(), MAX_EXCLUSIONS, default=list, allow_null=True, help_text="Local times or days to leave out."
    )
    working_days = Choice(
        OnDayOff.values,
        default="",
        allow_blank=True,
        allow_null=True,
        help_text="For an occurrence on a day off: the working day `before` or `after`, or `skip`.",
    )


class PlanInput(ScheduleInput):
    """When a reminder fires, and whom it tells."""

    user_id = UserId(required=False, help_text="By default, the caller.")
    lead_times = Many(
        Text(20),
        MAX_LEADS,
        default=list,
        allow_null=True,
        help_text="Fire this long before, as in `1d`, `2h` and `2wd` (working days).",
    )
    channels = Many(Choice(CHANNELS), 20, default=list, allow_null=True, help_text="By default, those each user wants.")
    fallback = fallback_field()
    recipients = Many(UserId(), MAX_RECIPIENTS, default=list, help_text="Further users. Needs `notification:send`.")
    recipient_groups = Many(
        GroupKey(),
        MAX_NAMED_GROUPS,
        default=list,
        help_text="Groups whose members are told too. Needs `notification:send`.",
    )
    category = Text(64, default=REMINDERS)
    priority = Choice(PRIORITIES, default=Priority.MEDIUM.value)
    max_lateness_seconds = _number(
        1, MINUTES_A_YEAR * 60, "A message that would be later is skipped.", default=None, allow_null=True
    )
    repeat_minutes = _number(1, 7 * 24 * 60, "Repeat this often until acknowledged.", default=None, allow_null=True)
    repeat_limit = _number(0, 100, "How many repeats go at most.", default=DEFAULT_REPEATS)
    escalate_to_id = UserId(
        default=None, allow_null=True, help_text="Who is told when the repeats run out. Needs `notification:send`."
    )
    escalate_to_group = GroupKey(allow_blank=True, default="", help_text="A group, as or beside the second person.")


class PreviewInput(PlanInput):
    count = _number(1, MAX_PREVIEWED, "How many occurrences to give.", default=10)


class ReminderInput(PlanInput):
    title = Text(MAX_TITLE_LENGTH)
    description = Text(MAX_DESCRIPTION_LENGTH, allow_blank=True, default="")
    location = Text(MAX_LOCATION_LENGTH, allow_blank=True, default="", help_text="Where the appointment is.")
    duration_seconds = _number(1, 2**31 - 1, "How long each occurrence lasts.", default=None, allow_null=True)
    ask_to_confirm = serializers.BooleanField(
        default=False, help_text="Ask its user whether they will come. Needs `lead_times` and `reminder:write`."
    )
    template_name = Text(100, allow_blank=True, default="", help_text="Needs `reminder:write`.")
    template_variables = JsonObject()
    metadata = JsonObject()
    external_id = ExternalId()
    version = _number(
        0,
        2**63 - 1,
        "Your own. An update with a lower one gets 409. After a delete, only a higher one creates it again.",
        required=False,
        allow_null=True,
    )


class ReminderQuery(PageQuery):
    user_id = UserId(required=False)
    status = Choice(Status.values, required=False)
    external_id = ExternalId()
    next_from = Instant(source="due_at__gte", required=False, help_text="Next fires at or after this. Soonest first.")
    next_before = Instant(source="due_at__lt", required=False)
    finished_from = Instant(source="finished_at__gte", required=False, help_text="Latest first.")
    finished_before = Instant(source="finished_at__lt", required=False)
    deleted = serializers.BooleanField(default=False, help_text="List deleted reminders in place of the others.")


class SnoozeInput(Input):
    minutes = _number(1, MINUTES_A_YEAR, "By default, 10.", required=False)
    until = Moment(required=False, help_text="In place of `minutes`.")
    timezone = Zone(default="", help_text="Of `until`, where that is a local time. By default, the reminder's.")


class MovedMessage(Output):
    channel = serializers.CharField()
    time = serializers.DateTimeField()
    reason = serializers.CharField(help_text="`send_window` or `quiet_hours`. Empty if it only follows a moved one.")
    combined = serializers.BooleanField(help_text="Another lead time's message, at that time, goes in its place.")


class PlannedFiring(Output):
    lead_time = serializers.CharField()
    time = serializers.DateTimeField(help_text="When its first message to the reminder's user goes.")
    moved = MovedMessage(many=True, help_text="The channels on which it goes at another time than the lead time's.")
    pending = serializers.BooleanField(help_text="False once it has fired, or if it was already past when planned.")


class ReminderOutput(RecordOutput):
    user_id = serializers.UUIDField()
    title = serializers.CharField()
    description = serializers.CharField()
    location = serializers.CharField()
    duration_seconds = serializers.IntegerField(allow_null=True)
    all_day = serializers.BooleanField(help_text="Set for a calendar's all-day event.")
    status = serializers.ChoiceField(Status.values)
    trigger_time = serializers.DateTimeField()
    next_trigger_time = serializers.DateTimeField(source="due_at", allow_null=True)
    timezone = serializers.CharField()
    recurrence = serializers.SerializerMethodField()
    recurrence_text = serializers.SerializerMethodField(help_text="The rule in plain English.")
    exclude = serializers.ListField(child=serializers.CharField())
    lead_times = serializers.ListField(child=serializers.CharField())
    working_days = serializers.SerializerMethodField()
    plan = serializers.SerializerMethodField(help_text="The lead times of the next event.")
    max_lateness_seconds = serializers.IntegerField(allow_null=True)
    channels = serializers.ListField(child=serializers.CharField())
    fallback = FallbackStep(many=True, allow_null=True)
    recipients = serializers.ListField(child=serializers.UUIDField())
    recipient_groups = serializers.ListField(child=serializers.CharField())
    category = serializers.CharField()
    priority = serializers.CharField(source="priority_name")
    ask_to_confirm = serializers.BooleanField()
    template_name = serializers.CharField()
    template_variables = serializers.DictField()
    repeat_minutes = serializers.IntegerField(allow_null=True)
    repeat_limit = serializers.IntegerField()
    escalate_to_id = serializers.UUIDField(allow_null=True)
    escalate_to_group = serializers.CharField()
    metadata = serializers.DictField()
    version = serializers.IntegerField(allow_null=True)
    snoozed_until = serializers.DateTimeField(allow_null=True)
    acknowledged_at = serializers.DateTimeField(allow_null=True)
    last_fired_at = serializers.DateTimeField(allow_null=True)
    finished_at = serializers.DateTimeField(allow_null=True)
    deleted_at = serializers.DateTimeField(allow_null=True)

    def get_recurrence(self, reminder: Reminder) -> str | None:
        return reminder.recurrence or None

    def get_working_days(self, reminder: Reminder) -> str | None:
        return reminder.working_days or None

    def get_recurrence_text(self, reminder: Reminder) -> str | None:
        return Timetable(reminder).schedule.describe() if reminder.recurrence else None

    @extend_schema_field(PlannedFiring(many=True))
    def get_plan(self, reminder: Reminder) -> list[dict[str, Any]]:
        if not reminder.lead_times:
            return []
        timetable = Timetable(reminder)
        event = timetable.event_after(timezone.now())
        return [_planned(reminder, firing) for firing in (timetable.firings_for(event) if event else ())]


def _planned(reminder: Reminder, firing: Firing) -> dict[str, Any]:
    moved: list[dict[str, Any]] = [
        {name: each[name] for name in ("channel", "reason", "combined")}
        | {"time": datetime.fromisoformat(each["time"])}
        for each in moves_of(reminder, firing)
    ]
    times = [each["time"] for each in moved]
    if not all_moved(reminder.channels, (each["channel"] for each in moved)):
        times.append(firing.at)
    first = reminder.next_at if reminder.due_at else None
    pending = (
        first is not None
        and firing.at >= first
        and (firing.at in times or max(times) > timezone.now() or bool(reminder.early_at))
    )
    return {"lead_time": firing.lead, "time": min(times), "moved": moved, "pending": pending}


class PlannedMessage(Output):
    time = serializers.DateTimeField()
    user_id = serializers.UUIDField(allow_null=True)
    channels = serializers.ListField(child=serializers.CharField(), help_text="Empty where nothing reaches them.")
    kind = serializers.CharField(help_text="`scheduled`; or `repeat` or `escalation`, unless it is acknowledged.")
    event_time = serializers.DateTimeField(source="event_at")
    lead_time = serializers.CharField()
    held_for = serializers.CharField(
        help_text="`quiet_hours`, `send_window`, `digest` or `fallback`, where that moves it."
    )
    group = serializers.CharField(help_text="Where it goes to a group, its key. `channels` are then those named.")
    moved_before = serializers.CharField(help_text="`quiet_hours` or `send_window`, where it goes ahead of that.")


class PreviewOutput(Output):
    occurrences = serializers.ListField(child=serializers.DateTimeField())
    messages = PlannedMessage(
        many=True, help_text="Those of the next `count` firings, 100 at most. People's own settings need `user:read`."
    )
    timezone = serializers.CharField()
    recurrence_text = serializers.CharField()
    warnings = serializers.ListField(child=serializers.CharField())


class OccurrenceOutput(Output):
    id = serializers.UUIDField(help_text="The `event_id` of its messages.")
    kind = serializers.ChoiceField(Occurrence.Kind.values)
    event_time = serializers.DateTimeField(source="event_at")
    lead_time = serializers.CharField()
    due_at = serializers.DateTimeField()
    fired_at = serializers.DateTimeField()
    late = serializers.BooleanField()
    too_late = serializers.BooleanField()
    missed = serializers.IntegerField(help_text="Earlier firings that were merged into this one.")


class TriggeredOutput(OccurrenceOutput):
    warnings = Warnings()


class HistoryEntryOutput(Output):
    id = serializers.UUIDField()
    at = serializers.DateTimeField()
    action = serializers.CharField(help_text="`fired`, or a change such as `created`, `updated` or `paused`.")
    by = serializers.CharField(allow_null=True, help_text="Who made the change. Needs `audit:read`.")
    details = serializers.DictField(help_text="For `updated`, the names of the `fields`.")
    occurrence = OccurrenceOutput(allow_null=True)
    messages = DeliveryOutput(many=True, help_text="Those to further people need `reminder:read`.")
