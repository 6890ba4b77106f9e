"""The reminder form's own inputs: the start, the repeat picker, lead times and the days to leave out."""

from calendar import day_abbr, day_name, month_name
from datetime import date, datetime
from typing import Any

from django import forms

from core.admin.fields import AmountField, DurationField
from core.values.durations import in_units
from core.values.text import long_date
from reminders.recurrence.choices import CUSTOM, LAST, MONDAY_TO_FRIDAY, PLACES, UNITS, Repeat
from reminders.recurrence.rule import MAX_COUNT, MAX_GAP_YEARS, MAX_RULE_LENGTH, WEEKDAYS, Frequency
from reminders.recurrence.working import WORKING_WORDS
from reminders.scheduling.leads import MAX_LEADS, WORKING_DAYS
from reminders.scheduling.timetable import read_exclusion

LEAD_UNITS = {"m": "minute", "h": "hour", "d": "day", "w": "week", WORKING_DAYS: "working day"}
WORKING_NAMES = {word: f"{word.replace('_', ' ')} of the month" for word in WORKING_WORDS}
PLACE_NAMES = dict(zip(PLACES, ("first", "second", "third", "fourth", "last"), strict=True))


class LocalTimeField(forms.Field):
    """A wall-clock time that stays naive, since it belongs to the reminder's zone and not to the operator's."""

    widget = forms.DateTimeInput({"type": "datetime-local"}, "%Y-%m-%dT%H:%M:%S")

    def to_python(self, value: Any) -> datetime | None:
        try:
            return datetime.fromisoformat(value) if value else None
        except ValueError:
            raise forms.ValidationError("Enter a date and a time.") from None


class RepeatInput(forms.MultiWidget):
    """`repeat.js` shows only the parts that apply. The rule's text has the field's own name, and works alone too."""

    template_name = "reminders/widgets/repeat.html"

    class Media:
        js = ["reminders/repeat.js"]

    def __init__(self) -> None:
        def select(label: str, choices: Any) -> forms.Select:
            return forms.Select({"aria-label": label}, choices)

        def number(label: str) -> forms.TextInput:
            return forms.TextInput({"aria-label": label, "inputmode": "numeric"})

        named = zip(UNITS, ("Hourly", "Daily", "Weekly", "Monthly", "Yearly"), strict=True)
        working = [(word, name.capitalize()) for word, name in WORKING_NAMES.items()]
        days = [*((f"day {day}", f"day {day}") for day in range(1, 31)), (f"day {LAST}", "the last day")]
        places = [(f"place {place}", f"the {name}") for place, name in PLACE_NAMES.items()]
        weekdays = [*zip(WEEKDAYS, day_name, strict=True), (MONDAY_TO_FRIDAY, "weekday (Monday to Friday)")]
        self.parts: dict[str, forms.Widget] = {
            "unit": select("Repeats", [("", "Does not repeat"), *named, *working, (CUSTOM, "Custom rule (RRULE)")]),
            "interval": number("How many hours, days, weeks, months or years apart"),
            "weekdays": forms.CheckboxSelectMultiple(choices=list(zip(WEEKDAYS, day_abbr, strict=True))),
            "on": select("On which day", [("", "the same date"), ("A day of the week", places), ("A date", days)]),
            "weekday": select("Day of the week", weekdays),
            "month": select("Month", list(enumerate(month_name))[1:]),
            "end": select("Ends", [("", "never"), ("until", "on a date"), ("count", "after")]),
            "until": forms.DateInput({"type": "date", "aria-label": "Last day"}, "%Y-%m-%d"),
            "count": number("How many times"),
            "": forms.TextInput({"aria-label": "Rule", "placeholder": "FREQ=MONTHLY;BYDAY=-1FR"}),
        }
        super().__init__(dict(self.parts))

    def decompress(self, value: Repeat | None) -> list[Any]:
        repeat = value or Repeat()
        on = f"place {repeat.place}" if repeat.place else f"day {repeat.day}" if repeat.day else ""
        end = "until" if repeat.until else "count" if repeat.count else ""
        days = [list(repeat.weekdays), on, repeat.weekday or WEEKDAYS[0], repeat.month or 1]
        return [repeat.unit, repeat.interval, *days, end, repeat.until, repeat.count, repeat.to_rule()]

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        context = super().get_context(name, value, attrs)
        context["parts"] = dict(
            zip([key or "text" for key in self.parts], context["widget"]["subwidgets"], strict=True)
        )
        return context

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[Any]:
        unit, *rest = super().value_from_datadict(data, files, name)
        return [CUSTOM if unit is None and rest[-1] else unit, *rest]


