"""From the wall clock to real time. An instant is `wall_seconds` of its UTC time."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from reminders.recurrence.days import LAST_DAY
from reminders.recurrence.pattern import Pattern, wall_seconds
from reminders.recurrence.rule import DAY

# A base instant and rising offsets from it. A whole day of occurrences is searched and counted without being listed.
Run = tuple[int, Sequence[int]]

LAST_INSTANT = LAST_DAY * DAY
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_SECONDS = wall_seconds(_EPOCH)
# Ends the search where an hourly or minutely INTERVAL keeps missing the rule's times. It is over ten years of days.
_MAX_EMPTY_DAYS = 4_000


def to_datetime(instant: int, microsecond: int = 0) -> datetime:
    return _EPOCH + timedelta(0, instant - _EPOCH_SECONDS, microsecond)


def to_instant(moment: datetime, microsecond: int = 0) -> int:
    """The last instant that, with `microsecond` added, is not later than an aware `moment`."""
    elapsed = moment - _EPOCH
    return _EPOCH_SECONDS + elapsed.days * DAY + elapsed.seconds - (elapsed.microseconds < microsecond)


def runs(pattern: Pattern, zone: ZoneInfo, start: int, since: int) -> Iterator[Run]:
    """Every occurrence from `since` on, strictly rising, and perhaps a few earlier ones."""
    elapsed = pattern.rule.counts_elapsed_time
    before, after, _ = _offsets_near(zone, since // DAY)
    held: set[int] = set()
    empty_days = 0
    for day, times in pattern.days((since + min(before, after)) // DAY):
        midnight = day * DAY
        before, after, change = _offsets_near(zone, day)
        if before != after and change + min(before, after) < midnight + DAY and change + max(before, after) > midnight:
            # Times on this day can land on or among the next day's, so the two are merged.
            held.update(_across_change(pattern, day, times, start, before, after, change))
            continue
        offset = before if midnight < change + before else after
        if elapsed:
            times = pattern.times_on(day, start + offset)
        if held:
            yield 0, sorted(held.union([midnight - offset + time for time in times]))
            held.clear()
            empty_days = 0
        elif times:
            yield midnight - offset, times
            empty_days = 0
        elif (empty_days := empty_days + 1) > _MAX_EMPTY_DAYS:
            return
    if held:
        yield 0, sorted(held)


def _across_change(
    pattern: Pattern, day: int, times: Sequence[int], start: int, before: int, after: int, change: int
) -> list[int]:
    """The instants of a day on which the clocks change."""
    midnight = day * DAY
    if pattern.rule.counts_elapsed_time:
        early = [midnight + time - before for time in pattern.times_on(day, start + before)]
        late = [midnight + time - after for time in pattern.times_on(day, start + after)]
        return early[: bisect_left(early, change)] + late[bisect_left(late, change) :]
    # The old offset moves a skipped time forward by the gap, and makes a repeated time the first. A schedule that
    # starts in the second pass has no first.
    switch = change + (after if start >= change else max(before, after)) - midnight
    return [midnight + time - (before if time < switch else after) for time in times]


@lru_cache(maxsize=16_384)
def _offsets_near(zone: ZoneInfo, day: int) -> tuple[int, int, int]:
    """The zone's offsets a day before and a day after this UTC day, and the instant of the change if they differ.

    No zone changes its clocks twice within three days.
    """

    def offset_at(instant: int) -> int:
        return wall_seconds(datetime.fromtimestamp(instant - _EPOCH_SECONDS, zone)) - instant

    window = range((day - 1) * DAY, (day + 2) * DAY)
    before, after = offset_at(window[0]), offset_at(window[-1])
    if before == after:
        return before, after, 0
    return before, after, window[bisect_left(window, True, key=lambda instant: offset_at(instant) == after)]
