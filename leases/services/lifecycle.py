"""What can be done to one lease: extend, renew, cancel, reinstate and delete it."""

from datetime import date, datetime, timedelta
from typing import Any
from uuid import UUID

from django.db import transaction

from accounts.auth.scopes import Scope
from core.actors import Actor
from core.errors import Conflict, Forbidden, Invalid
from core.values.periods import parse_period
from leases import phrases, terms
from leases.contracts import dates
from leases.models import EventType, Lease, NoticePolicy, Status
from leases.pools.admission import FairCalendar
from leases.scheduling.bookings import Booking
from leases.scheduling.journal import TERM_FIELDS, Journal
from leases.selectors import Policies
from leases.services.checks import check_grant, check_reservation, check_token
from leases.services.locks import lock_lease

LONGEST_HEARTBEAT = timedelta(minutes=10)


@transaction.atomic
def extend_lease(
    lease_id: UUID,
    *,
    actor: Actor,
    seconds: int | None = None,
    term: str = "",
    ends_at: date | None = None,
    fencing_token: int | None = None,
) -> Lease:
    """Move the end later, by seconds or a period or to a time or day, and withdraw notices about the old end."""
    if [seconds, term or None, ends_at].count(None) != 2:
        raise Invalid("Give one of extend_duration_seconds, term and ends_at.", field="extend_duration_seconds")
    lease, journal = _lock_to_extend(lease_id, actor, fencing_token)
    if lease.ends_at is None:
        raise Conflict("This lease has no end to extend.", code="lease_open_ended")
    field = "term" if term else "ends_at" if seconds is None else "extend_duration_seconds"
    if seconds is not None:
        ends_at = terms.later_by(lease.ends_at, seconds, lease.zone, lease.whole_days, field)
    elif term:
        ends_at = dates.end_after(lease, lease.ends_at, parse_period(term, field))
        terms.check_year(ends_at, field)
        if lease.whole_days:
            ends_at = ends_at.astimezone(lease.zone).date() - dates.ONE_DAY
    longer, earliest = terms.read_term(lease, {"ends_at": ends_at}), max(lease.ends_at, journal.now)
    if longer["ends_at"] <= earliest:
        present = phrases.end_at(earliest, phrases.zone_of(lease))
        plain = f"The new end must be after {present}. To shorten a lease, change its end on its page."
        raise Invalid(f"The new end must be after {terms.stamp(earliest)}.", field=field, plain=plain)
    return _grant(lease, longer, EventType.EXTENDED, journal)


@transaction.atomic(savepoint=False)
def renew_lease(
    lease_id: UUID, *, seconds: int, actor: Actor, fencing_token: int | None = None, reserve_seconds: int | None = None
) -> Lease:
    """Make the lease last at least this long from now. It never shortens one, so it serves as a heartbeat."""
    lease, journal = _lock_to_extend(lease_id, actor, fencing_token, max(seconds, reserve_seconds or 0))
    end = _from_now(lease, seconds, journal.now)
    if lease.ends_at is None or (lease.starts_at and _is_before(end, lease.starts_at, lease)):
        return lease
    term = terms.read_term(lease, {"ends_at": end})
    if term["ends_at"] <= lease.ends_at:
        term = {}
    if reserve_seconds:
        terms.check_duration(reserve_seconds, "reserve_seconds")
        if not _is_reserved(lease, reserve_seconds, journal.now):
            term["reserved_until"] = max(
                journal.now + timedelta(seconds=reserve_seconds), term.get("ends_at", lease.ends_at)
            )
    return _grant(lease, term, EventType.RENEWED, journal) if term else lease


def holder_may_release(lease: Lease, policy: NoticePolicy, now: datetime) -> bool:
    """Whatever the policy, a job may hand back what it would soon lose by sending no more heartbeats."""
    is_job = lease.reserved_until and lease.ends_at and lease.ends_at <= now + LONGEST_HEARTBEAT
    return policy.holder_can_release or bool(is_job)


@transaction.atomic(savepoint=False)
def cancel_lease(lease_id: UUID, *, actor: Actor, reason: str = "", fencing_token: int | None = None) -> Lease:
    """End the lease now and free its resource. Cancelling it again changes nothing."""
    lease, journal = lock_with_journal(lease_id, actor)
    _require_right(
        lease, actor, "release", holder_may=holder_may_release(lease, journal.policies.of(lease), journal.now)
    )
    check_token(lease, fencing_token)
    if lease.state != Status.CANCELLED:
        refuse_if_over(lease, journal.now)
        _cancel(lease, reason, journal)
        journal.update([lease], ["cancel_reason"], action="cancelled")
    return lease


@transaction.atomic
def reinstate_lease(lease_id: UUID, *, actor: Actor, seconds: int | None = None, ends_at: date | None = None) -> Lease:
    """Bring back an expired or cancelled lease as a new grant: to its old end, a new one, or `seconds` from now."""
    actor.require(Scope.LEASE_ADMIN)
    if seconds is not None and ends_at is not None:
        raise Invalid("Give ends_at or duration_seconds, not both.", field="duration_seconds")
    lease, journal = lock_with_journal(lease_id, actor)
    now = journal.now
    if not lease.is_over(now):
        raise Conflict(
            f"This lease is {lease.status_at(now)}, so there is nothing to reinstate.", code="lease_not_over"
        )
    end = ends_at if seconds is None else _from_now(lease, seconds, now)
    term = terms.read_term(lease, {} if end is None else {"ends_at": end})
    if term["ends_at"] and term["ends_at"] <= now:
        raise Invalid(
            "Reinstating needs an end in the future: give ends_at or duration_seconds.",
            field="ends_at",
            plain="That end has passed. Say for how long the lease is reinstated, or give an end in the future.",
        )
    lease.ended_at, lease.fencing_token, lease.cancel_reason = None, None, ""
    lease.state, lease.exclusive = Status.SCHEDULED.value, lease.resource.exclusive
    return _grant(lease, term, EventType.REINSTATED, journal)


