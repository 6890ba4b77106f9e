"""A rule on the wall clock: its days, and the times on each. A time is a count of seconds since midnight."""

from array import array
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from functools import lru_cache
from itertools import groupby

from reminders.recurrence.days import LAST_DAY, allowed_days, chosen
from reminders.recurrence.rule import DAY, MAX_GAP_YEARS, Frequency, Rule, RuleError


def wall_seconds(moment: datetime) -> int:
    """What the clock and calendar show, as one number."""
    return moment.toordinal() * DAY + moment.hour * 3600 + moment.minute * 60 + moment.second


class Pattern:
    """Finds days by leaping between those that INTERVAL allows and those that the BY parts allow, until they meet.

    Both leaps are arithmetic from any day, so nothing depends on how long ago the rule began.
    """

    __slots__ = ("allowed", "rule", "start", "wall_start")

    def __init__(self, rule: Rule, start: datetime) -> None:
        self.rule = rule
        self.start = start
        self.wall_start = wall_seconds(start)
        self.allowed = allowed_days(rule, start)
        if rule.weeks and rule.interval > 1:
            day = start.toordinal()
            if self.allowed.year_of(day) != start.year and self.allowed.next(day, day) != day:
                raise RuleError(
                    "BYWEEKNO with INTERVAL is ambiguous from this start, whose week belongs to another year. "
                    "Start on the first occurrence."
                )

    def days(self, day: int) -> Iterator[tuple[int, Sequence[int]]]:
        """Each day from `day` on that may fire, with its times. An hourly or minutely rule may have none on it."""
        rule = self.rule
        in_period = _times_in_period(rule, self.wall_start % min(rule.frequency, DAY))
        limit = _search_limit(day)
        while in_period and day <= limit:
            in_step = day if rule.interval == 1 else self._next_in_step(day)
            day = self.allowed.next(in_step, limit)
            if day != in_step or day > limit:
                continue
            if rule.positions and rule.frequency > DAY:
                first, end = self._period_around(day)
                for picked, times in self._picks(first, end, in_period):
                    if picked >= day:
                        yield picked, times
                        limit = _search_limit(end)
                day = end
            else:
                yield day, in_period if rule.frequency >= DAY else self.times_on(day, self.wall_start)
                day += 1
                limit = _search_limit(day)

    def times_on(self, day: int, wall_start: int) -> Sequence[int]:
        """The times of an hourly or minutely rule on a day, counting its steps from `wall_start`."""
        into_period = wall_start % self.rule.frequency
        first_period = (wall_start - into_period - day * DAY) % (self.rule.frequency * self.rule.interval)
        return _times_in_day(self.rule, first_period, into_period) if first_period < DAY else ()

    def max_per_period(self) -> int:
        """A number of occurrences that no single period exceeds."""
        rule, allowed = self.rule, self.allowed
        if rule.frequency <= DAY:
            days = 1
        elif rule.frequency is Frequency.WEEKLY or rule.weeks:
            days = len(allowed.weekdays) * (len(rule.weeks) or 1)
        else:
            a_month = len(allowed.month_days) or sum(1 if which else 5 for which, _ in allowed.weekdays)
            months = 1 if rule.frequency is Frequency.MONTHLY else len(allowed.months) or 12
            days = len(rule.year_days) or a_month * months
        most = days * len(_times_in_period(rule, self.wall_start % min(rule.frequency, DAY)))
        return min(most, len(rule.positions) or most)

    def _next_in_step(self, day: int) -> int:
        """The first day from `day` on in a period that INTERVAL does not skip."""
        rule = self.rule
        if rule.frequency < DAY:
            # Clock changes can carry elapsed steps into a neighbouring day.
            slack = DAY if rule.counts_elapsed_time else 0
            origin, since = self.wall_start - self.wall_start % rule.frequency, day * DAY - slack
            return max(day, (since + (origin - since) % (rule.frequency * rule.interval) - slack) // DAY)
        period = self._period_of(day)
        skipped = (self._period_of(self.start.toordinal()) - period) % rule.interval
        return self._first_day_of(period + skipped) if skipped else day

    def _period_of(self, day: int) -> int:
        match self.rule.frequency:
            case Frequency.WEEKLY:
                return (day - 1 - self.rule.week_start) // 7
            case Frequency.MONTHLY:
                on = date.fromordinal(day)
                return on.year * 12 + on.month - 1
            case Frequency.YEARLY:
                return self.allowed.year_of(day)
        return day

    def _first_day_of(self, period: int) -> int:
        match self.rule.frequency:
            case Frequency.WEEKLY:
                return period * 7 + 1 + self.rule.week_start
            case Frequency.MONTHLY:
                return date(min(period // 12, date.max.year), period % 12 + 1, 1).toordinal()
            case Frequency.YEARLY:
                return self.allowed.year_start(min(period, date.max.year))
        return period

    def _period_around(self, day: int) -> tuple[int, int]:
        period = self._period_of(day)
        return self._first_day_of(period), self._first_day_of(period + 1)

    def _picks(self, first: int, end: int, times: Sequence[int]) -> Iterator[tuple[int, Sequence[int]]]:
        """What BYSETPOS picks from a week, month or year, without listing every time of every day."""
        days, a_day = self.allowed.between(first, end), len(times)
        for nth_day, indexes in groupby(chosen(self.rule.positions, len(days) * a_day), lambda index: index // a_day):
            yield days[nth_day], [times[index % a_day] for index in indexes]


def _search_limit(day: int) -> int:
    return min(day + MAX_GAP_YEARS * 366, LAST_DAY)


def _times_in_period(rule: Rule, start: int) -> Sequence[int]:
    """The times within one minute, hour or day. `start` is the start's own place in it, and fills what is left open."""
    return _listed_times(rule, start) if rule.hours or rule.minutes or rule.seconds or rule.positions else (start,)


@lru_cache(maxsize=2048)
def _listed_times(rule: Rule, start: int) -> Sequence[int]:
    hours = (rule.hours or (start // 3600,)) if rule.frequency >= DAY else (0,)
    minutes = (rule.minutes or (start // 60 % 60,)) if rule.frequency >= Frequency.HOURLY else (0,)
    seconds = rule.seconds or (start % 60,)
    times = [hour * 3600 + minute * 60 + second for hour in hours for minute in minutes for second in seconds]
    if rule.positions and rule.frequency <= DAY:
        times = [times[index] for index in chosen(rule.positions, len(times))]
    return array("i", times)


@lru_cache(maxsize=2048)
def _times_in_day(rule: Rule, first_period: int, start: int) -> Sequence[int]:
    periods: Sequence[int] = range(first_period, DAY, rule.frequency * rule.interval)
    if rule.hours:
        periods = [period for period in periods if period // 3600 in rule.hours]
    if rule.minutes and rule.frequency is Frequency.MINUTELY:
        periods = [period for period in periods if period // 60 % 60 in rule.minutes]
    in_period = _times_in_period(rule, start)
    return array("i", [period + time for period in periods for time in in_period])
