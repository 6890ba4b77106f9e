"""The form field for a lease's break dates."""

from datetime import date
from typing import Any

from django import forms

from core.admin.fields import PeriodField
from core.admin.fields.rows import RowsInput
from core.values.periods import parse_period
from core.values.text import long_date

Row = tuple[str, str, str]  # A day, and the number and unit of its notice period.
EMPTY = ("", "", "month")


class BreaksInput(RowsInput):
    template_name = "widgets/dated_periods.html"
    suffixes = ("", "_count", "_unit")

    def rows(self, value: list[Row] | None) -> list[Row]:
        return value or [EMPTY]

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        context = super().get_context(name, value, attrs)
        context["widget"]["units"] = PeriodField.units
        return context

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[Row]:
        return [(day, count.strip(), unit) for day, count, unit in self.posted_rows(data, name) if day or count.strip()]


class BreaksField(forms.Field):
    widget = BreaksInput

    def to_python(self, value: list[Row] | None) -> list[dict[str, str]]:
        breaks = []
        for day, count, unit in value or ():
            try:
                read = date.fromisoformat(day)
            except ValueError:
                raise forms.ValidationError("Each break needs a day.") from None
            period = PeriodField().to_python(count and (count if count[-1].isalpha() else f"{count} {unit}"))
            breaks.append({"date": read.isoformat(), "notice_period": period})
        return breaks

    def prepare_value(self, value: Any) -> list[Row]:
        return [_row(each) if isinstance(each, dict) else each for each in value or ()]

    def has_changed(self, initial: Any, data: Any) -> bool:
        return super().has_changed(initial or [], data)

    def in_words(self, rows: list[Row]) -> str:
        try:
            return ", ".join(long_date(date.fromisoformat(day)) for day, *_ in rows)
        except ValueError:
            return "an incomplete break"


def _row(stored: dict[str, str]) -> Row:
    if not stored["notice_period"]:
        return stored["date"], *EMPTY[1:]
    period = parse_period(stored["notice_period"])
    count, unit = period.parts[0]
    return stored["date"], str(count) if len(period.parts) == 1 else period.in_words, unit
