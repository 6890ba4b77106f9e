"""Which request gets which resource now, and when the others can expect theirs. Nothing here writes.

A request for "as soon as possible" is granted if it fits before a free resource's next booking. That delays no earlier
request, which would have had the resource if it fitted. Only a booking of a later period can delay one, so it must
keep clear of the `Forecast`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import reduce
from heapq import merge
from math import ceil, inf
from operator import attrgetter, or_
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet

from leases.models import LeaseRequest, Resource
from leases.pools.board import Board, gap_around, waiting, without
from leases.pools.quotas import Quotas, Span
from leases.scheduling.bookings import LATEST
from leases.terms import MAX_DURATION

FORECAST_DEPTH = 200  # Requests that are planned one by one. Those behind them are allowed for by their totals.
HAND_OVER = timedelta(minutes=1)  # Kept free after a forecast lease, as its grant comes a little late.
DEFAULT_CLEANUP_SECONDS = 3600
FIRST_PAGE, LARGEST_PAGE = 4, 256  # The first request in line is nearly always the one.
MAX_GAPS_IN_QUERY = 100
INSTANT = timedelta(microseconds=1)


class Grant(NamedTuple):
    request: LeaseRequest
    resource: Resource
    span: Span


def cleanup_time(resource: Resource) -> timedelta:
    return timedelta(seconds=(resource.cleanup_seconds or DEFAULT_CLEANUP_SECONDS) if resource.needs_cleanup else 0)


class Queue:
    """Walks a pool's waiting requests in order, and lets the database pass over those that stand no chance."""

    def __init__(self, board: Board, quotas: Quotas | None = None) -> None:
        self.board, self.quotas = board, quotas or Quotas(board.policies, board.now)
        self.held_by_quota = False
        self._full: set[UUID] = set()  # Holders who can have nothing in this pool at this moment.

    def walk(self, narrow: Callable[[], Q | None], *, dated: bool, after: int = 0) -> Iterator[LeaseRequest]:
        """`narrow` is asked again for each page, and None ends the walk."""
        size, pool = FIRST_PAGE, self.board.pool
        if not (pool.waiting_dated if dated else pool.waiting - pool.waiting_dated):
            return
        while (condition := narrow()) is not None:
            rows = self.rows(dated=dated).filter(condition, number__gt=after)
            page = list(rows[:size])
            if self.board.has_quota:
                self.quotas.load(request.holder_id for request in page)
            yield from page
            if len(page) < size:
                return
            after, size = page[-1].number, min(size * 4, LARGEST_PAGE)

    def rows(self, *, dated: bool) -> QuerySet[LeaseRequest]:
        rows = waiting(self.board.pool, self.board.now).filter(starts_at__isnull=not dated)
        return rows.exclude(holder__any=self._full) if self._full and not dated else rows

    def within_quota(self, request: LeaseRequest, resources: list[Resource]) -> list[Resource]:
        """Those of the resources that the holder's quota would let the request have now."""
        board, holder_id = self.board, request.holder_id
        if not board.has_quota:
            return resources
        policies = {policy.id: policy for policy in map(board.policy_of, resources)}
        refusing = {
            key for key, each in policies.items() if not self.quotas.allows(holder_id, each, board.span_of(request))
        }
        if refusing:
            self.held_by_quota = True
            moment = board.now, board.now + INSTANT
            every = {policy.id: policy for policy in map(board.policy_of, board.in_service)}
            if not any(self.quotas.allows(holder_id, policy, moment) for policy in every.values()):
                self._full.add(holder_id)
        return [resource for resource in resources if board.policy_of(resource).id not in refusing]

    def grants(self, limit: int, *, after: int = 0) -> list[Grant]:
        """The first requests after this number that can be granted now. The board and the quotas take each one in."""
        board, granted = self.board, list[Grant]()
        forecast: Forecast | None = None
        walks = (
            self.walk(self._fits_now, dated=False, after=after),
            self.walk(self._fits_later, dated=True, after=after),
        )
        for request in merge(*walks, key=attrgetter("number")):
            span = board.span_of(request)
            if request.starts_at:
                free = [each for each in board.suiting(request) if gap_around(board.gaps[each.id], span)]
            else:
                free = [each for each in board.suiting(request) if span[1] <= (board.free_until(each) or board.now)]
            free = self.within_quota(request, free)
            if free and request.starts_at:
                forecast = forecast or Forecast(self, {each.request.id for each in granted})
                forecast.plan_up_to(request.number)
                free = [each for each in free if not forecast.is_promised(each, span)]
            if free:
                resource = min(free, key=lambda each: self._waste(each, span))
                board.take(resource, span)
                self.quotas.add(request.id, request.holder_id, board.policy_of(resource), span)
                granted.append(Grant(request, resource, span))
                forecast = None
                if len(granted) == limit:
                    break
        return granted

    def _waste(self, resource: Resource, span: Span) -> tuple[int, datetime]:
        """Prefer the resource that the fewest others ask for, and then the shortest gap."""
        _, end = gap_around(self.board.gaps[resource.id], span) or span
        return len(self.board.keys_matching(resource)), end

    def _fits_now(self) -> Q | None:
        board, longest = self.board, defaultdict[int, float](float)
        for resource in board.in_service:
            if until := board.free_until(resource):
                seconds = min((until - board.now).total_seconds(), board.policy_of(resource).max_term_seconds or inf)
                for key in board.keys_matching(resource):
                    longest[key] = max(longest[key], seconds)
        options = [Q(criteria_key=key, duration_seconds__lte=int(seconds)) for key, seconds in longest.items()]
        return reduce(or_, options) if options else None

    def _fits_later(self) -> Q | None:
        widest: list[Span] = []  # Those that lie within no other.
        for start, end in sorted(gap for gaps in self.board.gaps.values() for gap in gaps):
            if not widest or end > widest[-1][1]:
                widest.append((start, end))
        if len(widest) > MAX_GAPS_IN_QUERY:
            return Q()
        options = [Q(starts_at__gte=start) & (Q() if end == LATEST else Q(ends_at__lte=end)) for start, end in widest]
        return reduce(or_, options) if options else None

    def someone_waits_for(self, resource: Resource, span: Span, holder_id: UUID | None) -> bool:
        """Whether anyone else, within their quota, waits for something that the resource could give in this span."""
        others = Q(criteria_key__in=self.board.keys_matching(resource)) & ~Q(holder=holder_id)
        meanwhile = others & Q(ends_at__gt=span[0]) & (Q() if span[1] == LATEST else Q(starts_at__lt=span[1]))
        walks = self.walk(lambda: others, dated=False), self.walk(lambda: meanwhile, dated=True)
        return any(
            resource in self.board.suiting(request) and self.within_quota(request, [resource])
            for walk in walks
            for request in walk
        )


