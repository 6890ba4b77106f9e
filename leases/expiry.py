"""The sweep that starts, warns of, renews and ends leases."""

from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet

from core import audit, batches
from core.actors import Actor
from core.errors import Problem
from leases import notices, planning, terms, wording
from leases.bookings import Calendar
from leases.duty_names import EXPIRE
from leases.journal import TERM_FIELDS, Journal
from leases.models import EventType, Lease, Resource, Status
from leases.selectors import Policies
from leases.services.checks import check_grant

SWEEP = Actor.sweep(EXPIRE)


def waiting() -> QuerySet[Lease]:
    return Lease.objects.order_by("due_at")


def expire_due_leases() -> int:
    rows = waiting().select_related("resource")
    return batches.process_due(rows, _advance, lock=("self", "resource"))


def _advance(leases: list[Lease], _: datetime) -> None:
    resources: dict[UUID, Resource] = {}
    for lease in leases:
        if (shared := resources.setdefault(lease.resource_id, lease.resource)) is not lease.resource:
            lease.resource = shared
    journal = Journal(SWEEP, Policies.for_leases(leases))
    for lease in leases:
        if lease.state == Status.SCHEDULED and lease.status_at(journal.now) == Status.ACTIVE:
            journal.take_effect(lease)
            journal.note(lease, EventType.STARTED)
    renewing = _renew(leases, journal)
    due = [notices.Notice(kind, lease, lease.due_at) for lease in leases if (kind := _step(lease, journal))]
    journal.update(leases, TERM_FIELDS if renewing else ())
    notices.send(due, journal.policies, journal.now)
    audit.record(SWEEP, "swept", Lease, count=len(leases))


def _step(lease: Lease, journal: Journal) -> str | None:
    """Take the lease to where the clock has it, and return the kind of notice that this calls for."""
    now, policy = journal.now, journal.policies.of(lease)
    status = lease.status_at(now)
    if status == Status.EXPIRED and not lease.ended_at:
        journal.expire(lease)
        journal.note(lease, EventType.EXPIRED)
        return wording.EXPIRED if policy.notify_at_expiry else None
    if status == Status.GRACE and lease.state != Status.GRACE:
        lease.state = Status.GRACE.value
        journal.note(lease, EventType.GRACE_STARTED)
        return wording.GRACE if policy.notify_at_expiry else None
    if status == Status.ACTIVE and (at := planning.next_notice(lease, policy)) and at <= now:
        lease.last_notice_at = now  # Which passes over every other notice that was missed.
        journal.note(lease, EventType.EXPIRING)
        return wording.EXPIRING
    return None


def _renew(leases: list[Lease], journal: Journal) -> bool:
    """Renew those whose time has come, and say whether there were any. One that has expired meanwhile stays so."""
    now = journal.now
    old_terms = {}
    for lease in leases:
        policy = journal.policies.of(lease)
        at = planning.renewal_time(lease, policy)
        if at and at <= now and lease.ends_at and policy.auto_renew_seconds and not lease.is_over(now):
            old_terms[lease] = terms.read_term(lease, {})
            end = terms.later_by(lease.ends_at, policy.auto_renew_seconds, lease.zone, lease.whole_days, "ends_at")
            lease.assign(terms.read_term(lease, {"ends_at": end}))
    calendar = Calendar(old_terms)
    for lease, old in old_terms.items():
        try:
            check_grant(lease, journal)
            calendar.book(lease, SWEEP)
        except Problem as problem:
            lease.assign(old)
            lease.renewal_refused = True
            journal.note(lease, EventType.RENEWAL_REFUSED, reason=problem.message)
            continue
        lease.auto_renewals += 1
        journal.arm(lease)
        started = journal.align(lease)
        journal.note(lease, EventType.RENEWED, automatic=True, previous_end=old["ends_at"])
        if started:
            journal.note(lease, EventType.STARTED)
    return bool(old_terms)
