"""When the sweep next has something to do for a lease. Nothing here touches the database."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from typing import NamedTuple

from core.values.durations import DAY
from core.values.localtime import at_hour, to_local, to_utc
from core.values.periods import parse_period
from core.values.working_days import WorkingCalendar, on_day
from leases.contracts import dates
from leases.models import Decision, Lease, NoticePolicy, Status
from leases.terms import later_by

FITTED_NOTICES = 3
INSTANT = timedelta(microseconds=1)
JUST_NOW = timedelta(minutes=1)  # A start no older than this is the caller's "now", and not a record of the past.
TIME_TO_ACT = timedelta(days=6)  # To decide, and to get a letter to the other party.
ANNOUNCED_RENEWAL = 7 * DAY  # Shorter renewals are heartbeats, which nobody wants to hear of.


class Milestone(NamedTuple):
    """What a lease's notices count back from: its deadline, its end, or the moment at which it renews."""

    at: datetime
    day: date | None  # For a whole-day lease, whose notices are counted in days.
    is_renewal: bool
    is_deadline: bool = False


def sends_notices(policy: NoticePolicy) -> bool:
    return warns_ahead(policy) or policy.notify_at_expiry


def warns_ahead(policy: NoticePolicy) -> bool:
    return bool(policy.notice_seconds or policy.notice_before)


def announces_renewals(lease: Lease, policy: NoticePolicy) -> bool:
    return dates.seconds_in(dates.renewal_of(lease, policy) or 0) >= ANNOUNCED_RENEWAL and sends_notices(policy)


def milestone(lease: Lease, policy: NoticePolicy) -> Milestone | None:
    """What the lease's notices count back from. None where the end is open, or it will renew unannounced.

    Once it is decided to let the lease go on, there is nothing to warn of until that deadline has passed.
    """
    if lease.decision == Decision.RENEW:
        return None
    if lease.deadline_at:
        return Milestone(lease.deadline_at, lease.cancel_by, is_renewal=False, is_deadline=True)
    if renews_at := renewal_time(lease, policy):
        day = renews_at.astimezone(lease.zone).date() if lease.whole_days else None
        return Milestone(renews_at, day, True) if announces_renewals(lease, policy) else None
    return Milestone(lease.ends_at, lease.last_day, False) if lease.ends_at else None


