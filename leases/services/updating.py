"""Correcting leases, one or many at a time."""

from collections.abc import Sequence
from typing import Any, NamedTuple
from uuid import UUID

from django.db import transaction

from accounts.auth.scopes import Scope
from core import records
from core.actors import Actor
from core.errors import Conflict, Problem
from core.observe import audit
from core.values.localtime import to_local
from leases.contracts.reading import DATED, RULES
from leases.models import EventType, Lease, Payment, Status
from leases.payments.timing import reschedule
from leases.pools.admission import FairCalendar
from leases.scheduling.audience import audience
from leases.scheduling.bookings import Booking
from leases.scheduling.journal import TERM_FIELDS, Journal
from leases.selectors import Policies
from leases.services.checks import Reader, check_grant, lock_people
from leases.services.locks import lock_leases
from leases.terms import check_length
from notifications import outbox

BOOKED = {"resource_id", "starts_at", "ends_at", "reserved_until"}
QUIET = {"metadata", "notes"}  # A change of only these is in the audit trail, but is no event.
PUBLIC_NAMES = {"amount_minor": "amount"}


class Updated(NamedTuple):
    lease: Lease
    changed: list[str]  # The names of the fields that were different.
    before: Lease  # Only its own columns are at hand.


def update_lease(lease_id: UUID, values: dict[str, Any], *, actor: Actor) -> Lease:
    return records.only(update_leases([(lease_id, values)], actor=actor)).lease


@transaction.atomic(savepoint=False)
def update_leases(
    items: Sequence[records.Edit | Problem], *, actor: Actor, reinstate: bool = False, importing: bool = False
) -> list[Updated | Problem]:
    """Each item is a lease's id and the values to set, as `create_leases` takes them.

    With `reinstate`, an expired lease whose new end is in the future is reinstated, and a cancelled one takes its new
    term and stays cancelled. Without it, both are refused.
    """
    actor.require(Scope.LEASE_WRITE)
    given = records.accepted(items)
    if not given:
        return [item for item in items if isinstance(item, Problem)]
    changes = [values for _, values in given]
    users = lock_people(changes)
    leases, resources = lock_leases((key for key, _ in given), filter(None, (v.get("resource_id") for v in changes)))
    policy_ids = [each.policy_id for each in leases.values()] + [each.policy_id for each in resources.values()]
    policies = Policies([*policy_ids, *(values.get("policy_id") for values in changes)])
    journal = Journal(actor, policies, importing=importing)
    reader = Reader(users, resources, journal)

    def read(edit: tuple[Lease, dict[str, Any]]) -> Updated:
        lease, values = edit
        before = Lease.__new__(Lease)
        before.__dict__ = lease.__dict__.copy()
        update = Updated(lease, reader.apply(lease, values), before)
        if BOOKED.intersection(update.changed):
            _check_term(update, journal, reinstate)
        return update

    def carry_out(update: Updated) -> Updated:
        if _is_rebooked(update):
            calendar.book(update.lease, actor)
        elif _is_reassigned(update):
            calendar.admit(update.lease, actor)
        if set(update.changed) - QUIET:
            _apply_consequences(update, journal)
        return update

    results = records.refuse_taken_new_ids(records.attempt_each(records.pair_each(Lease, leases, items), read))
    rebooked = [each.lease for each in records.accepted(results) if _is_rebooked(each)]
    reassigned = [each.lease for each in records.accepted(results) if _is_reassigned(each)]
    calendar = FairCalendar(rebooked, policies, journal.now, reassigned)
    results = records.attempt_each(results, carry_out)
    _save([each for each in records.accepted(results) if each.changed], journal)
    return results


def _is_rebooked(update: Updated) -> bool:
    return update.lease.state != Status.CANCELLED and not BOOKED.isdisjoint(update.changed)


def _is_reassigned(update: Updated) -> bool:
    return not update.lease.ended_at and not {"holder_id", "policy_id"}.isdisjoint(update.changed)


def _is_longer(lease: Lease, before: Lease) -> bool:
    return Booking.of(lease).end > Booking.of(before).end


def _local_term(lease: Lease) -> tuple[Any, ...]:
    """The resource and the wall-clock times, which a correction of only the time zone leaves as they are."""
    times = (moment and to_local(moment, lease.zone) for moment in (lease.starts_at, lease.ends_at))
    return lease.resource_id, *(moment and moment.replace(microsecond=0) for moment in times)


