"""A pool at one moment: its resources, when each is free, and which of them suit a request."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet

from core.values.spans import gaps_between
from leases.models import Lease, LeaseRequest, NoticePolicy, Pool, Resource
from leases.models.leases import booked_until
from leases.pools.quotas import Span
from leases.scheduling.bookings import EARLIEST, LATEST
from leases.selectors import Policies

IN_A_POOL = Q(exclusive=True, deleted_at=None) & ~Q(type="")


class Criteria(NamedTuple):
    """How a request narrows its pool."""

    location: str
    metadata: Mapping[str, Any]
    self_service: bool

    @classmethod
    def of(cls, request: LeaseRequest) -> "Criteria":
        return cls(request.location, request.metadata, request.self_service)

    def match(self, resource: Resource, policy: NoticePolicy) -> bool:
        return (
            (policy.holder_can_book or not self.self_service)
            and self.location.casefold() in ("", resource.location.casefold())
            and all(_has(resource.metadata, name, value) for name, value in self.metadata.items())
        )


def _has(metadata: Mapping[str, Any], name: str, value: Any) -> bool:
    """Forms and spreadsheets store 80 as text, and programs ask for it as a number."""
    return name in metadata and (metadata[name] == value or str(metadata[name]) == str(value))


def members(resource_type: str) -> QuerySet[Resource]:
    return Resource.objects.filter(IN_A_POOL, type=resource_type)


def waiting(pool: Pool, now: datetime) -> QuerySet[LeaseRequest]:
    """The pool's queue, first come first."""
    not_lapsed = Q(lapses_at=None) | Q(lapses_at__gt=now)
    return LeaseRequest.objects.filter(not_lapsed, pool=pool, closed_at=None).order_by("number")


def open_bookings(resource_ids: Iterable[UUID]) -> QuerySet[Lease]:
    return Lease.objects.filter(resource__any=set(resource_ids), ended_at=None, exclusive=True)


def free_spans(resource_ids: Iterable[UUID], now: datetime) -> dict[UUID, list[Span]]:
    """The gaps between each resource's bookings from now on, earliest first."""
    ids, booked = set(resource_ids), defaultdict(list)
    rows = open_bookings(ids).values_list("resource", "starts_at", "ends_at", "reserved_until")
    for key, start, end, reserved in rows if ids else ():
        booked[key].append((start or EARLIEST, booked_until(end, reserved, now) or LATEST))
    return {key: list(gaps_between(booked[key], now, LATEST)) for key in ids}


def gap_around(gaps: Iterable[Span], span: Span) -> Span | None:
    return next((gap for gap in gaps if gap[0] <= span[0] and span[1] <= gap[1]), None)


def without(gaps: Iterable[Span], span: Span) -> list[Span]:
    pieces = (piece for start, end in gaps for piece in ((start, min(end, span[0])), (max(start, span[1]), end)))
    return [(start, end) for start, end in pieces if start < end]


class Board:
    """It is read with three queries, whatever the length of the queue and of the resources' histories."""

    def __init__(self, pool: Pool, now: datetime) -> None:
        self.pool, self.now = pool, now
        self.members = sorted(members(pool.type), key=lambda resource: (resource.name, resource.id))
        self.in_service = [resource for resource in self.members if resource.in_service]
        self.policies = Policies(resource.policy_id for resource in self.members)
        self.gaps = free_spans((resource.id for resource in self.in_service), now)
        examples = {resource.policy_id: resource for resource in self.members}
        self._policy = {key: self.policies.of_resource(resource) for key, resource in examples.items()}
        self._matching: dict[int, list[Resource]] = {}

    def policy_of(self, resource: Resource) -> NoticePolicy:
        return self._policy[resource.policy_id]

    @property
    def has_quota(self) -> bool:
        return any(policy.max_leases_per_holder for policy in self._policy.values())

    def keys_matching(self, resource: Resource) -> list[int]:
        """The `criteria_key` of each kind of waiting request that the resource would do for."""
        policy = self.policy_of(resource)
        return [int(key) for key, values in self.pool.criteria.items() if Criteria(*values).match(resource, policy)]

    def suiting(self, request: LeaseRequest) -> list[Resource]:
        """The resources in service that the request could have, if they were free."""
        if request.criteria_key not in self._matching:
            criteria = Criteria.of(request)
            matching = [each for each in self.in_service if criteria.match(each, self.policy_of(each))]
            self._matching[request.criteria_key] = matching
        return [each for each in self._matching[request.criteria_key] if self._allows(self.policy_of(each), request)]

    def _allows(self, policy: NoticePolicy, request: LeaseRequest) -> bool:
        seconds = request.duration_seconds
        in_range = (policy.min_term_seconds or 0) <= seconds <= (policy.max_term_seconds or seconds)
        return in_range and not is_too_far_ahead(request.starts_at, policy, self.now)

    def free_until(self, resource: Resource) -> datetime | None:
        """How long the resource can be had from this moment, if at all."""
        gaps = self.gaps[resource.id]
        return gaps[0][1] if gaps and gaps[0][0] <= self.now and resource.used_by is None else None

    def span_of(self, request: LeaseRequest) -> Span:
        """The term that the request would get if it were granted now."""
        start = request.starts_at or self.now
        return start, start + request.duration

    def take(self, resource: Resource, span: Span) -> None:
        self.gaps[resource.id] = without(self.gaps[resource.id], span)


def is_too_far_ahead(start: datetime | None, policy: NoticePolicy, now: datetime) -> bool:
    return bool(start and policy.book_ahead_seconds and start > now + timedelta(seconds=policy.book_ahead_seconds))