def _notice_times(lease: Lease, policy: NoticePolicy, ahead: Milestone, since: datetime | None) -> Iterator[datetime]:
    """Every time within the term at which the policy warns of the milestone, earliest first.

    A notice stays on its day off if the working day before is not after `since`, unless it went then.
    """
    start, end, last_day = lease.starts_at, ahead.at, ahead.day
    term = (end - start).total_seconds() if start else float("inf")
    if lease.auto_renewals and (ahead.is_renewal or ahead.is_deadline):
        term = min(term, dates.seconds_in(dates.renewal_of(lease, policy) or 0) or term)
    previous, longest = start, term / 2 if policy.fit_to_term else float("inf")
    for seconds in _leads(lease, policy, ahead) if policy.notice_before else policy.notice_seconds:
        if seconds > longest:
            continue
        if last_day and (seconds >= DAY or policy.fit_to_term):
            at = at_hour(last_day - timedelta(seconds // DAY), policy.send_hour, lease.zone)
        else:
            at = end - timedelta(seconds=seconds)
        if policy.working_days and seconds >= DAY:
            day = WorkingCalendar.from_text(policy.working_calendar).on_or_before(at.astimezone(lease.zone).date())
            moved, floor = on_day(day, at, lease.zone), max(filter(None, (start, since)), default=None)
            if floor is None or moved > floor or (lease.last_notice_at and lease.last_notice_at >= moved):
                at = moved
        if at < end and (previous is None or at > previous):
            yield (previous := at)


def _leads(lease: Lease, policy: NoticePolicy, ahead: Milestone) -> list[int]:
    """All of the policy's notice times in seconds, longest first. How long a month is depends on the milestone."""
    leads = set(policy.notice_seconds)
    for period in map(parse_period, policy.notice_before):
        if ahead.day:
            leads.add(((after := ahead.day + dates.ONE_DAY) - period.before(after)).days * DAY)
        else:
            earlier = to_utc(period.before(to_local(ahead.at, lease.zone)), lease.zone)
            leads.add(int((ahead.at - earlier).total_seconds()))
    return sorted(leads, reverse=True)


def next_notice(lease: Lease, policy: NoticePolicy) -> datetime | None:
    return next(owed_notices(lease, policy), None)


def owed_notices(lease: Lease, policy: NoticePolicy) -> Iterator[datetime]:
    """The times of the notices that have yet to go about the present end. The first may be past."""
    ahead = milestone(lease, policy)
    return _owed(lease, policy, ahead) if ahead else iter(())


def _owed(lease: Lease, policy: NoticePolicy, ahead: Milestone) -> Iterator[datetime]:
    since, count = lease.armed_at or lease.created_at, 0
    if changed_at := policy.timing_changed_at:
        # A change of policy makes nothing due in the past, and drops nothing that was already waiting for the sweep.
        since = max(since, min(changed_at, lease.due_at - INSTANT) if lease.due_at else changed_at)
    for at in _notice_times(lease, policy, ahead, since):
        if at > since:
            if lease.last_notice_at is None or at > lease.last_notice_at:
                yield at
            if (count := count + 1) == FITTED_NOTICES and policy.fit_to_term:
                return


def missed_notice(lease: Lease, policy: NoticePolicy, now: datetime) -> bool:
    """Whether the policy would have warned of this end by now, though nobody has been."""
    ahead = _unwarned_of(lease, policy, now)
    return ahead is not None and _has_missed(lease, policy, ahead, now)


def _has_missed(lease: Lease, policy: NoticePolicy, ahead: Milestone, now: datetime) -> bool:
    first = next(_notice_times(lease, policy, ahead, None), None)
    return first is not None and first <= now


def too_late_for_notices(lease: Lease, policy: NoticePolicy, now: datetime) -> bool:
    """Whether a lease that began earlier has been given an end so near that none of its notices is left.

    A deadline is warned of however new the lease is, since whoever entered it may not have worked that day out.
    Notices that are left count only if they leave time to act.
    """
    start = None if lease.deadline_at else lease.starts_at
    if start and (start >= now - JUST_NOW or lease.first_day == now.astimezone(lease.zone).date()):
        return False
    if not (warns_ahead(policy) and (ahead := _unwarned_of(lease, policy, now))):
        return False
    if (coming := next(_owed(lease, policy, ahead), None)) is None:
        return True
    return ahead.is_deadline and ahead.at - coming < TIME_TO_ACT and _has_missed(lease, policy, ahead, now)


def _unwarned_of(lease: Lease, policy: NoticePolicy, now: datetime) -> Milestone | None:
    if lease.last_notice_at or lease.status_at(now) != Status.ACTIVE:
        return None
    ahead = milestone(lease, policy)
    return ahead if ahead and ahead.at > now else None


def renewal_time(lease: Lease, policy: NoticePolicy) -> datetime | None:
    if not (lease.ends_at and (renewal := dates.next_renewal(lease, policy))):
        return None
    at = dates.renews_at(lease, policy, lease.ends_at, renewal)
    return max(at, lease.starts_at) if lease.starts_at else at


def has_just_renewed_from(lease: Lease, end: datetime, policy: NoticePolicy) -> bool:
    """Whether one automatic renewal leads from this end to the lease's present one."""
    if not (lease.auto_renewals and policy.auto_renew_seconds):
        return False
    renewed = later_by(end, policy.auto_renew_seconds, lease.zone, lease.whole_days, "ends_at")
    return renewed in (lease.last_day, lease.ends_at)


def next_step(lease: Lease, policy: NoticePolicy) -> datetime | None:
    """The lease's `due_at`: when the sweep next has to start, warn of, renew or end it."""
    return next_step_and_lead(lease, policy)[0]


def next_step_and_lead(lease: Lease, policy: NoticePolicy) -> tuple[datetime | None, timedelta | None]:
    """The same, and how long before its milestone an active lease's next notice is, if it has one."""
    if lease.ended_at:
        return None, None
    if lease.state == Status.SCHEDULED:
        return lease.starts_at, None
    if lease.state == Status.GRACE:
        return lease.expires_at, None
    notice = lead = None
    if (ahead := milestone(lease, policy)) and (notice := next(_owed(lease, policy, ahead), None)):
        lead = ahead.at - notice
    if lease.deadline_at:
        return min(filter(None, [notice, lease.deadline_at, renewal_time(lease, policy)])), lead
    return notice or renewal_time(lease, policy) or lease.ends_at, lead


def grace_limit(lease: Lease, policy: NoticePolicy) -> datetime | None:
    return lease.ends_at + timedelta(seconds=policy.grace_seconds) if lease.ends_at and policy.grace_seconds else None
