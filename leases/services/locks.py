"""Resources are locked before their leases, and each kind in the order of its ids."""

from collections.abc import Collection, Iterable
from uuid import UUID

from django.db import connection

from core.db import sql
from core.db.locks import FOR_KEY_SHARE, fetch_exclusively
from core.errors import Conflict, NoSuchRow
from leases.models import Lease, NoticePolicy, Resource

LOCK = "FOR NO KEY UPDATE"
LIVE = "id = ANY(%s) AND deleted_at IS NULL"
OF_LEASE = f"id = (SELECT resource_id FROM {Lease._meta.db_table} WHERE id = %s AND deleted_at IS NULL)"  # noqa: S608


def lock_resources(ids: Iterable[UUID]) -> dict[UUID, Resource]:
    """Deleted ones too, because their ended leases can still be corrected."""
    wanted = set(ids)
    rows = sql.select(Resource, "id = ANY(%s) ORDER BY id", wanted, lock=LOCK) if wanted else []
    return {resource.id: resource for resource in rows}


def lock_to_book(ids: Iterable[UUID]) -> dict[UUID, Resource]:
    """As `lock_resources`, for new leases. Those of one shared resource need not take turns, so they share its lock."""
    wanted = set(ids)
    if len(wanted) == 1 and connection.vendor == "postgresql":
        for resource in sql.select(Resource, 'id = %s AND NOT t."exclusive"', *wanted, lock=FOR_KEY_SHARE):
            return {resource.id: resource}
    return lock_resources(wanted)


def lock_to_change(resource_id: UUID) -> Resource:
    """For changing a resource in a way that new leases go by. It also waits for those who share its lock."""
    return fetch_exclusively(Resource.objects.filter(deleted_at=None), resource_id)


def lock_ahead(resources: Collection[Resource]) -> None:
    """Call this first in a transaction of several steps, with all their resources.

    One step may take `lock_pools`, and a later one must not then wait for a resource.
    """
    if any(each.has_queue for each in resources) or NoticePolicy.objects.filter(max_leases_per_holder__gt=0).exists():
        lock_resources(each.id for each in resources)


def lock_leases(
    ids: Iterable[UUID], other_resources: Iterable[UUID] = ()
) -> tuple[dict[UUID, Lease], dict[UUID, Resource]]:
    """Those of the leases that exist, each with its resource attached, and all the resources."""
    wanted = set(ids)
    rows = sql.select_values(Lease, ("resource",), LIVE, wanted)
    resources = lock_resources([*(key for (key,) in rows), *other_resources])
    return _lock_under(wanted, resources), resources


def lock_lease(lease_id: UUID) -> Lease:
    resources = {resource.id: resource for resource in sql.select(Resource, OF_LEASE, lease_id, lock=LOCK)}
    if not (leases := _lock_under({lease_id}, resources)):
        raise NoSuchRow(Lease, {"id": lease_id})
    return leases[lease_id]


def _lock_under(ids: set[UUID], resources: dict[UUID, Resource]) -> dict[UUID, Lease]:
    leases = {lease.id: lease for lease in sql.select(Lease, f"{LIVE} ORDER BY id", ids, lock=LOCK)}
    attach(leases.values(), resources)
    return leases


def attach(leases: Iterable[Lease], resources: dict[UUID, Resource]) -> None:
    """Give locked leases their locked resources. Those of one resource must share one object, which counts tokens."""
    for lease in leases:
        if (resource := resources.get(lease.resource_id)) is None:
            raise Conflict("A lease was moved to another resource at the same time. Try again.")
        lease.resource = resource
