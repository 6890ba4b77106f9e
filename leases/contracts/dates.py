"""When a contract renews, and by when it must be cancelled. Nothing here touches the database."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from core.values.durations import DAY
from core.values.localtime import DAYS_KEPT, day_start, to_utc
from core.values.periods import Period, parse_period
from leases.models import Decision, Lease, NoticePolicy

ONE_DAY = timedelta(days=1)
UNEVENNESS = 7 * DAY  # More than real months ever differ from average ones, however many are added up.

Renewal = Period | int  # An int is a policy's seconds.


class Exit(NamedTuple):
    """An end that notice can bring about: a break date, or the end of the term."""

    end: datetime
    cancel_by: date
    deadline: datetime  # The end of that day.
    is_break: bool


def exit_at(lease: Lease, end: datetime, notice_period: str, *, is_break: bool = False) -> Exit:
    """The period begins on the day after notice is given, so it is counted back from the first day without a lease."""
    return _exit(end, lease.zone, notice_period, is_break)


@lru_cache(DAYS_KEPT)
def _exit(end: datetime, zone: ZoneInfo, notice_period: str, is_break: bool) -> Exit:
    first = parse_period(notice_period).before(end.astimezone(zone).date())
    return Exit(end, first - ONE_DAY, day_start(first, zone), is_break)


def break_exits(lease: Lease) -> Iterator[Exit]:
    for each in lease.breaks:
        end = day_start(date.fromisoformat(each["date"]) + ONE_DAY, lease.zone)
        yield exit_at(lease, end, each["notice_period"] or lease.notice_period, is_break=True)


def exits(lease: Lease) -> list[Exit]:
    """Those of the present term, the earliest deadline first."""
    last = [exit_at(lease, lease.ends_at, lease.notice_period)] if lease.ends_at and lease.notice_period else []
    if not lease.breaks:
        return last
    found = [each for each in break_exits(lease) if lease.ends_at is None or each.end < lease.ends_at]
    return sorted(found + last, key=lambda each: (each.deadline, each.end))


def coming_exit(lease: Lease) -> Exit | None:
    """The one that the lease's open deadline is for."""
    return next((each for each in exits(lease) if each.deadline == lease.deadline_at), None)


def set_deadline(lease: Lease, now: datetime) -> None:
    """Store the next deadline. A break that has been let pass is forgotten, while the end's own day stays on show."""
    if not (lease.notice_period or lease.breaks):
        lease.cancel_by = lease.deadline_at = None
    elif lease.decision == Decision.NOTICE:
        met = [each for each in (*break_exits(lease), *exits(lease)) if each.end == lease.ends_at]
        lease.cancel_by, lease.deadline_at = met[0].cancel_by if met else None, None
    elif coming := next((each for each in exits(lease) if each.deadline > now), None):
        lease.cancel_by, lease.deadline_at = coming.cancel_by, coming.deadline
    else:
        lease.cancel_by = next((each.cancel_by for each in exits(lease) if not each.is_break), None)
        lease.deadline_at = None


def renewal_of(lease: Lease, policy: NoticePolicy) -> Renewal | None:
    """What each renewal adds, whether or not another is to come."""
    if not lease.auto_renew:
        return None
    term = lease.renewal_term or policy.renewal_term
    return parse_period(term) if term else policy.auto_renew_seconds


def next_renewal(lease: Lease, policy: NoticePolicy) -> Renewal | None:
    """What the next renewal adds. None if the lease will not renew."""
    renewal, limit = renewal_of(lease, policy), policy.auto_renew_limit
    if not renewal or lease.ends_at is None or lease.renewal_refused or lease.decision == Decision.NOTICE:
        return None
    return None if limit is not None and lease.auto_renewals >= limit else renewal


def is_contract(lease: Lease, policy: NoticePolicy) -> bool:
    """Whether it goes by the calendar. Other leases renew by their policy's seconds, or not at all."""
    return bool(lease.notice_period or lease.breaks or lease.renewal_term or policy.renewal_term)


def seconds_in(renewal: Renewal) -> float:
    return renewal.rough_days * DAY if isinstance(renewal, Period) else renewal


def renews_at(lease: Lease, policy: NoticePolicy, end: datetime, renewal: Renewal) -> datetime:
    """When a term with this end renews: at its deadline, or else a little ahead, so that the lease never lapses."""
    if lease.notice_period:
        return exit_at(lease, end, lease.notice_period).deadline
    length, ahead = seconds_in(renewal), policy.auto_renew_ahead_seconds
    if ahead and ahead < length:
        return end - timedelta(seconds=ahead)
    return end - timedelta(seconds=min(length / 10, DAY) if isinstance(renewal, Period) else length / 10)