@transaction.atomic
def delete_lease(lease_id: UUID, *, actor: Actor) -> None:
    """Hide the lease, ending it first if need be. Its history and its debts stay."""
    actor.require(Scope.LEASE_WRITE)
    lease, journal = lock_with_journal(lease_id, actor)
    if not lease.is_over(journal.now):
        _cancel(lease, "Deleted.", journal)
    else:
        journal.withdraw(lease, "The lease was deleted.")
        if not lease.ended_at:
            journal.expire(lease)
            journal.note(lease, EventType.EXPIRED)
    lease.deleted_at = journal.now
    journal.update([lease], ["deleted_at", "cancel_reason"], action="deleted")


def lock_with_journal(lease_id: UUID, actor: Actor) -> tuple[Lease, Journal]:
    lease = lock_lease(lease_id)
    return lease, Journal(actor, Policies.for_leases([lease]))


def _lock_to_extend(lease_id: UUID, actor: Actor, fencing_token: int | None, seconds: int = 0) -> tuple[Lease, Journal]:
    """`seconds` is how far from now a heartbeat reaches. Within its reservation, that takes no right to extend."""
    lease, journal = lock_with_journal(lease_id, actor)
    is_theirs = bool(seconds and lease.reserved_until) and (
        lease.is_over(journal.now) or _is_reserved(lease, seconds, journal.now)
    )
    _require_right(lease, actor, "extend", holder_may=is_theirs or journal.policies.of(lease).holder_can_extend)
    check_token(lease, fencing_token)
    refuse_if_over(lease, journal.now)
    return lease, journal


def _is_reserved(lease: Lease, seconds: float, now: datetime) -> bool:
    end = lease.booked_until(now)
    return bool(lease.reserved_until and end and not lease.whole_days and seconds <= (end - now).total_seconds())


def _require_right(lease: Lease, actor: Actor, verb: str, *, holder_may: bool) -> None:
    is_holder = lease.holder_id is not None and lease.holder_id == actor.user_id
    if not (holder_may and is_holder) and not actor.can(Scope.LEASE_WRITE):
        raise Forbidden(f"This lease's policy does not let you {verb} it.")


def refuse_if_over(lease: Lease, now: datetime) -> None:
    if lease.is_over(now):
        status = lease.status_at(now)
        raise Conflict(f"This lease is {status}. Only reinstating brings it back.", code=f"lease_{status}")


def _from_now(lease: Lease, seconds: int, now: datetime) -> date:
    """A whole-day lease runs to the end of the day that this reaches."""
    terms.check_duration(seconds, "duration_seconds")
    end = now + timedelta(seconds=seconds)
    return end.astimezone(lease.zone).date() if lease.whole_days else end


def _is_before(end: date, start: datetime, lease: Lease) -> bool:
    return end <= start if isinstance(end, datetime) else end < start.astimezone(lease.zone).date()


def _grant(lease: Lease, term: dict[str, Any], event_type: str, journal: Journal) -> Lease:
    """Give a locked lease a new term, if its policy and the resource's other bookings allow, and save it."""
    details: dict[str, Any] = {"previous_end": lease.ends_at}
    if event_type == EventType.REINSTATED or not lease.runs_on(journal.now):
        lease.reserved_until = None  # That time has been open to others.
    had_until = lease.reserved_until and Booking.of(lease).end
    if "ends_at" in lease.assign(term):
        dates.count_from_new_end(lease)
    if "reserved_until" in term:
        check_reservation(lease, "reserve_seconds")
    calendar = FairCalendar([lease], journal.policies, journal.now)
    if event_type == EventType.REINSTATED and (other := calendar.in_the_way(lease)) and other.end <= journal.now:
        # Someone else has had the resource in between, so the old start can no longer be true.
        details["previous_start"], lease.starts_at = lease.starts_at, journal.now
        calendar = FairCalendar([lease], journal.policies, journal.now)
    if not had_until or Booking.of(lease).end > had_until:
        check_grant(lease, journal)
    calendar.book(lease, journal.actor)
    journal.arm(lease)
    started = journal.align(lease)
    journal.note(lease, event_type, **details)
    if started:
        journal.note(lease, EventType.STARTED)
    if lease.deadline_at:
        journal.warn_if_late(lease)
    journal.update([lease], [*TERM_FIELDS, "exclusive", "cancel_reason", "reserved_until"], action=str(event_type))
    return lease


def _cancel(lease: Lease, reason: str, journal: Journal) -> None:
    lease.state, lease.ended_at, lease.cancel_reason = Status.CANCELLED.value, journal.now, reason
    journal.rebook(lease)
    journal.withdraw(lease, "The lease was cancelled.")
    journal.note(lease, EventType.CANCELLED, reason=reason)
