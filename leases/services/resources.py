"""Creating, changing and deleting resources."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from accounts.auth.scopes import Scope
from core import files, records
from core.actors import Actor
from core.db import bulk
from core.errors import Conflict, Invalid, Problem
from core.jobs.batches import in_batches
from core.observe import audit
from leases import phrases, wording
from leases.models import EventType, Lease, Resource, Status
from leases.pools import reactions
from leases.scheduling import notices, stored_notices
from leases.scheduling.bookings import Booking, name_for
from leases.scheduling.journal import TERM_FIELDS, Journal
from leases.selectors import Policies, overlapping
from leases.services.locks import lock_to_change


def create_resource(values: dict[str, Any], *, actor: Actor) -> Resource:
    return records.only(create_resources([values], actor=actor))


@transaction.atomic(savepoint=False)
def create_resources(
    items: Sequence[dict[str, Any] | Problem], *, actor: Actor, id_space: str = ""
) -> list[Resource | Problem]:
    """Each item needs a `name`, and may set any other field of a resource."""
    actor.require(Scope.LEASE_WRITE)
    policy_ids = {values.get("policy_id") for values in records.accepted(items)} - {None}
    policies, now = Policies(policy_ids) if policy_ids else None, timezone.now()

    def build(values: dict[str, Any]) -> Resource:
        resource = bulk.build(Resource, id_space=id_space, created_at=now, updated_at=now, **values)
        _check(resource, values)
        if policies:
            policies.require(resource.policy_id)
        return resource

    results = records.create_each(items, build, actor)
    reactions.follow_new_resources(records.accepted(results))
    return results


@transaction.atomic
def update_resource(resource_id: UUID, values: dict[str, Any], *, actor: Actor) -> Resource:
    actor.require(Scope.LEASE_WRITE)
    resource = lock_to_change(resource_id)
    changed = resource.assign(values)
    if not changed:
        return resource
    _check(resource, values)
    if "external_id" in changed:
        records.only(records.refuse_taken_ids([resource]))
    if "policy_id" in changed:
        Policies([resource.policy_id]).require(resource.policy_id)
    resource.revise()
    resource.save()
    if "exclusive" in changed or "policy_id" in changed:
        _carry_to_leases(resource, changed, actor)
    reactions.follow_resource(resource, changed, actor)  # Bookings that it moves need no word of what follows.
    if "in_service" in changed:
        tell = _tell_back_in_service if resource.in_service else _tell_out_of_service
        tell(resource)
    audit.record(actor, "updated", resource, fields=changed)
    return resource


@transaction.atomic
def set_exclusive(resource_ids: Iterable[UUID], exclusive: bool, *, actor: Actor) -> dict[UUID, Resource | Problem]:
    """Make many resources exclusive, or shared. One whose leases overlap is refused, and the others go on."""
    actor.require(Scope.LEASE_WRITE)
    locked = Resource.objects.filter(id__any=set(resource_ids)).order_by("id").select_for_update()  # As for a change.
    resources = {each.id: each for each in locked if each.exclusive != exclusive}
    rows = Lease.objects.filter(resource__any=resources)
    leases = list(rows.filter(ended_at=None).order_by("id").select_for_update(no_key=True))
    by_resource = defaultdict(list)
    for lease in leases:
        lease.resource = resources[lease.resource_id]
        by_resource[lease.resource_id].append(lease)
    journal = Journal(actor, Policies.for_leases(leases))

    def switch(resource: Resource) -> Resource:
        resource.exclusive = exclusive
        reactions.check_resource(resource)
        _set_exclusive(resource, by_resource[resource.id], journal)
        resource.revise()
        return resource

    results = dict(zip(resources, records.attempt_each(resources.values(), switch), strict=True))
    switched = records.accepted(results.values())
    if not exclusive:
        rows.filter(exclusive=True).update(exclusive=False)
    bulk.update(switched, ["exclusive", "revision", "updated_at"])
    journal.update([lease for each in switched for lease in by_resource[each.id]], [*TERM_FIELDS, "exclusive"])
    audit.record_many(actor, "updated", switched, fields=["exclusive"])
    reactions.follow_new_resources(switched)
    return results


@transaction.atomic
def delete_resource(resource_id: UUID, *, actor: Actor) -> None:
    """Hide a resource that has no lease running or ahead. Its ended leases stay, and its documents go."""
    actor.require(Scope.LEASE_WRITE)
    resource, now = lock_to_change(resource_id), timezone.now()
    if resource.leases.filter(overlapping(now, None)).exists():
        message = f"{name_for(resource, actor)} has leases that have not ended. Cancel them, or take it out of service."
        raise Conflict(message, code="resource_in_use")
    resource.deleted_at = now
    files.release([resource.id])  # It is never restored or purged, so they would stay out of reach for good.
    records.save_change(resource, "deleted", actor)


def _check(resource: Resource, values: dict[str, Any]) -> None:
    if not resource.name:
        raise Invalid("A resource needs a name.", field="name")
    records.check_lengths(Resource, values)
    reactions.check_resource(resource)


def _tell_out_of_service(resource: Resource) -> None:
    now = timezone.now()
    for leases in in_batches(resource.leases.filter(overlapping(now, None)).order_by("id")):
        earlier = stored_notices.about([lease.id for lease in leases])
        outdated = [each for each in earlier if each.kind == wording.BACK_IN_SERVICE]
        stored_notices.withdraw(outdated, "The resource is out of service again.")
        told = [notices.Notice(wording.OUT_OF_SERVICE, lease, now) for lease in leases]
        notices.send(told, Policies.for_leases(leases), now)


def _tell_back_in_service(resource: Resource) -> None:
    """Tell those whose last news is that it is out of service. Those who have yet to hear that hear nothing."""
    now, kinds = timezone.now(), (wording.OUT_OF_SERVICE, wording.BACK_IN_SERVICE)
    for leases in in_batches(resource.leases.filter(ended_at=None).order_by("id")):
        earlier = [each for each in stored_notices.about([lease.id for lease in leases]) if each.kind in kinds]
        stored_notices.withdraw(earlier, "The resource is back in service.")
        last_news = {
            (each.lease_id, each.row.user_id, each.row.channel): each.kind for each in earlier if each.has_gone
        }
        told: dict[UUID, dict[UUID, list[str]]] = {}
        for (lease_id, user_id, channel), kind in last_news.items():
            if user_id and kind == wording.OUT_OF_SERVICE:
                told.setdefault(lease_id, {}).setdefault(user_id, []).append(channel)
        if ahead := [lease for lease in leases if lease.id in told and lease.runs_on(now)]:
            news = [notices.Notice(wording.BACK_IN_SERVICE, lease, now) for lease in ahead]
            notices.follow_up(news, told, Policies.for_leases(ahead), now)


def _carry_to_leases(resource: Resource, changed: list[str], actor: Actor) -> None:
    leases = list(resource.leases.filter(ended_at=None).order_by("id").select_for_update(no_key=True))
    journal = Journal(actor, Policies.for_leases(leases))
    if "exclusive" in changed:
        _set_exclusive(resource, leases, journal)
        if not resource.exclusive:
            resource.leases.filter(exclusive=True).update(exclusive=False)
    if "policy_id" in changed:
        for lease in leases:
            journal.adopt_policy(lease, rearm=lease.policy_id is None)
    journal.update(leases, [*TERM_FIELDS, "exclusive"])


def _set_exclusive(resource: Resource, leases: list[Lease], journal: Journal) -> None:
    """Leases that ran while it was shared may overlap, so only those that run on become exclusive."""
    running = [lease for lease in leases if lease.runs_on(journal.now)]
    if resource.exclusive:
        for first, second in pairwise(sorted(map(Booking.of, running), key=lambda booking: booking.start)):
            if second.start < first.end:
                message = f"It cannot be exclusive while the leases {first.lease_id} and {second.lease_id} overlap."
                when = phrases.start_at(max(second.start, journal.now), leases[0].zone)
                plain = f"Two of its leases overlap on {when}. Move or cancel one of them first."
                raise Conflict(message, field="exclusive", code="leases_overlap", plain=plain)
    for lease in leases:
        lease.exclusive = resource.exclusive and lease.runs_on(journal.now)
        if not lease.is_over(journal.now):
            if resource.exclusive and not lease.exclusive:
                lease.grace_limit = journal.now  # Extending it would bring back a term that others may overlap.
            lease.fencing_token, lease.grace_until = None, lease.grace_limit
        journal.rebook(lease)
        if lease.exclusive and lease.state == Status.ACTIVE and journal.take_effect(lease):
            journal.note(lease, EventType.UPDATED, fields=["fencing_token"])
