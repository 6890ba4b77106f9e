"""The sweep that starts, warns of, renews and ends leases."""

from datetime import datetime

from django.db.models import QuerySet

from core.actors import Actor
from core.db import sql
from core.errors import Conflict, Problem
from core.jobs import batches
from core.observe import audit
from leases import terms, wording
from leases.contracts import dates
from leases.models import Decision, EventType, Lease, Resource, Status
from leases.pools.admission import FairCalendar
from leases.scheduling import planning
from leases.scheduling.duty_names import EXPIRE
from leases.scheduling.journal import TERM_FIELDS, Journal
from leases.selectors import Policies
from leases.services.checks import check_grant
from leases.services.locks import attach

SWEEP = Actor.sweep(EXPIRE)
# The resource first: a sweep that finds it taken then passes its leases by, and leaves them unlocked for the other.
LOCK = 'FOR NO KEY UPDATE OF "resource", t SKIP LOCKED'
RENEWED_FIELDS = ("starts_at", "ends_at", "whole_days", "timezone", "renewed_from", "former_renewals", "auto_renewals")


def waiting() -> QuerySet[Lease]:
    return Lease.objects.order_by("due_at")


def expire_due_leases() -> int:
    rows = waiting().select_related("resource")
    return batches.process_due(rows, _advance, lock=("resource", "self"), first_due=_first_due)


def _first_due(now: datetime, size: int) -> list[Lease]:
    where = "t.due_at <= %s ORDER BY t.due_at LIMIT %s"
    leases = sql.select(Lease, where, now, size, lock=LOCK, resource_id="resource__id")
    if leases:
        resources = sql.select(Resource, "id = ANY(%s)", {lease.resource_id for lease in leases})
        attach(leases, {resource.id: resource for resource in resources})
    return leases


def _advance(leases: list[Lease], _: datetime) -> None:
    journal = Journal(SWEEP, Policies.for_leases(leases))
    for lease in leases:
        is_due = lease.state == Status.SCHEDULED and lease.status_at(journal.now) == Status.ACTIVE
        if is_due and journal.take_effect(lease):
            journal.note(lease, EventType.STARTED)
    passed = [lease for lease in leases if lease.deadline_at and lease.deadline_at <= journal.now]
    for lease in passed:
        decided = lease.decision == Decision.RENEW
        journal.note(lease, EventType.DEADLINE_PASSED, cancel_by=lease.cancel_by, decided=decided)
        journal.move_deadline(lease)
    renewing = _renew(leases, journal)
    for lease in passed:
        journal.warn_if_late(lease)
    for lease in leases:
        _step(lease, journal)
    journal.update(leases, TERM_FIELDS if renewing or passed else ())
    audit.record(SWEEP, "swept", Lease, count=len(leases))


def _step(lease: Lease, journal: Journal) -> None:
    """Take the lease to where the clock has it, with the notice that this calls for."""
    now, policy = journal.now, journal.policies.of(lease)
    status = lease.status_at(now)
    if status == Status.EXPIRED and not lease.ended_at:
        journal.expire(lease)
        journal.note(lease, EventType.EXPIRED)
        if policy.notify_at_expiry:
            journal.tell(lease, wording.EXPIRED, lease.due_at)
    elif status == Status.GRACE and lease.state != Status.GRACE:
        lease.state = Status.GRACE.value
        journal.note(lease, EventType.GRACE_STARTED)
        if policy.notify_at_expiry:
            journal.tell(lease, wording.GRACE, lease.due_at)
    elif status == Status.ACTIVE:
        if lease.armed_at != now and (at := planning.next_notice(lease, policy)) and at <= now:
            journal.warn(lease, lease.due_at)
        else:
            journal.warn_early(lease)


def _renew(leases: list[Lease], journal: Journal) -> bool:
    """Renew those whose time has come, and say whether there were any. Renewals that were missed are made up."""
    now = journal.now
    renewing = []
    for lease in leases:
        policy = journal.policies.of(lease)
        at = planning.renewal_time(lease, policy)
        if not (at and at <= now and lease.ends_at) or lease.ended_at:
            continue
        old, uncounted = {name: getattr(lease, name) for name in RENEWED_FIELDS}, 0
        if dates.is_contract(lease, policy):
            dates.roll_on(lease, policy, now)
        elif policy.auto_renew_seconds:
            uncounted = _roll_forward(lease, lease.ends_at, policy.auto_renew_seconds, now)
        renewing.append((lease, old, uncounted))
    calendar = FairCalendar([lease for lease, _, _ in renewing], journal.policies, now)
    for lease, old, uncounted in renewing:
        announced = planning.announces_renewals(lease, journal.policies.of(lease))
        try:
            _check_renewal(lease, uncounted, journal)
            calendar.book(lease, SWEEP)
        except Problem as problem:
            lease.assign(old)
            lease.renewal_refused = True
            if lease.decision == Decision.RENEW:
                lease.decision = ""
            journal.note(lease, EventType.RENEWAL_REFUSED, reason=problem.message)
            if announced and lease.status_at(now) == Status.ACTIVE:
                journal.warn(lease)  # People were told that it would renew.
            continue
        lease.auto_renewals += uncounted
        journal.arm(lease)
        started = journal.align(lease)
        journal.note(lease, EventType.RENEWED, automatic=True, previous_end=old["ends_at"])
        if announced:
            journal.tell(lease, wording.RENEWED)
        if started:
            journal.note(lease, EventType.STARTED)
    return bool(renewing)


def _roll_forward(lease: Lease, end: datetime, period: int, now: datetime) -> int:
    """Add the fewest periods that put the end in the future, and return how many that is."""
    periods = max(1, int((now - end).total_seconds() // period))
    while True:  # Counted upwards, because a change of the clocks makes some whole days shorter or longer.
        later = terms.later_by(end, periods * period, lease.zone, lease.whole_days, "ends_at")
        term = terms.read_term(lease, {"ends_at": later})
        if term["ends_at"] > now:
            lease.assign(term)
            return periods
        periods += 1


def _check_renewal(lease: Lease, periods: int, journal: Journal) -> None:
    limit, resource = journal.policies.of(lease).auto_renew_limit, lease.resource
    if limit is not None and lease.auto_renewals + periods > limit:
        raise Conflict("Its renewals would have run out by now.")
    if resource.exclusive and not (lease.exclusive and lease.fencing_token in (None, resource.last_fencing_token)):
        raise Conflict(f"{resource.name} has been open to others since this lease's end.")
    check_grant(lease, journal)