class RepeatField(forms.Field):
    """Gives a `Repeat`. Parts that do not apply to the chosen unit are ignored, whatever they hold."""

    widget: Any = RepeatInput

    def to_python(self, value: Any) -> Repeat:
        if isinstance(value, Repeat):
            return value
        given = dict(zip(self.widget.parts, value, strict=True))
        unit = given["unit"]
        if unit == CUSTOM:
            text = _part(
                forms.CharField(max_length=MAX_RULE_LENGTH), given[""], "Enter a rule, or choose how it repeats."
            )
            return Repeat(CUSTOM, text=text)
        if not unit or unit in WORKING_WORDS:
            return Repeat(unit or "")
        if unit not in UNITS:
            raise forms.ValidationError("Choose how it repeats.")
        most = MAX_GAP_YEARS * Frequency.YEARLY // UNITS[unit]
        chosen: dict[str, Any] = {"interval": _count(given["interval"], most, f"Say how many {unit}s apart")}
        if unit == "week":
            chosen["weekdays"] = tuple(day for day in WEEKDAYS if day in given["weekdays"])
        elif unit in ("month", "year") and given["on"]:
            kind, number = self._choice(given, "on").split()
            chosen[kind] = int(number)
            if kind == "place":
                chosen["weekday"] = self._choice(given, "weekday")
            if unit == "year":
                chosen["month"] = int(self._choice(given, "month"))
        if given["end"] == "until":
            chosen["until"] = _part(forms.DateField(input_formats=["%Y-%m-%d"]), given["until"], "Choose its last day.")
        elif given["end"] == "count":
            chosen["count"] = _count(given["count"], MAX_COUNT, "Say how many times")
        return Repeat(unit, **chosen)

    def _choice(self, given: dict[str, Any], part: str) -> str:
        field = forms.ChoiceField(choices=self.widget.parts[part].choices)
        return str(_part(field, given[part], "Choose the day on which it repeats."))

    def has_changed(self, initial: Any, data: Any) -> bool:
        return super().has_changed(initial or Repeat(), data)

    def in_words(self, value: Any) -> str:
        try:
            repeat = self.to_python(value)
        except forms.ValidationError:
            return "an unfinished choice"
        if repeat.unit not in UNITS:
            return WORKING_NAMES.get(repeat.unit) or repeat.text or "does not repeat"
        names = dict(self.widget.parts["weekday"].choices)
        words = [
            f"every {in_units(repeat.interval, repeat.unit)}",
            *(names[day] for day in repeat.weekdays),
            repeat.day and ("the last day" if repeat.day == LAST else f"day {repeat.day}"),
            repeat.place and f"the {PLACE_NAMES[repeat.place]} {names[repeat.weekday]}",
            month_name[repeat.month],
            repeat.until and f"until {long_date(repeat.until)}",
            repeat.count and in_units(repeat.count, "time"),
        ]
        return ", ".join(str(word) for word in words if word)


def _part(field: forms.Field, value: Any, message: str) -> Any:
    try:
        return field.clean(value)
    except forms.ValidationError:
        raise forms.ValidationError(message) from None


def _count(value: Any, most: int, question: str) -> Any:
    return _part(forms.IntegerField(min_value=1, max_value=most), value, f"{question}: a number from 1 to {most:,}.")


class LeadTimesField(AmountField):
    """Gives lead times such as "24h". Hours never turn into days, which keep the time of day when the clocks change."""

    units, multiple = tuple(LEAD_UNITS.values()), True

    def join(self, count: int, unit: str) -> str:
        return f"{count}{next(short for short, name in LEAD_UNITS.items() if name == unit)}"

    def split(self, value: str) -> tuple[int, str]:
        return _split_lead(value)

    def validate(self, value: list[str]) -> None:
        if len(value) > MAX_LEADS:
            raise forms.ValidationError(f"Give at most {MAX_LEADS} times.")


def _split_lead(lead: str) -> tuple[int, str]:
    unit = lead.lstrip("0123456789")
    return int(lead.removesuffix(unit)), LEAD_UNITS[unit]


def lead_in_words(lead: str) -> str:
    return "at the time" if lead == "0m" else f"{in_units(*_split_lead(lead))} before"


class BoundedDurationField(DurationField):
    """From a minute to `max_days`, stored in units of `size` seconds."""

    def __init__(self, *, max_days: int, size: int = 1, **kwargs: Any) -> None:
        super().__init__(required=False, default_unit="minute", **kwargs)
        self.max_days, self.size = max_days, size

    def join(self, count: int, unit: str) -> int:
        return int(super().join(count, unit) // self.size)

    def split(self, value: int) -> tuple[int, str]:
        return super().split(value * self.size)

    def validate(self, value: int | None) -> None:
        if value is not None and not 0 < value * self.size <= super().join(self.max_days, "day"):
            raise forms.ValidationError(f"Choose from 1 minute to {self.max_days} days, or leave it empty.")


class DaysInput(forms.Widget):
    """A date picker for each day, and an empty one for the next. A stored time of day gets a picker with a time."""

    template_name = "reminders/widgets/days.html"

    def format_value(self, value: Any) -> Any:
        return [*(value or ()), ""]

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[str]:
        return [text for text in data.getlist(name) if text]


class DaysField(forms.Field):
    widget = DaysInput

    def to_python(self, value: Any) -> list[str]:
        try:
            return sorted({read_exclusion(text).isoformat() for text in value or ()})
        except ValueError:
            raise forms.ValidationError("Choose a date.") from None

    def has_changed(self, initial: Any, data: Any) -> bool:
        return super().has_changed(self.to_python(initial), data)

    def in_words(self, value: list[str]) -> str:
        try:
            return ", ".join(day_in_words(read_exclusion(text)) for text in value)
        except ValueError:
            return ", ".join(value)


def day_in_words(day: date) -> str:
    return f"{long_date(day)} at {day:%H:%M}" if isinstance(day, datetime) else long_date(day)
