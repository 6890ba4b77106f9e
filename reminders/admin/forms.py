"""The admin's reminder form. What it gathers goes through the API's own field checks."""

from typing import Any

from django import forms

from accounts.admin.channels import ChannelsField
from accounts.admin.choosers import PeopleField
from accounts.admin.fallback import FallbackField
from accounts.admin.group_fields import GroupField, GroupsField
from accounts.models import User
from accounts.preferences.categories import REMINDERS, load_categories
from core.admin.forms import form_values
from core.values.localtime import to_local, zone
from core.values.text import long_date
from notifications.models import MessageTemplate
from notifications.states import PRIORITY_NAMES
from notifications.templating.built_in import built_in_templates
from reminders.admin.fields import BoundedDurationField, DaysField, LeadTimesField, LocalTimeField, RepeatField
from reminders.api.serializers import MAX_RECIPIENTS, ReminderInput
from reminders.models import Reminder
from reminders.models.reminders import OnDayOff
from reminders.recurrence.choices import Repeat
from reminders.scheduling.planning import given_start

LABELS = {
    "user": "For",
    "description": "Message",
    "trigger_time": "Date and time",
    "timezone": "Time zone",
    "location": "Place",
    "duration_seconds": "Lasts",
    "recurrence": "Repeats",
    "exclude": "Except on",
    "working_days": "On a day off",
    "lead_times": "Remind before",
    "ask_to_confirm": "Ask them to confirm",
    "channels": "Send by",
    "fallback": "If it stays unread",
    "recipients": "Also tell",
    "recipient_groups": "Also tell these groups",
    "escalate_to_group": "Then tell a group",
    "max_lateness_seconds": "Give up if late by",
    "repeat_minutes": "Remind again every",
    "repeat_limit": "Times to remind again",
    "escalate_to": "Then tell",
    "template_name": "Template",
    "template_variables": "Values for the template",
    "external_id": "Your reference",
    "metadata": "Extra details",
}


class ReminderForm(forms.ModelForm[Reminder]):
    trigger_time = LocalTimeField(help_text="If it repeats, the first one.")
    recurrence = RepeatField(required=False)
    exclude = DaysField(required=False)
    working_days = forms.ChoiceField(
        required=False,
        choices=[("", "Keep the date"), *OnDayOff.choices],
        help_text="Weekends, public holidays and closing days are set on the organisation's page.",
    )
    lead_times = LeadTimesField(
        required=False, help_text="For an appointment. Leave it empty to remind at the time itself."
    )
    duration_seconds = BoundedDurationField(max_days=3653, help_text="How long it takes up in their calendar.")
    channels = ChannelsField()
    fallback = FallbackField()
    recipients = PeopleField(queryset=User.objects.all(), required=False)
    recipient_groups = GroupsField()
    escalate_to_group = GroupField(help_text="Any of its members can mark it as done.")
    category = forms.ChoiceField(
        initial=REMINDERS,
        choices=lambda: [(key, each.name) for key, each in load_categories().items()],
        help_text="People choose how they are told for each category.",
    )
    max_lateness_seconds = BoundedDurationField(
        max_days=366, help_text="Leave it empty to send the message however late it is."
    )
    repeat_minutes = BoundedDurationField(
        max_days=7, size=60, help_text="Until they press Done. Leave it empty to remind once."
    )
    template_name = forms.ChoiceField(required=False)  # type: ignore[assignment]  # Django files it with the fields.

    class Meta:
        widgets = {
            "description": forms.Textarea({"rows": 3}),
            **dict.fromkeys(("title", "location"), forms.TextInput({"class": "vTextField"})),
        }
        help_texts = {
            "title": "The subject of the message.",
            "location": "Shown in their calendar.",
            "timezone": "Leave it empty for the person's own.",
            "ask_to_confirm": "They answer by link or by text. The front desk hears if they decline.",
            "priority": "High goes out at any hour.",
            "escalate_to": "Who should know if it is still not done.",
            "external_id": "What another system calls this reminder.",
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        reminder = self.instance
        for name in LABELS.keys() & self.fields.keys():
            self.fields[name].label = LABELS[name]
        self.initial.update(recurrence=Repeat.from_rule(reminder.recurrence))
        self.initial.update({name: [*getattr(reminder, name)] for name in _LISTS})
        if not reminder._state.adding:
            start = given_start(reminder)
            local = to_local(start, zone(reminder.timezone)) if start.tzinfo else start
            self.initial["trigger_time"] = local.replace(microsecond=0)
        if "template_name" in self.fields:
            self.fields["template_name"].choices = self._templates  # type: ignore[attr-defined]

    def _templates(self) -> list[tuple[str, str]]:
        own = MessageTemplate.objects.filter(deleted_at=None).exclude(name__in=built_in_templates())
        names = {*own.values_list("name", flat=True), self.initial.get("template_name", "")} - {""}
        return [("", "The usual wording"), *((name, name) for name in sorted(names))]

    def clean_recurrence(self) -> str:
        repeat, start = self.cleaned_data["recurrence"], self.cleaned_data.get("trigger_time")
        if start and repeat.until and repeat.until < start.date():
            raise forms.ValidationError(f"It cannot end before it starts, on {long_date(start)}.")
        # A rule that was left alone stays as it was written.
        return str(self.instance.recurrence if repeat == self.initial["recurrence"] else repeat.to_rule(start))

    def clean_recipients(self) -> list[str]:
        if len(self.cleaned_data["recipients"]) > MAX_RECIPIENTS:
            raise forms.ValidationError(f"Choose at most {MAX_RECIPIENTS} people.")
        return [str(user.id) for user in self.cleaned_data["recipients"]]

    def service_values(self, *, changed_only: bool) -> dict[str, Any]:
        values = form_values(self, changed_only=changed_only)
        if "timezone" in values:
            values["trigger_time"] = self.cleaned_data["trigger_time"]  # The time on the form is in the new zone.
        return ReminderInput.parse(as_json(values), partial=changed_only)


_LISTS = ("exclude", "lead_times", "channels", "recipients", "recipient_groups")


def as_json(values: dict[str, Any]) -> dict[str, Any]:
    texts = {name: str(values[name]) for name in ("trigger_time", "user_id", "escalate_to_id") if values.get(name)}
    return values | texts | ({"priority": PRIORITY_NAMES[values["priority"]]} if "priority" in values else {})
