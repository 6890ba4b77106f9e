"""The form fields for a term's start, end and length."""

import re
from collections.abc import Sequence
from datetime import date, datetime
from typing import Any

from django import forms
from rest_framework.exceptions import ValidationError

from core.admin.fields import DurationField
from core.admin.forms import DateInput, TimeInput, checked
from core.api.fields import MomentOrDay
from core.values.localtime import YEARS
from core.values.periods import Period, parse_period

YEAR = re.compile(r"[0-9]{4,6}(?=-)")


class LengthField(DurationField):
    """Seconds, or a period where the unit is months or years."""

    units: Sequence[str] = (*DurationField.units, "month", "year")

    def join(self, count: int, unit: str) -> Any:
        if count and unit in ("month", "year"):
            return str(checked(parse_period, str(Period(**{f"{unit}s": count}))))
        return super().join(count, unit) if count else 0

    def split(self, value: Any) -> tuple[int, str]:
        if not isinstance(value, str):
            return super().split(value)
        period = parse_period(value)
        if len(period.parts) == 1:
            return period.parts[0]
        if period.weeks or period.days:
            return round(period.rough_days), "day"
        return period.years * 12 + period.months, "month"


class LengthsField(LengthField):
    multiple = True


class DayOrTimeInput(forms.MultiWidget):
    """Pickers for a day and an optional time, which together give one ISO 8601 text."""

    def __init__(self) -> None:
        super().__init__({"": DateInput({"aria-label": "Day"}), "time": TimeInput({"aria-label": "Time, if any"})})

    def decompress(self, value: str | None) -> list[str]:
        day, _, time = (value or "").replace("T", " ").partition(" ")
        return [day, time]

    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        day, time = ((part or "").strip() for part in super().value_from_datadict(data, files, name))
        return f"{day} {time}" if time and ":" not in day else day  # The first input also takes a whole time.


class DayOrTime(forms.Field):
    """A date, or a local time that stays naive until the service knows the lease's zone."""

    widget = DayOrTimeInput

    def to_python(self, value: str | None) -> date | None:
        text = (value or "").strip()
        if (year := YEAR.match(text)) and int(year[0]) not in YEARS:
            raise forms.ValidationError(
                f"The year must be from {YEARS[0]} to {YEARS[-1]}. For a lease that never ends, leave its end empty."
            )
        try:
            return MomentOrDay().run_validation(text) if text else None
        except ValidationError:
            raise forms.ValidationError("Write a day as 2030-01-31. A time needs a day too.") from None

    def has_changed(self, initial: Any, data: Any) -> bool:
        return (self.prepare_value(initial) or "") != (data or "").strip()

    def prepare_value(self, value: date | str | None) -> str | None:
        if value is None or isinstance(value, str):
            return value
        return f"{value:%Y-%m-%d %H:%M:%S}".removesuffix(":00") if isinstance(value, datetime) else value.isoformat()
