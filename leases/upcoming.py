"""The lease notices that a person has ahead of them."""

from collections.abc import Iterator
from datetime import datetime

from django.db.models import Q
from django.urls import reverse

from accounts.models import User
from accounts.scopes import Scope
from core.actors import Actor
from leases import planning
from leases.models import Lease, NoticePolicy, Status
from leases.notices import audience
from leases.selectors import Policies
from notifications.upcoming import Coming, source

MOST_LEASES = 200


@source(Scope.LEASE_READ)
def notices_ahead(person: User, until: datetime, actor: Actor) -> Iterator[Coming]:
    concerned = Q(holder=person) | Q(manager=person)
    for policy in NoticePolicy.objects.filter(also_notify=person, deleted_at=None):
        concerned |= Q(policy=policy) | Q(policy=None, resource__policy=policy)
        if policy.is_default:
            concerned |= Q(policy=None, resource__policy=None)
    soonest = Lease.objects.filter(concerned, due_at__lte=until).select_related("resource").order_by("due_at")
    leases = list(soonest[:MOST_LEASES])
    policies = Policies.for_leases(leases)
    for lease in leases:
        url = reverse("admin:leases_lease_change", args=[lease.id])
        if person.id not in audience(lease, policies):
            yield Coming(None, f"The policy of the lease of {lease.resource} does not tell them.", url)
            continue
        for at, what in _notices(lease, policies.of(lease)):
            if at <= until:
                yield Coming(at, f"A notice that the lease of {lease.resource} {what}.", url)


def _notices(lease: Lease, policy: NoticePolicy) -> Iterator[tuple[datetime, str]]:
    if not lease.ends_at or planning.renewal_time(lease, policy):
        return
    if lease.state != Status.GRACE:
        yield from ((at, "ends soon") for at in planning.owed_notices(lease, policy))
    if policy.notify_at_expiry:
        if lease.state != Status.GRACE and lease.grace_until and lease.grace_until > lease.ends_at:
            yield lease.ends_at, "has ended, but can still be extended"
        yield lease.grace_until or lease.ends_at, "has expired"
