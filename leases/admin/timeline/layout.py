"""Placing bookings and free time on an axis. Positions become SVG attributes, which a strict CSP allows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, time, timedelta
from typing import NamedTuple
from urllib.parse import urlencode

from django.db.models import F, Window
from django.db.models.functions import RowNumber

from accounts.models import User
from core.values.spans import gaps_between
from leases import phrases
from leases.admin.display import TONES
from leases.admin.timeline.axis import Axis
from leases.models import Lease, Resource, Status
from leases.scheduling.bookings import EARLIEST, SOONER, Booking
from leases.selectors import overlapping

MAX_BARS = 1000  # On a page, shared evenly among its resources.
MAX_LANES = 12
LANE_HEIGHT = 32
MIN_WIDTH = 0.25  # Percent, so that the shortest booking can still be seen.
MINUTE = timedelta(minutes=1)
DRAWN_FIELDS = (
    "resource",
    "holder",
    "starts_at",
    "ends_at",
    "timezone",
    "state",
    "ended_at",
    "grace_until",
    "reserved_until",
    "exclusive",
    "fencing_token",
)


class Bar(NamedTuple):
    lease_id: str
    holder: str
    tone: str
    description: str
    x: float
    width: float
    y: int


class FreeSlot(NamedTuple):
    query: str  # Fills in the form for a new lease.
    x: float
    width: float


class Row(NamedTuple):
    resource: Resource
    bars: list[Bar]
    slots: list[FreeSlot]
    slots_y: int
    height: int
    is_partial: bool  # It has more bookings than can be drawn.


def lay_out(resources: Sequence[Resource], axis: Axis, now: datetime, *, bookable: bool) -> list[Row]:
    """A row for each resource, in two queries."""
    limit = MAX_BARS // max(len(resources), 5)
    place = Window(RowNumber(), partition_by="resource", order_by=F("starts_at").asc(nulls_first=True))
    found = Lease.objects.filter(overlapping(axis.start, axis.end), resource__any=[each.id for each in resources])
    numbered = found.only(*DRAWN_FIELDS).annotate(place=place)
    leases: list[Lease] = list(numbered.filter(place__lte=limit + 1).order_by("place"))
    holders = User.objects.filter(id__any={lease.holder_id for lease in leases} - {None}).defer("metadata")
    names: dict[object, str] = {user.id: str(user) for user in holders}
    by_resource = defaultdict(list)
    for lease in leases:
        by_resource[lease.resource_id].append(lease)

    rows = []
    for resource in resources:
        own = by_resource[resource.id]
        bars = []
        for lease, lane in _in_lanes(own[:limit]):
            status, holder = lease.shown_status(now), names.get(lease.holder_id, "No holder")
            booking, period = Booking.of(lease), phrases.period(lease.starts_at, lease.booked_until(now), axis.zone)
            x, width = axis.place(booking.start, booking.end)
            description = f"{holder}, {period}. {Status(status).label}.{SOONER * booking.is_reserved}"
            tone, y = TONES.get(status, ""), lane * LANE_HEIGHT
            bars.append(Bar(str(lease.id), holder, tone, description, x, max(width, MIN_WIDTH), y))
        bottom = max((bar.y + LANE_HEIGHT for bar in bars), default=0)
        slots = []
        if bookable and resource.in_service:
            taken = [Booking.of(lease) for lease in own] if resource.exclusive else []
            known_until = taken[-1].start if len(taken) > limit else axis.end
            gaps = gaps_between(((each.start, each.end) for each in taken), max(now, axis.start), known_until)
            slots = list(_free_slots(resource, gaps, axis, now))
        slots_y = 0 if resource.exclusive else bottom  # A shared one is always free, so it gets an empty lane.
        height = max(bottom, slots_y + LANE_HEIGHT if slots else LANE_HEIGHT)
        rows.append(Row(resource, bars, slots, slots_y, height, len(bars) < len(own)))
    return rows


def _in_lanes(leases: Sequence[Lease]) -> Iterator[tuple[Lease, int]]:
    """Each lease, by rising start, with the first lane that has room for it. Those that fit in none are left out."""
    ends = [EARLIEST] * MAX_LANES
    for lease in leases:
        booking = Booking.of(lease)
        if (lane := next((n for n, end in enumerate(ends) if end <= booking.start), None)) is not None:
            ends[lane] = booking.end
            yield lease, lane


def _free_slots(
    resource: Resource, gaps: Iterator[tuple[datetime, datetime]], axis: Axis, now: datetime
) -> Iterator[FreeSlot]:
    """The free part of each column, in whole minutes, as the form takes them."""
    lease = urlencode({"resource": resource.id, "timezone": axis.zone.key})
    for gap_start, gap_end in gaps:
        for column in axis.columns:
            start, end = max(gap_start, column.start), min(gap_end, column.end)
            if end - start < 2 * MINUTE:
                continue
            first = (start + MINUTE - timedelta.resolution).astimezone(axis.zone).replace(second=0, microsecond=0)
            last = end.astimezone(axis.zone)
            if first.time() == last.time() == time.min:
                term = f"starts_at={first.date()}&ends_at={last.date() - timedelta(1)}"
            else:
                term = f"ends_at={last:%Y-%m-%dT%H:%M}" + (f"&starts_at={first:%Y-%m-%dT%H:%M}" if start > now else "")
            yield FreeSlot(f"{lease}&{term}", *axis.place(start, end))
