"""Granting leases."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction

from accounts.auth.scopes import Scope
from accounts.hours.outlines import load_outlines
from core import records
from core.actors import Actor
from core.db import bulk
from core.errors import Forbidden, Invalid, Problem
from leases.models import EventType, Lease, Status
from leases.pools.admission import FairCalendar
from leases.scheduling.journal import Journal
from leases.scheduling.planning import JUST_NOW
from leases.scheduling.silence import GETS_EMAIL, ReadAhead
from leases.selectors import Policies
from leases.services.checks import PEOPLE, Reader, check_grant
from leases.services.locks import lock_to_book

RENT_AMOUNTS = ("payment_period", "rent_steps", "increase_percent")
NOT_FOR_HOLDERS = (
    "renewal_term",
    "notice_period",
    "breaks",
    "manager_id",
    "policy_id",
    "amount",
    "currency",
    "notes",
    "metadata",
    *RENT_AMOUNTS,
)


def create_lease(values: dict[str, Any], *, actor: Actor) -> Lease:
    return records.only(create_leases([values], actor=actor))


@transaction.atomic(savepoint=False)
def create_leases(
    items: Sequence[dict[str, Any] | Problem], *, actor: Actor, id_space: str | None = None, importing: bool = False
) -> list[Lease | Problem]:
    """Each item needs `resource_id`, and `ends_at`, `term` or `duration_seconds`.

    `starts_at` and `ends_at` are aware times, or naive times and dates in the item's `timezone`. A date as the end
    includes that day. None is an unknown start or an open end; with no `starts_at` at all, the lease starts now.
    `amount` is a `Decimal`. A lease that is already over is stored as expired, and nobody is told of it. One that
    began earlier and has no notice left gets one now, which with `importing` passes the holder over.
    """
    given = records.accepted(items)
    for_anyone = actor.can(Scope.LEASE_WRITE)
    people = [None if for_anyone else actor.user_id, *(values.get(name) for values in given for name in PEOPLE)]
    users = load_outlines(people, lock=True, extra=(GETS_EMAIL,))  # Before any resource, as an erasure locks them.
    resources = lock_to_book(values["resource_id"] for values in given if values.get("resource_id"))
    policy_ids = [*(values.get("policy_id") for values in given), *(each.policy_id for each in resources.values())]
    journal = Journal(actor, Policies(policy_ids), importing=importing, outlines=users)
    read_ahead = ReadAhead(journal.policies, {key for key, outline in users.items() if outline.extra[0]})
    reader, now = Reader(users, resources, journal), journal.now
    space = actor.id_space(Scope.LEASE_WRITE) if id_space is None else id_space

    def build(values: dict[str, Any]) -> Lease:
        if "ends_at" not in values and "duration_seconds" not in values and not values.get("term"):
            raise Invalid(
                "Give ends_at, term or duration_seconds. For an open end, give ends_at as null.", field="ends_at"
            )
        lease = bulk.build(Lease, id_space=space, starts_at=now, created_at=now, updated_at=now)
        reader.apply(lease, values)
        if not for_anyone:
            _book_for_self(lease, values, journal)
            if lease.holder_id not in users:
                raise Invalid("No such user.", field="holder_id")
        if not lease.is_over(now):
            check_grant(lease, journal)
        return lease

    def book(lease: Lease) -> Lease:
        calendar.book(lease, actor)
        return lease

    def grant(lease: Lease) -> Lease:
        lease.read_ahead = read_ahead
        journal.arm(lease)
        journal.align(lease)
        journal.note(lease, EventType.CREATED, announce=not lease.ended_at)
        if lease.renewals_made_up:
            journal.note(lease, EventType.RENEWED, announce=False, automatic=True, previous_end=lease.renewed_from)
        if lease.state == Status.ACTIVE and (lease.exclusive or _starts_just_now(lease, journal)):
            journal.note(lease, EventType.STARTED)
        journal.warn_if_late(lease)
        return lease

    results = records.refuse_taken_ids(records.attempt_each(items, build))
    calendar = FairCalendar(records.accepted(results), journal.policies, now)
    results = records.attempt_each(results, book)
    journal.insert(map(grant, records.accepted(results)))
    return results


def _starts_just_now(lease: Lease, journal: Journal) -> bool:
    return lease.starts_at is not None and lease.starts_at >= journal.now - JUST_NOW


def _book_for_self(lease: Lease, values: dict[str, Any], journal: Journal) -> None:
    actor = journal.actor
    for name in NOT_FOR_HOLDERS:
        if values.get(name) not in (None, "", {}, []):
            actor.require(Scope.LEASE_WRITE, field=name)
    if actor.user_id is None or lease.holder_id not in (None, actor.user_id):
        actor.require(Scope.LEASE_WRITE, field="holder_id")
    if not journal.policies.of(lease).holder_can_book:
        raise Forbidden("This resource's policy does not let you book it yourself.", field="resource_id")
    if not _starts_just_now(lease, journal) and lease.first_day != journal.now.astimezone(lease.zone).date():
        raise Invalid("Your own booking cannot start in the past.", field="starts_at")
    lease.holder_id = actor.user_id
