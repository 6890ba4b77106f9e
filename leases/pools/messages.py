"""What pools tell people and webhooks."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from django.conf import settings
from django.utils import timezone

from accounts.models import User
from accounts.preferences.categories import LEASES
from accounts.selectors.users import administrator_ids
from core.language.speaking import phrase
from leases.models import Lease, LeaseRequest, NoticePolicy, Pool, Resource
from leases.pools import wording
from leases.scheduling.audience import Reachable, audience
from leases.selectors import Policies
from leases.wording import moment
from notifications import outbox
from notifications.webhooks import events

REQUEST_EVENTS = ("waiting", "granted", "withdrawn", "lapsed")
RESOURCE_EVENTS = ("cleanup_needed", "cleanup_overdue", "ready")


def tell_holders(
    template: str,
    leases: Sequence[Lease],
    policies: Policies,
    zones: Mapping[UUID, str] | None = None,
    **variables: Any,
) -> None:
    """They hear this whomever the policy names, since they are the ones who wait. `zones` are theirs, if at hand."""
    zones, drafts = zones or _zones([lease.holder_id for lease in leases if lease.holder_id]), []
    for lease in leases:
        if lease.holder_id:
            zone_name = lease.timezone or zones[lease.holder_id] or settings.DEFAULT_TIMEZONE
            end = lease.booked_until(timezone.now())
            times = {"starts": _moment(lease.starts_at, zone_name), "ends": _moment(end, zone_name)}
            draft = _draft(template, lease.holder_id, policies.of(lease), _about(lease.resource) | times | variables)
            draft.source_type, draft.source_id, draft.send_by = "lease", lease.id, lease.ends_at
            draft.entities = [f"lease:{lease.id}", f"resource:{lease.resource_id}"]
            drafts.append(draft)
    if drafts:
        outbox.enqueue(drafts)


def tell_lapsed(pool: Pool, requests: Sequence[LeaseRequest], policy: NoticePolicy) -> None:
    drafts = [_draft(wording.LAPSED, each.holder_id, policy, {"resource_type": pool.type}) for each in requests]
    for draft, request in zip(drafts, requests, strict=True):
        draft.source_type, draft.source_id = "request", request.id
    outbox.enqueue(drafts)


def tell_cleanup_overdue(resources: Sequence[Resource]) -> None:
    """The last lease's manager and those whom its policy names. If that reaches nobody, the administrators."""
    stored = Lease.objects.select_related("resource").in_bulk([each.used_by for each in resources])
    leases = [stored.get(resource.used_by) or Lease(resource=resource) for resource in resources]
    policies = Policies.for_leases(leases)
    named = [audience(lease, policies, holder=False) for lease in leases]
    reachable, administrators = Reachable(key for users in named for key in users), administrator_ids()
    zones, drafts = _zones([*administrators, *(key for users in named for key in users)]), []
    for resource, lease, users in zip(resources, leases, named, strict=True):
        policy = policies.of(lease)
        reached = [key for key in users if not reachable.why_not(key, policy)]
        for user_id in dict.fromkeys([*users, *(() if reached else administrators)]):
            since = _moment(resource.cleanup_since, zones[user_id])
            draft = _draft(wording.CLEANUP_OVERDUE, user_id, policy, _about(resource) | {"since": since})
            draft.source_type, draft.source_id, draft.entities = "resource", resource.id, [f"resource:{resource.id}"]
            if user_id not in users:
                draft.channels, draft.fallback = (), None  # The policy's channels were chosen for others.
            drafts.append(draft)
    if drafts:
        outbox.enqueue(drafts)


def announce_requests(pool: Pool, requests: Sequence[LeaseRequest]) -> None:
    events.emit(
        events.Event(
            f"lease_request.{each.state}",
            {"request_id": each.id, "resource_type": pool.type, "holder_id": each.holder_id, "lease_id": each.lease_id},
        )
        for each in requests
    )


def announce_cleanups(name: str, resources: Sequence[Resource]) -> None:
    events.emit(
        events.Event(
            f"resource.{name}",
            {
                "resource_id": each.id,
                "external_id": each.external_id,
                "lease_id": each.used_by,
                "fencing_token": each.used_with_token,
            },
        )
        for each in resources
    )


def _draft(template: str, user_id: UUID, policy: NoticePolicy, variables: dict[str, Any]) -> outbox.Draft:
    return outbox.Draft(
        user_id=user_id,
        channels=policy.channels,
        category=LEASES,
        template=template,
        variables=variables,
        fallback=policy.fallback,
    )


def _about(resource: Resource) -> dict[str, Any]:
    return {"resource": {"name": resource.name, "type": resource.type, "location": resource.location}}


def _zones(user_ids: list[UUID]) -> dict[UUID, str]:
    rows = User.objects.filter(id__any=user_ids).values_list("id", "timezone") if user_ids else ()
    return {key: name or settings.DEFAULT_TIMEZONE for key, name in rows}


def _moment(instant: datetime | None, zone_name: str) -> str:
    return phrase(moment, instant, zone_name) if instant else ""
