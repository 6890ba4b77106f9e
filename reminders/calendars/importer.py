"""The importer of calendars' events: its settings, and how a batch of them is written."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django import forms

from accounts.channels import Channel
from accounts.integrations.imports.importer import CountrySettingsForm
from accounts.integrations.imports.people import Person
from core import records
from core.actors import Actor
from core.errors import Invalid, Problem
from core.transfer.imports import Item, Options, Outcome, OwnFormat, Result
from core.transfer.tables import Field
from core.values.localtime import to_local, zone
from reminders.integrations.imports.importer import ReminderImporter, Written
from reminders.integrations.imports.values import read_channels, read_lead_times
from reminders.models import Status
from reminders.scheduling.leads import clean_leads
from reminders.services.controls import resume_reminder
from reminders.services.reminders import create_reminders

# As `import_digest`. Unlike one cancelled by hand, it resumes if its event returns.
CANCELLED_BY_CALENDAR = "cancelled"
CHANGED_BY_UPDATE = "changed"  # As `import_digest`: it matches no edition, so the next whole one is written.
COMPARED = ("title", "description", "location", "trigger_time", "timezone", "recurrence", "lead_times")
ADDRESS = ("name", "email", "phone")
ATTENDEES_HELP = "Each person who is invited and has not declined gets a reminder of their own."
CONFIRM_HELP = "People are asked whether they will come, if they are reminded before the event starts."
LEAD_TIMES_HELP = "For events that have no alarm. Leave it empty to remind at the start."

_OPENING = re.compile(rb"[\xef\xbb\xbf\xff\xfe\s]*BEGIN:VCALENDAR", re.IGNORECASE)


class CalendarSettingsForm(CountrySettingsForm):
    user = forms.EmailField(
        label="Remind this email address",
        required=False,
        help_text="If attendees are reminded, only of the events that have none.",
    )
    attendees = forms.BooleanField(label="Remind the attendees", required=False, help_text=ATTENDEES_HELP)
    lead_times = forms.CharField(
        label="Remind before", required=False, help_text=f"Such as: 1 day, 2 hours. {LEAD_TIMES_HELP}"
    )
    channels = forms.ChoiceField(
        label="Send by", required=False, choices=[("", "Each person's own choice"), *Channel.choices]
    )
    ask_to_confirm = forms.BooleanField(required=False, help_text=CONFIRM_HELP)
    field_order = ["user", "attendees", "lead_times", "channels", "ask_to_confirm"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["timezone"].help_text = "For times that name none, if the calendar has none of its own."
        self.fields["lead_times"].validators.append(_check_lead_times)


def _check_lead_times(text: str) -> None:
    try:
        clean_leads(read_lead_times(text))
    except Invalid as problem:
        raise forms.ValidationError(problem.message) from None


@dataclass
class CalendarImporter(ReminderImporter, OwnFormat):
    name = "events"
    title = "A calendar's events (.ics)"
    clues = ()  # type: ignore[assignment]
    settings_form = CalendarSettingsForm  # type: ignore[assignment]
    labels = {"trigger_time": "When", "recurrence": "Repeats", "exclude": "Except on"}
    fields = tuple(map(Field, COMPARED))  # type: ignore[assignment]

    def __post_init__(self) -> None:
        super().__post_init__()
        self.lead_times = clean_leads(read_lead_times(self.settings.get("lead_times")))
        self.channels = read_channels(self.settings.get("channels"))

    @classmethod
    def recognises(cls, data: bytes) -> bool:
        return bool(_OPENING.match(data[:200].replace(b"\0", b"")))

    @classmethod
    def proposals(cls, uploader: Any, remembered: Mapping[str, Any]) -> dict[str, Any]:
        """The file is most likely from the calendar of whoever brings it."""
        return {"timezone": uploader.timezone} if uploader.timezone and not remembered else {}

    @classmethod
    def survey(cls, data: bytes, options: Options) -> dict[str, Any]:
        from reminders.calendars import importing  # icalendar is loaded only by those who use it.

        return importing.survey_file(data, options)

    @classmethod
    def run(
        cls,
        data: bytes,
        options: Options,
        actor: Actor,
        progress: Callable[[int, int], None] | None,
        write_changes: Callable[[bytes], object] | None,
    ) -> Result:
        from reminders.calendars import importing

        return importing.import_file(data, options, actor, progress, write_changes)

    def describe(self, record: Any) -> dict[str, Any]:
        return super().describe(record) | {
            "trigger_time": to_local(record.trigger_time, zone(record.timezone)),
            "exclude": ", ".join(record.exclude).replace("T", " "),
        }

    def apply(self, items: Sequence[Item]) -> list[Outcome | Problem]:
        outcomes = super().apply(items)
        for index, item in enumerate(items):
            stored = item.stored
            was_cancelled = stored and (stored.status, stored.import_digest) == (
                Status.CANCELLED,
                CANCELLED_BY_CALENDAR,
            )
            if was_cancelled and not isinstance(outcomes[index], Problem):
                resumed = records.attempt_each([stored.id], lambda key: resume_reminder(key, actor=self.actor))[0]
                if isinstance(resumed, Problem):
                    outcomes[index] = resumed
                else:
                    self._silent -= 1
        return outcomes

    def _person(self, item: Item) -> Person | None:
        if "name" not in item.values:
            return super()._person(item)
        if not (item.values["email"] or item.values["phone"]):
            raise Invalid(f"The attendee {item.values['name']} has no email address or phone number.")
        return None if item.stored else super()._person(item)  # The attendee is part of the reminder's id.

    def _create(self, items: Sequence[Item]) -> tuple[dict[int, Written | Problem], bool]:
        """A subscription names its user by id."""
        user_id = self.settings.get("user_id")
        own = [item for item in items if user_id and "name" not in item.values]
        others = [item for item in items if not user_id or "name" in item.values]
        written, tidy = super()._create(others) if others else ({}, True)
        values = [self._values(item) | {"user_id": UUID(user_id), "external_id": item.external_id} for item in own]
        created = create_reminders(values, actor=self.actor, id_space=self.id_space) if own else []
        results = records.attempt_each(created, lambda reminder: (Outcome.CREATED, reminder))
        return written | {item.number: result for item, result in zip(own, results, strict=True)}, tidy

    def _values(self, item: Item) -> dict[str, Any]:
        return {name: value for name, value in item.values.items() if name not in ADDRESS}
