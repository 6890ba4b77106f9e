"""Which days a rule's BY parts allow, whatever its INTERVAL. A day is its `date.toordinal()`."""

from bisect import bisect_left
from calendar import isleap, monthrange
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache

from reminders.recurrence.rule import Frequency, Rule

LAST_DAY = date(9997, 12, 31).toordinal()  # Leaves room to look into the next year without leaving `date`'s range.


@dataclass(slots=True)
class AllowedDays:
    rule: Rule
    months: tuple[int, ...]
    month_days: tuple[int, ...]
    weekdays: tuple[tuple[int, int], ...]
    _by_kind_of_year: dict[tuple[int, bool], tuple[int, ...]] = field(default_factory=dict)
    _recent: tuple[int, int, tuple[int, ...]] = (0, 0, ())

    def next(self, day: int, limit: int) -> int:
        """The first allowed day from `day` on, or some day past `limit`."""
        if not (self.months or self.month_days or self.weekdays or self.rule.year_days):
            return day
        while day <= limit:
            first, end, offsets = self._year_around(day)
            index = bisect_left(offsets, day - first)
            if index < len(offsets):
                return first + offsets[index]
            day = end
        return day

    def between(self, day: int, end: int) -> list[int]:
        found: list[int] = []
        while day < end:
            first, year_end, offsets = self._year_around(day)
            found += [first + n for n in offsets[bisect_left(offsets, day - first) : bisect_left(offsets, end - first)]]
            day = year_end
        return found

    def year_start(self, year: int) -> int:
        """1 January or, for a rule with week numbers, the first day of week 1: the week that holds 4 January."""
        if not self.rule.weeks:
            return date(year, 1, 1).toordinal()
        fourth = date(year, 1, 4)
        return fourth.toordinal() - (fourth.weekday() - self.rule.week_start) % 7

    def year_of(self, day: int) -> int:
        if self.rule.weeks:
            day += 3 - (day - 1 - self.rule.week_start) % 7  # A week belongs to the year of its middle day.
        return date.fromordinal(day).year

    def _year_around(self, day: int) -> tuple[int, int, tuple[int, ...]]:
        """The year's first day, the next year's, and the allowed days counted from the first."""
        recent = self._recent  # Read once, as threads share this object.
        if recent[0] <= day < recent[1]:
            return recent
        year = self.year_of(day)
        first, end = self.year_start(year), self.year_start(year + 1)
        # There are only 14 kinds of year, so a search through centuries works out few of them.
        kind = (date(year, 1, 1).weekday(), isleap(year))
        if kind not in self._by_kind_of_year:
            days = self._days_in_weeks(first, end) if self.rule.weeks else self._days_in_months(year, first, end)
            self._by_kind_of_year[kind] = tuple(day - first for day in days)
        self._recent = recent = (first, end, self._by_kind_of_year[kind])
        return recent

    def _days_in_weeks(self, first: int, end: int) -> list[int]:
        return [
            day
            for week in chosen(self.rule.weeks, (end - first) // 7)
            for day in range(first + 7 * week, first + 7 * week + 7)
            if self._is_on_weekday(day, first, end) and (not self.months or date.fromordinal(day).month in self.months)
        ]

    def _days_in_months(self, year: int, first: int, end: int) -> list[int]:
        numbered_in_year = self.rule.frequency is Frequency.YEARLY and not self.months
        days: list[int] = []
        for month in self.months or range(1, 13):
            month_first, length = date(year, month, 1).toordinal(), monthrange(year, month)[1]
            numbers = (min(self.month_days[0], length),) if self.rule.keeps_to_month_end else self.month_days
            span = (first, end) if numbered_in_year else (month_first, month_first + length)
            offsets = chosen(numbers, length) if numbers else range(length)
            days += [month_first + n for n in offsets if self._is_on_weekday(month_first + n, *span)]
        if self.rule.year_days:
            return sorted({first + n for n in chosen(self.rule.year_days, end - first)}.intersection(days))
        return days

    def _is_on_weekday(self, day: int, first: int, end: int) -> bool:
        weekday = (day - 1) % 7
        return (
            not self.weekdays
            or (0, weekday) in self.weekdays
            or ((day - first) // 7 + 1, weekday) in self.weekdays
            or ((day - end) // 7, weekday) in self.weekdays
        )


_shared = lru_cache(maxsize=2048)(AllowedDays)


def allowed_days(rule: Rule, start: date) -> AllowedDays:
    """The rule's days. What it leaves open is taken from the start, as RFC 5545 asks."""
    months, month_days, weekdays = rule.months, rule.month_days, rule.weekdays
    if not (month_days or weekdays or rule.year_days):
        if rule.weeks or rule.frequency is Frequency.WEEKLY:
            weekdays = ((0, start.weekday()),)
        elif rule.frequency >= Frequency.MONTHLY:
            month_days = (start.day,)
            if rule.frequency is Frequency.YEARLY and not months:
                months = (start.month,)
    return _shared(rule, months, month_days, weekdays)


@lru_cache(maxsize=1024)
def chosen(numbers: tuple[int, ...], length: int) -> tuple[int, ...]:
    """The rising indexes that these numbers pick among `length` things: 1 is the first and -1 the last."""
    return tuple(sorted({n - 1 if n > 0 else length + n for n in numbers if abs(n) <= length}))
