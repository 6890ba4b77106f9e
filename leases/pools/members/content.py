"""What a member's page shows. It never says who else holds or waits for anything."""

from datetime import datetime
from typing import Any

from django.conf import settings
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext

from accounts.auth.scopes import Scope
from accounts.models import User
from core.actors import Actor
from core.language import formats
from leases.models import Lease, LeaseRequest, NoticePolicy, RequestStatus, Status
from leases.pools import overview
from leases.pools.members.access import member_keys
from leases.pools.members.actions import last_request
from leases.pools.requests import Standing, standings
from leases.selectors import Policies, visible_resources
from leases.services.lifecycle import holder_may_release
from leases.wording import moment

MAX_ROWS = 100
PLACES_OPEN = 12  # A larger pool's list starts folded.


def content_for(user: User, actor: Actor) -> dict[str, Any]:
    now, zone_name = timezone.now(), user.zone_name
    held = Lease.objects.filter(holder=user, ended_at=None, deleted_at=None).select_related("resource")
    leases = [each for each in held.order_by(F("ends_at").asc(nulls_last=True))[:MAX_ROWS] if not each.is_over(now)]
    policies = Policies.for_leases(leases)
    queued = LeaseRequest.objects.filter(holder=user, closed_at=None).select_related("pool").order_by("id")[:MAX_ROWS]
    requests = [each for each in queued if each.status_at(now) == RequestStatus.WAITING]
    places = standings(requests, now)
    pools = overview.overviews(visible_resources(actor, Scope.LEASE_READ), now)
    return {
        "leases": [_lease(each, policies.of(each), now, zone_name) for each in leases],
        "requests": [(each, _request_lines(each, places[each.id], zone_name)) for each in requests],
        "pools": [_pool(each, user) for each in pools if any(place.policy.holder_can_book for place in each.places)],
        "keys": [(key, _until(key.expires_at, zone_name)) for key in member_keys(user.id).order_by("id")],
        "units": {"minute": gettext("minutes"), "hour": gettext("hours"), "day": gettext("days")},
        "last_request": last_request(user.id),
        "public_url": settings.PUBLIC_URL,
        "member": user,
    }


def _until(end: datetime | None, zone_name: str) -> str:
    return gettext("Until %(time)s") % {"time": moment(end, zone_name)} if end else ""


def _from(start: datetime, zone_name: str) -> str:
    return gettext("From %(time)s") % {"time": moment(start, zone_name)}


def _lease(lease: Lease, policy: NoticePolicy, now: datetime, zone_name: str) -> tuple[Lease, list[str], bool, bool]:
    """With what to say of it, and whether its holder may extend and release it."""
    lines = [lease.resource.location, _until(lease.booked_until(now), zone_name)]
    if lease.starts_at and lease.starts_at > now:
        lines.insert(1, _from(lease.starts_at, zone_name))
    elif lease.resource.used_by and lease.fencing_token is None and lease.status_at(now) == Status.ACTIVE:
        lines.append(gettext("Being cleaned up"))
    may_extend = bool(policy.holder_can_extend and lease.ends_at and not lease.reserved_until)
    return lease, [line for line in lines if line], may_extend, holder_may_release(lease, policy, now)


def _request_lines(request: LeaseRequest, standing: Standing, zone_name: str) -> list[str]:
    lines = [gettext("Number %(position)s in the queue") % {"position": standing.position}]
    if request.starts_at:
        lines.append(_from(request.starts_at, zone_name))
    if standing.over_quota:
        lines.append(gettext("It waits until one of your other leases ends."))
    elif standing.estimated_start:
        lines.append(gettext("Expected by %(time)s") % {"time": moment(standing.estimated_start, zone_name)})
    return lines


def _pool(pool: overview.Overview, user: User) -> dict[str, Any]:
    figures = {"free": pool.count(overview.FREE), "all": len(pool.places), "waiting": pool.waiting}
    locations = sorted({place.resource.location for place in pool.places} - {""})
    longest = pool.max_term_seconds
    return {
        "name": pool.resource_type,
        "figures": gettext("Free: %(free)s of %(all)s. Waiting: %(waiting)s.") % figures,
        "places": [(place.resource, place.state, *_state(place, user)) for place in pool.places[:MAX_ROWS]],
        "is_small": len(pool.places) <= PLACES_OPEN,
        "locations": locations if len(locations) > 1 else [],
        "limit": gettext("At most %(duration)s") % {"duration": formats.duration(longest)} if longest else "",
    }


def _state(place: overview.Place, user: User) -> tuple[str, str]:
    """A word for it, and how long that lasts."""
    if place.state == overview.FREE:
        return gettext("Free"), _until(place.next_lease.starts_at if place.next_lease else None, user.zone_name)
    if place.state == overview.IN_USE and place.lease:
        word = gettext("Yours") if place.lease.holder_id == user.id else gettext("In use")
        return word, _until(place.lease.booked_until(timezone.now()), user.zone_name)
    return gettext("Being cleaned up") if place.state == overview.CLEANUP else gettext("Out of service"), ""
