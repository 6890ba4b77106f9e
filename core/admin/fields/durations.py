"""Lengths of time, entered as a number and a unit."""

import re
from collections.abc import Sequence
from typing import Any

from django import forms

from core.admin.fields.rows import RowsInput
from core.values.durations import DAY, in_units

SECONDS_IN = {"second": 1, "minute": 60, "hour": 3600, "day": DAY, "week": 7 * DAY}
AMOUNT = re.compile(r"(\d{1,10}) *+([a-z ]+)", re.ASCII)


class AmountInput(RowsInput):
    """Rows of a number and a unit, which together give a text such as "30 days, 1 hour"."""

    template_name = "widgets/amount.html"
    suffixes = ("", "_unit")

    def __init__(self, units: Sequence[str], default_unit: str, *, multiple: bool) -> None:
        super().__init__()
        self.units, self.default_unit, self.multiple = units, default_unit, multiple

    def rows(self, value: str | None) -> list[tuple[str, str]]:
        rows, known = [], sorted((*self.units, *SECONDS_IN), key=len, reverse=True)  # "working day" before "day".
        for part in filter(None, map(str.strip, (value or "").split(","))):
            unit = next((unit for unit in known if part.removesuffix("s").endswith(f" {unit}")), "")
            rows.append((part.rpartition(f" {unit}")[0], unit) if unit else (part, self.default_unit))
        return rows or [("", self.default_unit)]

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        context = super().get_context(name, value, attrs)
        # A stored value can be in a unit that is not offered, and must survive the form.
        units = dict.fromkeys([*(unit for _, unit in self.rows(value) if unit not in self.units), *self.units])
        context["widget"] |= {"units": list(units), "multiple": self.multiple}
        return context

    def value_from_datadict(self, data: Any, files: Any, name: str) -> str:
        rows = ((count.strip(), unit) for count, unit in self.posted_rows(data, name))
        # The first input also takes a whole text, unit included. A comma within a number must not start a new entry.
        texts = (count if count[-1].isalpha() else f"{count.replace(',', '.')} {unit}" for count, unit in rows if count)
        return ", ".join(texts)


class AmountField(forms.Field):
    """A number and a unit. A subclass names its `units`, in the singular, and converts with `join` and `split`."""

    units: Sequence[str]
    default_unit = "day"
    multiple = False  # Whether the value is a list, with a row for each entry.

    def __init__(self, *, units: Sequence[str] = (), default_unit: str = "", **kwargs: Any) -> None:
        self.units = units or self.units
        unit = default_unit or (self.default_unit if self.default_unit in self.units else self.units[0])
        super().__init__(**{"widget": AmountInput(self.units, unit, multiple=self.multiple), **kwargs})

    def join(self, count: int, unit: str) -> Any:
        """The value that is stored for this many of a unit."""
        raise NotImplementedError

    def split(self, value: Any) -> tuple[int, str]:
        """The number and unit that show a stored value."""
        raise NotImplementedError

    def accepted_units(self) -> Sequence[str]:
        return self.units

    def to_python(self, value: str | None) -> Any:
        values = [self._read(part.strip().lower()) for part in (value or "").split(",") if part.strip()]
        if self.multiple:
            return values
        if len(values) > 1:
            raise self._unreadable()
        return values[0] if values else None

    def prepare_value(self, value: Any) -> Any:
        if value is None or (isinstance(value, str) and not value[:1].isalpha()):  # As typed. A stored one is "P1M".
            return value
        return ", ".join(in_units(*self.split(each)) for each in (value if self.multiple else [value]))

    def has_changed(self, initial: Any, data: Any) -> bool:
        try:
            return not self.disabled and self.to_python(self.prepare_value(initial)) != self.to_python(data)
        except forms.ValidationError:
            return True

    def bound_data(self, data: Any, initial: Any) -> Any:
        # The space marks it as typed, whatever it begins with.
        return initial if self.disabled else f" {data or ''}"

    def in_words(self, text: str) -> str:
        return self.prepare_value(self.to_python(text)) or ""

    def _read(self, text: str) -> Any:
        if match := AMOUNT.fullmatch(text):
            word = match[2].removesuffix("s") or "s"
            if unit := next((unit for unit in self.accepted_units() if unit.startswith(word)), None):
                return self.join(int(match[1]), unit)
        raise self._unreadable()

    def _unreadable(self) -> forms.ValidationError:
        return forms.ValidationError("Enter a whole number that is not negative, and choose its unit.", "invalid")


class DurationField(AmountField):
    """A number of seconds."""

    units: Sequence[str] = ("minute", "hour", "day", "week")

    def accepted_units(self) -> Sequence[str]:
        return list(dict.fromkeys([*SECONDS_IN, *self.units]))

    def join(self, count: int, unit: str) -> Any:
        return count * SECONDS_IN[unit]

    def split(self, value: Any) -> tuple[int, str]:
        if not value:
            return 0, self.widget.default_unit
        # People say 14 days more often than 2 weeks, so weeks are only for typing.
        unit = next(unit for unit in ("day", "hour", "minute", "second") if value % SECONDS_IN[unit] == 0)
        return value // SECONDS_IN[unit], unit
