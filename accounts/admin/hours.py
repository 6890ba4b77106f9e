"""The parts of the organisation's page that set its sending hours and working days."""

from calendar import day_name
from datetime import date, time, timedelta
from itertools import groupby
from typing import Any

from django import forms
from django.utils import timezone

from accounts.addresses.countries import country_names
from accounts.hours.settings import MAX_CLOSING_DAYS, WINDOW_CHANNELS
from accounts.models import Organisation
from accounts.preferences.choices import WEEKDAYS
from core.admin.fields.rows import RowsInput
from core.values.text import long_date
from core.values.working_days import countries_with_holidays, public_holidays, regions_of

WINDOW = "window_"
HOLIDAYS_SHOWN = 3
EMPTY_ROWS = 2
FIELDSETS: list[Any] = [
    (
        "Sending hours",
        {
            "description": "Reminders and lease notices go only between these times, in each person's own time zone. "
            "One that cannot wait for the morning goes the evening before. Leave both empty for any time.",
            "fields": [WINDOW + channel for channel in WINDOW_CHANNELS],
        },
    ),
    (
        "Working days",
        {
            "description": "For the reminders and notice policies that you set to keep to working days.",
            "fields": ["working_week", "holidays", "closing_days"],
        },
    ),
]


class RangesInput(RowsInput):
    """Rows of a first and a last value, in the browser's own pickers."""

    template_name = "accounts/widgets/ranges.html"
    suffixes = ("", "_to")

    def __init__(self, input_type: str, *, empty_rows: int = 0) -> None:
        super().__init__({"type": input_type})
        self.empty_rows = empty_rows

    def rows(self, value: Any) -> list[tuple[str, str]]:
        return [*(value or ()), *[("", "")] * self.empty_rows] or [("", "")]

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[tuple[str, ...]]:
        return [row for row in self.posted_rows(data, name) if any(row)]


class RangesField(forms.Field):
    """Its rows are compared as they were typed. A subclass reads them in `clean`."""

    def has_changed(self, initial: Any, data: Any) -> bool:
        return [*map(tuple, initial or ())] != [*map(tuple, data or ())]

    def in_words(self, value: Any) -> str:
        return ", ".join(" to ".join(filter(None, row)) for row in value or ())


class WindowField(RangesField):
    def __init__(self, label: str) -> None:
        super().__init__(label=label, required=False, widget=RangesInput("time"))

    def clean(self, value: Any) -> dict[str, str] | None:
        if not value:
            return None
        try:
            start, end = (f"{time.fromisoformat(text):%H:%M}" for text in value[0])
        except ValueError:
            raise forms.ValidationError("Give both times, or leave both empty.") from None
        if start == end:
            raise forms.ValidationError("For any time of day, leave both empty.")
        return {"start": start, "end": end}


class ClosingDaysField(RangesField):
    def clean(self, value: Any) -> list[str]:
        days: set[date] = set()
        for row in value or ():
            try:
                first, last = date.fromisoformat(row[0] or row[1]), date.fromisoformat(row[1] or row[0])
            except ValueError:
                raise forms.ValidationError("Choose a date.") from None
            if last < first:
                raise forms.ValidationError(f"The closing from {long_date(first)} ends before it begins.")
            if (last - first).days >= MAX_CLOSING_DAYS:
                raise forms.ValidationError(f"The closing from {long_date(first)} is over {MAX_CLOSING_DAYS} days.")
            days.update(first + timedelta(number) for number in range((last - first).days + 1))
        return sorted(map(date.isoformat, days))


def _as_ranges(days: list[str]) -> list[tuple[str, str]]:
    runs = groupby(enumerate(days), lambda each: date.fromisoformat(each[1]).toordinal() - each[0])
    return [(run[0], run[-1] if len(run) > 1 else "") for _, group in runs for run in [[day for _, day in group]]]


_WindowFields: Any = type(
    "WindowFields", (forms.ModelForm,), {WINDOW + each: WindowField(each.label) for each in WINDOW_CHANNELS}
)


class HoursForm(_WindowFields):  # type: ignore[misc]
    working_week = forms.MultipleChoiceField(
        choices=list(zip(WEEKDAYS, day_name, strict=True)),
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Tick at least one day."},
    )
    holidays = forms.ChoiceField(label="Public holidays", required=False)
    closing_days = ClosingDaysField(
        required=False,
        widget=RangesInput("date", empty_rows=EMPTY_ROWS),
        help_text="Your own days off. For a single day, leave the second date empty. Save to get more rows.",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        stored = self.instance
        self.initial["closing_days"] = _as_ranges(stored.closing_days)
        for channel, window in stored.send_windows.items():
            self.initial[WINDOW + channel] = [(window["start"], window["end"])]
        self.fields["holidays"].choices = _regions(stored)
        self.fields["holidays"].help_text = _next_holidays(stored.holidays)


def _regions(stored: Organisation) -> list[Any]:
    """Every country, and the regions of the chosen ones. Listing all regions would load every country's rules."""
    names = country_names()
    own = [code for code in dict.fromkeys([stored.holidays[:2], stored.country]) if regions_of(code)]
    groups = [
        (name, [(key, f"{name}: {region}" if region else f"{name}: national only") for key, region in regions.items()])
        for code in own
        for name, regions in [(names.get(code, code), regions_of(code))]
    ]
    others = [(code, name) for code, name in names.items() if code in countries_with_holidays() and code not in own]
    return [("", "No public holidays"), *groups, ("Other countries" if own else "Countries", others)]


def _next_holidays(region: str) -> str:
    if not region:
        return "Save a country, and its regions are listed too."
    today = timezone.localdate()
    days = sorted((public_holidays(region, today.year) | public_holidays(region, today.year + 1)).items())
    coming = [f"{name} ({long_date(day)})" for day, name in days if day >= today]
    return f"Next: {', '.join(coming[:HOLIDAYS_SHOWN])}."


def with_windows(values: dict[str, Any]) -> dict[str, Any]:
    """A form's values, with its fields for each channel gathered as the service takes them."""
    windows = {name.removeprefix(WINDOW): value for name, value in values.items() if name.startswith(WINDOW)}
    others = {name: value for name, value in values.items() if not name.startswith(WINDOW)}
    return others | ({"send_windows": windows} if windows else {})
