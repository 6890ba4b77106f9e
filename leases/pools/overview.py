"""What each pool looks like at this moment, for the console, members and the API."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from django.db.models import OuterRef, QuerySet, Subquery

from leases.models import Lease, NoticePolicy, Pool, Resource
from leases.pools.board import IN_A_POOL
from leases.scheduling.bookings import Booking
from leases.selectors import Policies

FREE, IN_USE, CLEANUP, OUT = "free", "in_use", "cleanup", "out_of_service"


class Place(NamedTuple):
    resource: Resource
    policy: NoticePolicy
    state: str
    lease: Lease | None  # The one that has it now.
    next_lease: Lease | None


@dataclass
class Overview:
    resource_type: str
    places: list[Place]
    waiting: int

    def count(self, state: str) -> int:
        return sum(place.state == state for place in self.places)

    @property
    def counts(self) -> dict[str, int]:
        return {state: self.count(state) for state in (FREE, IN_USE, CLEANUP, OUT)}

    @property
    def min_term_seconds(self) -> int | None:
        return min(place.policy.min_term_seconds or 0 for place in self.places) or None

    @property
    def max_term_seconds(self) -> int | None:
        limits = [place.policy.max_term_seconds or 0 for place in self.places]
        return max(limits) if all(limits) else None


def overviews(resources: QuerySet[Resource], now: datetime) -> list[Overview]:
    """All the pools that these resources make up, by name, in four queries."""
    rows = _with_first_bookings(resources.filter(IN_A_POOL), now).defer("description", "metadata")
    found = list(rows.order_by("type", "name", "id"))
    policies, bookings = Policies(each.policy_id for each in found), defaultdict(list)
    ids = {key for each in found for key in (each.first_booking, each.second_booking, each.open_booking) if key}
    for lease in Lease.objects.filter(id__any=ids, ended_at=None).defer("notes", "metadata", "cancel_reason"):
        bookings[lease.resource_id].append(lease)
    waiting, pools = dict(Pool.objects.filter(waiting__gt=0).values_list("type", "waiting")), []
    for name, own in groupby(found, attrgetter("type")):
        places = [_place(each, policies.of_resource(each), bookings[each.id], now) for each in own]
        pools.append(Overview(name, places, waiting.get(name, 0)))
    return pools


def _with_first_bookings(resources: QuerySet[Resource], now: datetime) -> QuerySet[Any]:
    """Bookings never overlap, so the present one and the next are among the two that end first and one with no end."""
    booked = Lease.objects.filter(resource=OuterRef("id"), ended_at=None, exclusive=True).order_by("ends_at")
    ending = booked.filter(ends_at__gt=now).values("id")
    return resources.annotate(
        first_booking=Subquery(ending[:1]),
        second_booking=Subquery(ending[1:2]),
        open_booking=Subquery(booked.filter(ends_at=None).values("id")[:1]),
    )


def _place(resource: Resource, policy: NoticePolicy, leases: Iterable[Lease], now: datetime) -> Place:
    ahead = sorted(leases, key=Booking.of)
    current = ahead.pop(0) if ahead and Booking.of(ahead[0]).start <= now else None
    if resource.used_by and not (current and current.fencing_token):
        state = CLEANUP
    else:
        state = OUT if not resource.in_service else IN_USE if current else FREE
    return Place(resource, policy, state, current, next(iter(ahead), None))
