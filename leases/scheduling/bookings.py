"""Who has an exclusive resource when. Whoever changes that holds the resource's lock."""

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple
from uuid import UUID

from django.utils import timezone

from accounts.auth.scopes import Scope
from accounts.models import User
from core.actors import Actor
from core.errors import Conflict
from core.values.spans import gaps_between
from leases import phrases
from leases.models import Lease, Resource
from leases.models.leases import booked_until
from leases.scheduling import lookups
from leases.selectors import overlapping
from leases.terms import stamp

EARLIEST, LATEST = datetime.min.replace(tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
SOONER = " That time is reserved for a running job, which may end sooner."
LOOK_AHEAD = 200  # Bookings among which a refusal looks for a gap.

Gap = tuple[datetime, datetime | None]


class Booking(NamedTuple):
    start: datetime
    end: datetime
    lease_id: UUID
    holder_id: UUID | None
    is_reserved: bool = False  # Its lease ends sooner, unless heartbeats go on.

    @classmethod
    def of(cls, lease: Lease) -> "Booking":
        end = lease.booked_until(timezone.now()) if lease.reserved_until else lease.ends_at
        return cls(lease.starts_at or EARLIEST, end or LATEST, lease.id, lease.holder_id, end != lease.ends_at)

    @classmethod
    def from_row(cls, row: Sequence[Any], now: datetime) -> "Booking":
        _, starts_at, ends_at, reserved_until, lease_id, holder_id = row
        end = booked_until(ends_at, reserved_until, now)
        return cls(starts_at or EARLIEST, end or LATEST, lease_id, holder_id, end != ends_at)


class Calendar:
    """The bookings that could be in the way of some leases, read with one query. Give it their final terms."""

    def __init__(self, leases: Iterable[Lease]) -> None:
        self._by_resource: dict[UUID, list[Booking]] = defaultdict(list)
        self._placed: dict[UUID, tuple[UUID, Booking]] = {}
        exclusive = [lease for lease in leases if lease.exclusive]
        if not exclusive:
            return
        wanted, now = [Booking.of(lease) for lease in exclusive], timezone.now()
        start, end = min(each.start for each in wanted), max(each.end for each in wanted)
        rows: Iterable[Any]
        if len(exclusive) == 1:  # One of the two may be the lease itself.
            rows = lookups.bookings_from(exclusive[0].resource_id, start, 2, now)
        else:
            rows = Lease.objects.filter(
                overlapping(None if start == EARLIEST else start, None if end == LATEST else end),
                resource__any={lease.resource_id for lease in exclusive},
                exclusive=True,
            ).values_list(*lookups.COLUMNS)
        for row in rows:
            self._place(row[0], Booking.from_row(row, now))

    def in_the_way(self, lease: Lease) -> Booking | None:
        """The first booking that overlaps the lease."""
        if not lease.exclusive:
            return None
        wanted, bookings = Booking.of(lease), self._by_resource[lease.resource_id]
        first = bisect_right(bookings, wanted.start, key=attrgetter("end"))  # They never overlap, so ends rise too.
        others = (each for each in bookings[first : first + 2] if each.lease_id != lease.id)
        return next((each for each in others if each.start < wanted.end), None)

    def book(self, lease: Lease, actor: Actor) -> None:
        """Enter the lease's term in place of any that it had, or refuse."""
        if other := self.in_the_way(lease):
            refusal = taken(lease.resource, other, actor)
            refusal.plain = partial(_explain_overlap, lease, Booking.of(lease), other, actor)
            raise refusal
        if placed := self._placed.pop(lease.id, None):
            self._by_resource[placed[0]].remove(placed[1])
        if lease.exclusive:
            self._place(lease.resource_id, Booking.of(lease))

    def _place(self, resource_id: UUID, booking: Booking) -> None:
        insort(self._by_resource[resource_id], booking, key=attrgetter("start"))
        self._placed[booking.lease_id] = resource_id, booking


def name_for(resource: Resource, actor: Actor) -> str:
    """What a refusal calls a resource. A key that can only write may not read its name, often an address."""
    return resource.name if actor.can(Scope.LEASE_READ) or actor.user_id else "This resource"


def taken(resource: Resource, other: Booking, actor: Actor) -> Conflict:
    since = "" if other.start == EARLIEST else f" from {stamp(other.start)}"
    until = "with no end" if other.end == LATEST else f"until {stamp(other.end)}"
    whose = ""
    if _may_know(other, actor):
        whose = f", by the lease {other.lease_id}" + (f" of the user {other.holder_id}" if other.holder_id else "")
    message = f"{name_for(resource, actor)} is taken{since} {until}{whose}."
    return Conflict(message + SOONER * other.is_reserved, field="resource_id", code="resource_taken")


def _may_know(booking: Booking, actor: Actor) -> bool:
    return actor.can(Scope.LEASE_READ) or (booking.holder_id is not None and booking.holder_id == actor.user_id)


def _explain_overlap(lease: Lease, wanted: Booking, other: Booking, actor: Actor) -> str:
    """Who has the resource, until when, and when it is next free."""
    now, zone = timezone.now(), phrases.zone_of(lease)
    holder = User.objects.filter(id=other.holder_id).first() if other.holder_id and _may_know(other, actor) else None
    start = None if other.start <= min(now, wanted.start) else other.start
    period = phrases.period(start, None if other.end == LATEST else other.end, zone)
    verb = "was" if other.end <= now else "is"
    booked = f"{name_for(lease.resource, actor)} {verb} booked{f' by {holder}' if holder else ''} {period}."
    booked += SOONER * other.is_reserved
    if other.end <= now or other.end == LATEST:
        return booked
    gaps, unread = _next_gaps(lease.resource, other.end, now)
    if not gaps and not unread:
        return f"{booked} It is not free at any time after that."
    if not gaps or (unread and gaps[0][1] is None):
        then = f" It is free after its last one, from {phrases.start_at(gaps[0][0], zone)}." if gaps else ""
        return f"{booked} There is no gap in its next {LOOK_AHEAD} bookings.{then}"
    start, end = gaps[0]
    free = f"{booked} It is next free {'then' if start == other.end else f'on {phrases.start_at(start, zone)}'}"
    length = wanted.end - wanted.start
    if end is None or end - start >= length:
        return f"{free}."
    free += f", but only until {phrases.end_at(end, zone)}."
    enough = next((start for start, end in gaps if end is None or end - start >= length), None)
    return f"{free} It is free for long enough from {phrases.start_at(enough, zone)}." if enough else free


def _next_gaps(resource: Resource, start: datetime, now: datetime) -> tuple[list[Gap], bool]:
    """The gaps among the next bookings and after the last one, and whether some in between were not read."""
    if not resource.in_service:
        return [], False
    rows = lookups.bookings_from(resource.id, start, LOOK_AHEAD + 1, now)
    bookings = sorted(each for row in rows if (each := Booking.from_row(row, now)).end > start)
    if len(bookings) <= LOOK_AHEAD:
        return _gaps(bookings, start, None), False
    last = max(Booking.from_row(row, now) for row in [*rows, *lookups.last_bookings(resource.id, start)])
    return _gaps([*bookings[:LOOK_AHEAD], bookings[LOOK_AHEAD]._replace(end=last.end)], start, None), True


def _gaps(bookings: Iterable[Booking], start: datetime, end: datetime | None) -> list[Gap]:
    gaps = gaps_between(((booking.start, booking.end) for booking in bookings), start, end or LATEST)
    return [(begins, None if ends == LATEST else ends) for begins, ends in gaps]


def free_periods(resource: Resource, start: datetime, end: datetime | None, shortest: int = 0) -> list[Gap]:
    """The gaps of at least `shortest` seconds between a resource's bookings within a period. None is an open end."""
    if not resource.in_service:
        return []
    rows = resource.leases.filter(overlapping(start, end), exclusive=True).values_list(*lookups.COLUMNS)
    now = timezone.now()
    periods = _gaps((Booking.from_row(row, now) for row in rows) if resource.exclusive else [], start, end)
    return [(begins, ends) for begins, ends in periods if ends is None or (ends - begins).total_seconds() >= shortest]


def holder_of_token(resource: Resource, token: int, now: datetime) -> Lease:
    """The lease that has the resource at this moment under this token."""
    if token == resource.last_fencing_token:
        for lease in resource.leases.filter(fencing_token=token, ended_at=None):
            if not lease.is_over(now):
                return lease
    raise stale_token(token)


def stale_token(token: int) -> Conflict:
    return Conflict(f"The fencing token {token} is not current.", field="fencing_token", code="stale_fencing_token")