def _check_term(update: Updated, journal: Journal, reinstate: bool) -> None:
    lease, changed, before = update
    status = before.status_at(journal.now)
    revived = status == Status.EXPIRED and lease.runs_on(journal.now)
    if (revived or (status == Status.CANCELLED and _local_term(lease) != _local_term(before))) and not reinstate:
        raise Conflict(f"This lease is {status}. Reinstate it to give it a new term.", code=f"lease_{status}")
    if revived:
        journal.actor.require(Scope.LEASE_ADMIN, field="ends_at")
        if lease.policy_id not in (None, journal.policies.of(lease).id):
            raise Conflict("Its notice policy has been deleted. Give it another.", field="policy_id")
        lease.exclusive = lease.resource.exclusive
    if status != Status.CANCELLED and lease.runs_on(journal.now):
        if "resource_id" in changed or _is_longer(lease, before):
            check_grant(lease, journal)
        else:
            check_length(lease, journal.policies.of(lease))


def _apply_consequences(update: Updated, journal: Journal) -> None:
    """Bring state, token, notices and history in line with the lease's new fields."""
    lease, changed, before = update
    details: dict[str, Any] = {"fields": [PUBLIC_NAMES.get(name, name) for name in changed]}
    was_over = before.is_over(journal.now)
    if was_over and (lease.state == Status.CANCELLED or not lease.runs_on(journal.now)):
        if "ends_at" in changed and lease.state != Status.CANCELLED:
            journal.arm(lease)
            lease.ended_at = lease.ended_at and lease.ends_at
        if lease.ended_at or "ends_at" not in changed:
            journal.note(lease, EventType.UPDATED, announce=False, **details)
            return
    if "resource_id" in changed or "holder_id" in changed or was_over:
        ending = "ends_at" in changed and "resource_id" not in changed and not lease.runs_on(journal.now)
        lease.fencing_token = lease.fencing_token if ending else None  # Its `expired` event needs the old token.
        journal.rebook(before)
    if "ends_at" in changed:
        lease.ended_at = None
        journal.arm(lease)
    else:
        if {"resource_id", "holder_id", "policy_id"}.intersection(changed):
            _readdress(lease, changed, journal)
        if RULES.intersection(changed) or (lease.cancel_by and DATED.intersection(changed)):
            journal.move_deadline(lease)
    if "starts_at" in changed or "resource_id" in changed:
        journal.rebook(lease)
    started = ("ends_at" in changed or lease.runs_on(journal.now)) and journal.align(lease)
    if was_over and not lease.ended_at:
        event_type = EventType.REINSTATED
    else:
        event_type = EventType.EXTENDED if _is_longer(lease, before) and not lease.ended_at else EventType.UPDATED
    if "ends_at" in changed:
        details["previous_end"] = before.ends_at
    journal.note(lease, event_type, **details)
    if lease.ended_at:
        journal.note(lease, EventType.EXPIRED)  # Teardowns hang on this. People are not told about the past.
    elif started:
        journal.note(lease, EventType.STARTED)
    # An end that only moves later is no surprise. Any other change may have voided the one warning that there was.
    unwarned = ("ends_at" in changed or before.last_notice_at) and (was_over or not _is_longer(lease, before))
    if unwarned or lease.deadline_at not in (None, before.deadline_at):
        journal.warn_if_late(lease)


def _readdress(lease: Lease, changed: list[str], journal: Journal) -> None:
    """The end is the same, but who is told of it, or under which policy, is not."""
    if "holder_id" in changed or "resource_id" in changed:
        # What waits names the wrong person or thing. The nearest notice goes again, to the right one.
        journal.withdraw(lease, "The lease's holder or resource changed.")
        lease.term_number, lease.last_notice_at = lease.term_number + 1, None
    if "policy_id" in changed or "resource_id" in changed:
        journal.adopt_policy(lease, rearm="policy_id" in changed)


def _save(updates: list[Updated], journal: Journal) -> None:
    fields = {name for each in updates for name in each.changed}
    if fields - QUIET:
        fields |= {*TERM_FIELDS, "exclusive"}
    journal.update([each.lease for each in updates], sorted(fields))
    retimed = (each.lease for each in updates if not {"timezone", "policy_id", "resource_id"}.isdisjoint(each.changed))
    reschedule(retimed, journal.policies, journal.now)
    for role in ("holder", "manager"):
        _withdraw_from_former(role, updates, journal.policies)
    for names, leases in records.by_fields(records.Change(each.lease, each.changed) for each in updates):
        audit.record_many(journal.actor, "updated", leases, fields=[PUBLIC_NAMES.get(name, name) for name in names])


def _withdraw_from_former(role: str, updates: list[Updated], policies: Policies) -> None:
    """They can no longer read the lease, so nothing more about it or its payments may reach them."""
    former = {
        lease.id: user_id
        for lease, changed, before in updates
        if f"{role}_id" in changed
        and (user_id := getattr(before, f"{role}_id"))
        and user_id not in audience(lease, policies)
    }
    if former:
        payments = Payment.objects.filter(lease__any=former).values_list("id", "lease")
        former |= {key: former[lease_id] for key, lease_id in payments}
        outbox.withdraw_from(former, f"The lease's {role} changed.")
