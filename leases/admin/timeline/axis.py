"""The stretch of time that a timeline shows, and its columns. Nothing here touches the database."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

from django.utils.dateformat import format as format_date

from core.values.localtime import day_start
from core.values.periods import Period
from core.values.text import long_date

HOUR = timedelta(hours=1)


class Span(NamedTuple):
    label: str
    length: Period
    column: Period | None  # None stands for an hour.
    headings: tuple[str, str]  # The date formats of a column's two lines.
    suits: timedelta  # The longest leases that it is the first choice for.

    def column_start(self, day: date) -> date:
        months = self.column.months if self.column else 0
        return date(day.year, day.month - (day.month - 1) % months, 1) if months else day


SPANS = {
    "day": Span("Day", Period(days=1), None, ("", "H"), 4 * HOUR),
    "week": Span("Week", Period(days=7), Period(days=1), ("D", "j M"), timedelta(4)),
    "month": Span("Month", Period(months=1), Period(days=1), ("D", "j"), timedelta(21)),
    "year": Span("Year", Period(months=12), Period(months=1), ("Y", "M"), timedelta(800)),
    "decade": Span("10 years", Period(months=120), Period(months=12), ("", "Y"), timedelta.max),
}


class Column(NamedTuple):
    start: datetime
    end: datetime
    x: float
    width: float
    middle: float
    above: str
    label: str
    is_weekend: bool


@dataclass(frozen=True)
class Axis:
    span: Span
    first_day: date
    zone: ZoneInfo

    @cached_property
    def start(self) -> datetime:
        return day_start(self.first_day, self.zone)

    @cached_property
    def end(self) -> datetime:
        return day_start(self.span.length.after(self.first_day), self.zone)

    @property
    def title(self) -> str:
        first, last = self.first_day, self.span.length.after(self.first_day) - timedelta(1)
        return long_date(first, weekday=True) if first == last else f"{long_date(first)} to {long_date(last)}"

    def place(self, start: datetime, end: datetime) -> tuple[float, float]:
        """The left edge and the width of a period, in percent of the axis, cut to what it shows."""
        left, right = ((each - self.start) / (self.end - self.start) * 100 for each in (start, end))
        left, right = max(left, 0), min(right, 100)
        return round(left, 3), round(right - left, 3)

    @cached_property
    def columns(self) -> list[Column]:
        edges, step = [self.start], self.span.column
        while edges[-1] < self.end:
            edges.append(day_start(step.after(self.first_day, len(edges)), self.zone) if step else edges[-1] + HOUR)
        columns = []
        for start, end in pairwise(edges):
            (x, width), local = self.place(start, end), start.astimezone(self.zone)
            above, label = (format_date(local, pattern) for pattern in self.span.headings)
            is_weekend = bool(step and step.days) and local.weekday() >= 5
            columns.append(Column(start, end, x, width, round(x + width / 2, 3), above, label, is_weekend))
        return columns
