"""The few bookings around a moment, found by index however many a resource has.

An exclusive resource's bookings never overlap, so the order of their ends is also the order of their starts.
"""

from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from core.db import sql
from leases.models import Lease, Status

COLUMNS = ("resource", "starts_at", "ends_at", "reserved_until", "id", "holder")
CLOCK_SKEW = timedelta(minutes=1)  # Another host may have expired a lease that, by this clock, has yet to end.

# The condition of the index `lease_booked`. With a plain `=`, PostgreSQL drops the resource from the order. Where one
# resource has most bookings, it then walks `lease_ending` through all of those to answer for another resource.
_BOOKED = 'resource_id IN (%s, NULL) AND ended_at IS NULL AND t."exclusive"'
_FIRST, _LAST = "ORDER BY resource_id, ends_at", "ORDER BY resource_id DESC, ends_at DESC"
_OPEN_ENDED = f"{_BOOKED} AND ends_at IS NULL {_FIRST} LIMIT 1"
_ENDING_AFTER = f"{_BOOKED} AND ends_at > %s {_FIRST}"
_ENDING_LAST = f"{_BOOKED} AND ends_at > %s {_LAST} LIMIT 1"
_ENDING_BEFORE = f"{_BOOKED} AND ends_at <= %s {_LAST} LIMIT 1"
_EXPIRED_AFTER = f"""
    resource_id = %s AND t."exclusive" AND ended_at IS NOT NULL AND state <> '{Status.CANCELLED}' AND deleted_at IS NULL
    AND ends_at > %s AND ends_at <= %s ORDER BY ends_at
"""


def bookings_from(resource_id: UUID, start: datetime, count: int, now: datetime) -> list[Any]:
    """Rows of `COLUMNS`, in no order. Among them are the first `count` bookings that reach past `start`."""
    limit = f"LIMIT {count}"  # As a parameter, it would have PostgreSQL plan the query anew each time.
    clauses, params = (_OPEN_ENDED, f"{_ENDING_AFTER} {limit}"), (resource_id, resource_id, start, resource_id, start)
    if start > now:  # The one before may have reserved more than its term.
        return sql.select_values(Lease, COLUMNS, (*clauses, _ENDING_BEFORE), *params)
    return sql.select_values(Lease, COLUMNS, (*clauses, f"{_EXPIRED_AFTER} {limit}"), *params, now + CLOCK_SKEW)


def next_starts(resource_id: UUID, after: datetime) -> list[datetime]:
    """Among them is the start of the first booking that has not ended, and reaches past this time."""
    clauses = (_OPEN_ENDED, f"{_ENDING_AFTER} LIMIT 1")
    rows = sql.select_values(Lease, ("starts_at",), clauses, resource_id, resource_id, after)
    return [start for (start,) in rows if start]


def later_starts(resource_ids: set[UUID], after: datetime) -> list[tuple[datetime, UUID]]:
    """The start and the resource of each booking that has not ended, and reaches past this time."""
    booked = 'resource_id = ANY(%s) AND ended_at IS NULL AND t."exclusive"'
    clauses = (f"{booked} AND ends_at IS NULL", f"{booked} AND ends_at > %s")
    rows = sql.select_values(Lease, ("starts_at", "resource"), clauses, resource_ids, resource_ids, after)
    return [(start, resource_id) for start, resource_id in rows if start]


def last_bookings(resource_id: UUID, after: datetime) -> list[Any]:
    """Rows of `COLUMNS`: the booking with the latest end after this time, and any that has no end."""
    return sql.select_values(Lease, COLUMNS, (_OPEN_ENDED, _ENDING_LAST), resource_id, resource_id, after)