class Forecast:
    """The earliest slot for each request that waits for "as soon as possible", if every lease runs to its end.

    A request that is over its holder's quota gets none, and so blocks nobody.
    """

    def __init__(self, queue: Queue, granted: set[UUID] | None = None) -> None:
        self._queue, self._board, self._granted = queue, queue.board, granted or set()
        self._gaps = dict(self._board.gaps)
        keys = {key for resource in self._board.in_service for key in self._board.keys_matching(resource)}
        self._requests = queue.walk(lambda: Q(criteria_key__in=keys), dated=False)
        self._next = next(self._requests, None)
        self._depth = 0
        self._promised: dict[UUID, list[Span]] = defaultdict(list)
        self._crowded: dict[tuple[int, ...], bool] = {}
        self._limit: int | None = None
        self.starts: dict[UUID, datetime] = {}  # By a request's id.

    def plan_up_to(self, number: int) -> None:
        """Give slots to the requests that came before this number."""
        self._limit = number
        self._crowded = {keys: True for keys, crowded in self._crowded.items() if crowded}
        while self._next and self._next.number < number and self._depth < FORECAST_DEPTH:
            if self._next.id not in self._granted:
                self._place(self._next)
            self._next = next(self._requests, None)

    def _place(self, request: LeaseRequest) -> None:
        best: tuple[Span, Resource] | None = None
        resources = self._queue.within_quota(request, self._board.suiting(request))
        self._depth += bool(resources)
        duration = request.duration
        for resource in resources:
            gap = next((gap for gap in self._gaps[resource.id] if gap[1] - gap[0] > duration), None)
            if gap and (best is None or gap[0] < best[0][0]):
                best = gap, resource
        if best:
            (start, end), resource = best
            span = start, start + min(end - start, duration + HAND_OVER + cleanup_time(resource))
            self._gaps[resource.id] = without(self._gaps[resource.id], span)
            self._promised[resource.id].append(span)
            vacated = resource.cleanup_since if start <= self._board.now else None
            self.starts[request.id] = max(start, (vacated or start) + cleanup_time(resource))

    def is_promised(self, resource: Resource, span: Span) -> bool:
        """Whether booking this span could delay one of the requests that have been planned for."""
        if any(start < span[1] and end > span[0] for start, end in self._promised[resource.id]):
            return True
        gap = gap_around(self._gaps[resource.id], span)
        if gap and (gap[1] - gap[0]).total_seconds() < (self._board.pool.shortest_seconds or 0):
            return False
        return self.is_crowded(resource) and span[0] < (self._served_by(resource) or LATEST)

    def _served_by(self, resource: Resource) -> datetime | None:
        """A time by which the whole queue is done with the resource, from the pool's totals.

        A request gets it only if none of its equals is free sooner. That is at the latest when they have shared all the
        waiting time evenly.
        """
        board, keys = self._board, set(self._board.keys_matching(resource))
        free_from = [
            (gaps[-1][0] - board.now).total_seconds()
            for each in board.in_service
            if (gaps := board.gaps[each.id]) and gaps[-1][1] == LATEST
            if each.policy_id == resource.policy_id and keys <= set(board.keys_matching(each))
        ]
        if not free_from:
            return None
        pool, between = board.pool, (HAND_OVER + max(map(cleanup_time, board.in_service))).total_seconds()
        last_start = (sum(free_from) + pool.waiting_seconds + pool.waiting * between) / len(free_from)
        seconds = last_start + (pool.longest_seconds or 0) + between
        return board.now + timedelta(seconds=ceil(seconds)) if seconds <= MAX_DURATION else None

    def is_crowded(self, resource: Resource) -> bool:
        """Whether requests beyond the forecast's depth wait for the resource."""
        if self._next is None or self._limit is None or self._next.number >= self._limit:
            return False
        keys = tuple(self._board.keys_matching(resource))
        if keys not in self._crowded:
            rest = self._queue.rows(dated=False).filter(number__gte=self._next.number, number__lt=self._limit)
            self._crowded[keys] = rest.filter(criteria_key__in=keys).exists()
        return self._crowded[keys]

    def promised_until(self, resource: Resource) -> datetime | None:
        if self.is_crowded(resource):
            return self._served_by(resource)
        return max(end for _, end in self._promised[resource.id])
