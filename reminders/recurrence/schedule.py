"""A rule with its start, zone and exclusions: the questions that the rest of the program asks."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta
from itertools import islice
from operator import itemgetter
from zoneinfo import ZoneInfo

from core.values.localtime import day_start, to_utc
from reminders.recurrence import descriptions
from reminders.recurrence.pattern import Pattern, wall_seconds
from reminders.recurrence.rule import DAY, Rule, RuleError, parse
from reminders.recurrence.timeline import LAST_INSTANT, runs, to_datetime, to_instant

# Part of a run: its base, its offsets, and the indexes at which the part begins and ends.
Stretch = tuple[int, Sequence[int], int, int]

YEARS = range(1900, 9997)
MAX_MISSED_DAYS = 4_000  # Days with an occurrence that `missed` counts: over ten years of a daily rule.


class Schedule:
    """When a reminder fires. `start` and `exclude` are local; every other time, in or out, is aware.

    An empty rule is a one-off. A fraction of a second in `start` is kept on every occurrence, so none is early.
    """

    __slots__ = ("_end", "_excluded", "_first", "_pattern", "_steady", "rule", "start", "zone")

    def __init__(self, rule: str, start: datetime, zone: ZoneInfo, exclude: Iterable[datetime | date] = ()) -> None:
        if start.year not in YEARS:
            raise RuleError(f"The start must be in the years {YEARS[0]} to {YEARS[-1]}.")
        self.rule = ""
        self.start = start
        self.zone = zone
        self._first = self._end = _instant_of(start, zone)
        self._excluded = _excluded_spans(exclude, zone) if exclude else []
        self._pattern: Pattern | None = None
        self._steady: range | None = range(1)  # Seconds from the start, where no calendar is involved.
        if rule.strip():
            self._follow(parse(rule))

    def first(self) -> datetime | None:
        return self._next_from(self._first)

    def after(self, instant: datetime) -> datetime | None:
        """The first occurrence strictly later than `instant`."""
        return self._next_from(self._floor(instant) + 1)

    def occurrences(self, count: int, after: datetime | None = None) -> list[datetime]:
        """Up to `count` occurrences, from the start or strictly later than `after`."""
        stretches = self._stretches(self._first if after is None else self._floor(after) + 1, self._end)
        instants = (base + times[index] for base, times, low, high in stretches for index in range(low, high))
        return [to_datetime(instant, self.start.microsecond) for instant in islice(instants, count)]

    def missed(self, since: datetime, until: datetime) -> tuple[int, datetime | None]:
        """How many occurrences are later than `since` and not later than `until`, and the last of them.

        Counting stops after `MAX_MISSED_DAYS` days with an occurrence. The last one is always exact.
        """
        end = self._floor(until)
        count = last = 0
        for seen, (base, times, low, high) in enumerate(self._stretches(self._floor(since) + 1, end), 1):
            count += high - low
            last = base + times[high - 1]
            if seen == MAX_MISSED_DAYS and self._pattern and not self._pattern.rule.count and not self._steady:
                last += bisect_left(range(last + 1, end + 1), True, key=lambda at: not any(self._stretches(at, end)))
                break
        return count, to_datetime(last, self.start.microsecond) if count else None

    def describe(self) -> str:
        return (
            descriptions.describe(self._pattern, self.zone) if self._pattern else descriptions.describe_once(self.start)
        )

    def warnings(self) -> list[str]:
        """What is valid here but may not be what was meant."""
        return descriptions.warnings(self._pattern) if self._pattern else []

    def _follow(self, rule: Rule) -> None:
        self.rule = rule.text
        self._pattern = Pattern(rule, self.start)
        self._end = min(_instant_of(rule.until, self.zone), LAST_INSTANT) if rule.until else LAST_INSTANT
        self._steady = None
        if rule.frequency < DAY and not rule.has_by_parts:
            self._steady = range(0, LAST_INSTANT, rule.frequency * rule.interval)[: rule.count]
        first = self._first
        if rule.has_by_parts and (rule.until or not _always_fires(rule)):
            stretch = next(self._unending(first, LAST_INSTANT), None)
            if stretch is None:
                raise RuleError(descriptions.never_fires(rule))
            first = stretch[0] + stretch[1][stretch[2]]
        if first > self._end:
            raise RuleError("The rule never fires: UNTIL is before its first occurrence.")

    def _floor(self, moment: datetime) -> int:
        return to_instant(moment, self.start.microsecond)

    def _next_from(self, since: int) -> datetime | None:
        for base, times, low, _ in self._stretches(since, self._end):
            return to_datetime(base + times[low], self.start.microsecond)
        return None

    def _stretches(self, since: int, until: int) -> Iterator[Stretch]:
        """The occurrences from `since` to `until`, both included. No stretch is empty."""
        since, until = max(since, self._first), min(until, self._end)
        stretches = self._unending(since, until)
        if self._pattern and self._pattern.rule.count and not self._steady:
            stretches = self._within_count(stretches, self._pattern, self._pattern.rule.count)
        return self._without_excluded(stretches) if self._excluded else stretches

    def _unending(self, since: int, until: int) -> Iterator[Stretch]:
        """The occurrences from `since` to `until`, before COUNT and the exclusions are applied."""
        if since > until:
            return
        if self._steady:
            low, high = -((self._first - since) // self._steady.step), (until - self._first) // self._steady.step + 1
            if low < (high := min(high, len(self._steady))):
                yield self._first, self._steady, low, high
        elif self._pattern:
            for base, times in runs(self._pattern, self.zone, self._first, since):
                low, high = bisect_left(times, since - base), bisect_right(times, until - base)
                if low < high:
                    yield base, times, low, high
                if high < len(times):
                    return

    def _within_count(self, stretches: Iterator[Stretch], pattern: Pattern, count: int) -> Iterator[Stretch]:
        # Even if every period were full, COUNT would last until `safe`, so earlier occurrences need no counting.
        # The margins cover a start late in its period, and clock changes.
        periods = count // (pattern.max_per_period() or 1) - 2
        safe = self._first + periods * pattern.rule.interval * pattern.rule.frequency - 2 * DAY
        left = None
        for base, times, low, high in stretches:
            if base + times[high - 1] < safe:
                yield base, times, low, high
                continue
            if left is None:
                left = count
                for _, _, used_from, used_to in self._unending(self._first, base + times[low] - 1):
                    if (left := left - (used_to - used_from)) <= 0:
                        return
            yield base, times, low, min(high, low + left)
            if (left := left - (high - low)) <= 0:
                return

    def _without_excluded(self, stretches: Iterator[Stretch]) -> Iterator[Stretch]:
        for base, times, low, high in stretches:
            while low < high:
                ahead = bisect_right(self._excluded, base + times[low], key=itemgetter(1))
                if ahead == len(self._excluded):
                    yield base, times, low, high
                    break
                begins, ends = self._excluded[ahead]
                if low < (cut := bisect_left(times, begins - base, low, high)):
                    yield base, times, low, cut
                low = bisect_left(times, ends - base, cut, high)


def _always_fires(rule: Rule) -> bool:
    """Whether the rule is of a common kind that needs no search to know that it fires."""
    if rule.positions or rule.months or rule.weeks or rule.year_days or rule.month_days:
        return False
    in_every_period = all(abs(which) <= 4 for which, _ in rule.weekdays)
    return in_every_period and (rule.frequency > DAY or rule.interval == 1)


def _instant_of(moment: datetime, zone: ZoneInfo) -> int:
    """The instant of a UTC or local time, to the second. `fold` picks the second pass of a repeated hour."""
    if moment.tzinfo or moment.year not in YEARS:  # At the calendar's ends, applying an offset could overflow.
        return wall_seconds(moment)
    instant = to_instant(to_utc(moment, zone))
    return max(instant, to_instant(moment.replace(tzinfo=zone))) if moment.fold else instant


def _excluded_spans(exclude: Iterable[datetime | date], zone: ZoneInfo) -> list[tuple[int, int]]:
    """Rising, separate spans of instants, each without its end."""
    spans = []
    for item in exclude:
        if isinstance(item, datetime):
            instant = _instant_of(item, zone)
            spans.append((instant, instant + 1))
        elif item.year in YEARS:
            spans.append((to_instant(day_start(item, zone)), to_instant(day_start(item + timedelta(1), zone))))
    merged: list[tuple[int, int]] = []
    for begins, ends in sorted(spans):
        if merged and begins <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], ends))
        else:
            merged.append((begins, ends))
    return merged
