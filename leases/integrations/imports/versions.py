"""The version of a lease as an import sees it: with its resource, holder and manager, which a row names too."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import Any
from uuid import UUID

from django.db.models import Q, TextField
from django.db.models.functions import Cast

from core.db import bulk
from core.transfer.imports.importer import Item, Outcome, Version
from leases.integrations.imports.parties import Named, Parties
from leases.models import Lease, Resource

# Deleting a policy and erasing a person change the policy and the resource's name without a new revision.
VERSION = (
    "id",
    "revision",
    "policy_id",
    "resource__revision",
    "resource__name",
    "holder__revision",
    "manager__revision",
)
TIMES = ("starts_at", "ends_at", "deadline_at", "grace_until", "ended_at", "due_at")
RELATED = ("resource_id", "resource__policy_id", "holder_id", "manager_id")


def version_after(
    lease: Lease, named: Named, people: Parties, exclusive: bool | None, *, is_new: bool
) -> Version | None:
    """Its version if the row that names these people has nothing more to do to it. `exclusive` is asked for, or None.

    Whether a row has the end from before a renewal depends on the time and the policy, so a renewed lease has none.
    """
    resource = lease.resource
    has_renewed = lease.auto_renewals or lease.former_renewals
    if has_renewed or exclusive not in (None, resource.exclusive) or (named and not is_new):
        return None
    if is_new:
        revisions = {role: people.revision_of(party) for role, party in named.items() if party}
        if None in revisions.values():
            return None
        holder, manager = revisions.get("holder"), revisions.get("manager")
    else:
        holder, manager = (user.revision if user else None for user in (lease.holder, lease.manager))
    own = lease.id, lease.revision, lease.policy_id, resource.revision, resource.name, holder, manager
    return *own, lease.resource_id, lease.holder_id, lease.manager_id


def withhold_versions(items: Sequence[Item], outcomes: Mapping[int, object], mentioned: list[Collection[int]]) -> None:
    """A row that has changed its lease, or that the summary speaks of, has to be applied the next time too."""
    mentioned, plain = [rows for rows in mentioned if rows], (Outcome.CREATED, Outcome.UNCHANGED)
    for item in items:
        if outcomes[item.number] not in plain or (mentioned and any(item.number in rows for rows in mentioned)):
            item.version = None


def stored_versions(id_space: str, external_ids: Collection[str], midnight: datetime) -> dict[str, tuple[Version, Any]]:
    """Each with as much of its lease as the forecast reads. One that is due today is needed whole, so is left out."""
    own = Lease.objects.filter(id_space=id_space, external_id__isnull=False, deleted_at=None)
    rows = own.filter(Q(due_at=None) | Q(due_at__gte=midnight), external_id__any=external_ids)
    # Most of these ids repeat, so each is read as text and parsed once.
    columns: tuple[Any, ...] = ("external_id", *VERSION, *TIMES, *(Cast(name, TextField()) for name in RELATED))

    @cache
    def related(*texts: str | None) -> tuple[Resource, dict[str, UUID | None]]:
        resource_id, policy_id, holder_id, manager_id = (UUID(text) if text else None for text in texts)
        resource = bulk.build(Resource, id=resource_id, policy_id=policy_id)
        return resource, {"resource_id": resource_id, "holder_id": holder_id, "manager_id": manager_id}

    found, times_at, related_at = {}, 1 + len(VERSION), -len(RELATED)
    for row in rows.values_list(*columns):
        resource, ids = related(*row[related_at:])
        times = dict(zip(TIMES, row[times_at:related_at], strict=True))
        lease = bulk.build(Lease, id=row[1], policy_id=row[3], created_at=None, updated_at=None, **times, **ids)
        Lease.resource.field.set_cached_value(lease, resource)
        found[row[0]] = (*row[1:times_at], *ids.values()), lease
    return found