def end_after(lease: Lease, end: datetime, renewal: Renewal, times: int = 1) -> datetime:
    """An end that is so many terms later. Months keep to the day of the first start, where the ends so far have."""
    if not times:
        return end
    if not isinstance(renewal, Period):
        if not (lease.whole_days and renewal % DAY == 0):
            return end + timedelta(seconds=renewal * times)
        renewal = Period(days=renewal // DAY)
    zone = lease.zone
    local, first_end = end.astimezone(zone), (lease.renewed_from or end).astimezone(zone).date()
    day = lease.starts_at.astimezone(zone).day if lease.starts_at else first_end.day
    day = day if _falls_on(first_end, day) else first_end.day
    day = day if _falls_on(local.date(), day) else local.day
    if lease.whole_days:
        return _day_after(local.date(), renewal, times, day, zone)
    return to_utc(renewal.after(local.replace(tzinfo=None), times, day=day), zone)


@lru_cache(DAYS_KEPT)
def _day_after(first: date, period: Period, times: int, day: int, zone: ZoneInfo) -> datetime:
    """Where the clocks skip midnight, a day begins at 01:00."""
    return day_start(period.after(first, times, day=day), zone)


def _falls_on(moment: date, day: int) -> bool:
    """Whether it is that day of its month, or the last of a month that is too short."""
    return moment.day == day or (moment.day < day and (moment + ONE_DAY).day == 1)


def renewals_by(lease: Lease, policy: NoticePolicy, end: datetime, renewal: Renewal, moment: datetime) -> int:
    """How often a term with this end has renewed by that moment."""

    def due(times: int) -> datetime:
        return renews_at(lease, policy, end_after(lease, end, renewal, times), renewal)

    if (first := due(0)) > moment:
        return 0
    # Searched by halves, because a contract may be centuries old and renew daily.
    low, high = 0, int(((moment - first).total_seconds() + UNEVENNESS) // seconds_in(renewal)) + 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if due(middle) > moment else (middle, high)
    return high


def roll_on(lease: Lease, policy: NoticePolicy, now: datetime) -> int:
    """Make every renewal whose deadline has passed, within the policy's limit. Returns how many those are."""
    if not (lease.ends_at and (renewal := next_renewal(lease, policy))):
        return 0
    times = renewals_by(lease, policy, lease.ends_at, renewal, now)
    if policy.auto_renew_limit is not None:
        times = min(times, policy.auto_renew_limit - lease.auto_renewals)
    if times:
        before, lease.renewed_from = lease.ends_at, lease.renewed_from or lease.ends_at
        lease.ends_at = end_after(lease, before, renewal, times)
        lease.auto_renewals += times
        if not lease.renewal_term:  # The policy's term can change without a write to the lease.
            lease.former_renewals = with_run(lease, before, lease.ends_at, renewal)
    return times


def with_run(lease: Lease, first: datetime, last: datetime, renewal: Renewal | None) -> list[list[Any]]:
    """The lease's `former_renewals`, and those that led from one end to another."""
    runs, since = lease.former_renewals or [], first.isoformat()
    term = str(renewal) if isinstance(renewal, Period) else renewal
    if runs and runs[-1][1:] == [since, term]:
        runs, since = runs[:-1], runs[-1][0]
    return [*runs, [since, last.isoformat(), term]]


def count_from_new_end(lease: Lease) -> None:
    """Someone has set the end, so renewals count from it."""
    lease.renewed_from = lease.former_renewals = None
    if lease.decision == Decision.NOTICE:
        lease.end_without_notice = lease.ends_at


def missed_exit(lease: Lease, policy: NoticePolicy) -> Exit | None:
    """The end that the latest renewal did away with."""
    if not (lease.renewed_from and lease.ends_at and lease.notice_period and (renewal := renewal_of(lease, policy))):
        return None
    end = end_after(lease, lease.ends_at, renewal, -1)
    return exit_at(lease, end, lease.notice_period) if end >= lease.renewed_from else None


class Outcome(NamedTuple):
    """What notice leads to."""

    end: datetime | None  # None where nothing says how an open lease can be ended.
    term_end: datetime | None  # Of the term that it falls in.
    renewals: int  # How many more that term takes. It is negative where renewals are undone.


def outcome_of_notice(lease: Lease, policy: NoticePolicy, given: datetime, *, use_breaks: bool = True) -> Outcome:
    """The earliest end that notice reaches if it is given at that moment, which may be past."""
    term_end, renewals = lease.ends_at, 0
    if term_end and is_contract(lease, policy) and (renewal := renewal_of(lease, policy)):
        if next_renewal(lease, policy):
            renewals = renewals_by(lease, policy, term_end, renewal, given)
        if renewals:
            term_end = end_after(lease, term_end, renewal, renewals)
        elif first := lease.renewed_from:
            reached = end_after(lease, first, renewal, renewals_by(lease, policy, first, renewal, given))
            if reached < term_end:
                renewals, term_end = round((reached - term_end).total_seconds() / seconds_in(renewal)), reached
    ends = [each.end for each in break_exits(lease) if use_breaks and each.deadline > given]
    if term_end:
        ends.append(term_end)
    elif lease.notice_period:
        begins = max(given, lease.starts_at or given).astimezone(lease.zone).date() + ONE_DAY
        ends.append(day_start(parse_period(lease.notice_period).after(begins), lease.zone))
    return Outcome(min(ends, default=None), term_end, renewals)
