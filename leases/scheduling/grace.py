"""Cutting grace periods short where the next lease of an exclusive resource starts."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from core.db import bulk, sql
from core.db.comparing import replaced
from core.jobs import wake_for
from leases.models import Lease, Status
from leases.scheduling.bookings import LATEST
from leases.scheduling.duty_names import EXPIRE
from leases.scheduling.lookups import next_starts

COLUMNS = ("id", "resource_id", "ends_at", "grace_limit", "grace_until", "state", "due_at", "ended_at")
# Those that have ended are left out later, as in the query it would tempt the planner to read every open lease.
IN_GRACE = "resource_id = ANY(%s) AND grace_until > %s"
FIRST_IN_GRACE = f"""
    resource_id = %s AND grace_until >= %s AND id <> %s AND state NOT IN ('{Status.CANCELLED}', '{Status.EXPIRED}')
    ORDER BY grace_until LIMIT 1
"""


def fit_grace(resource_ids: set[UUID], in_hand: Sequence[Lease], now: datetime) -> None:
    """End each grace period on these exclusive resources no later than the next lease starts.

    A grace that is over stays over, even if the lease that cut it short has gone.
    """
    if not resource_ids:
        return
    known = {lease.id: lease for lease in in_hand}
    one = in_hand[0] if len(in_hand) == 1 else None
    if one and resource_ids == {one.resource_id} and "starts_at" not in replaced(one):
        with_grace = _around(one, now)
        found = (start for each in with_grace for start in next_starts(one.resource_id, each.ends_at or now))
        starts = {one.resource_id: sorted(found)}
    else:
        with_grace = [known.get(each.id, each) for each in _load(IN_GRACE, resource_ids, now) if not each.ended_at]
        starts = _all_starts(resource_ids) if with_grace else {}
    changed = []
    for lease in with_grace:
        later = starts[lease.resource_id]
        following = bisect_left(later, lease.ends_at or LATEST)
        until = min([lease.grace_limit or LATEST, *later[following : following + 1]])
        if until != lease.grace_until:
            lease.grace_until = until
            lease.due_at = until if lease.state == Status.GRACE else lease.due_at
            changed.append(lease)
    bulk.update(changed, ["grace_until", "due_at"])
    wake_for(EXPIRE, (lease.due_at for lease in changed))


def _around(lease: Lease, now: datetime) -> list[Lease]:
    """A lease that has not moved bears only on its own grace, and on that of the lease before it."""
    since = max(lease.starts_at or now, now + timedelta.resolution)
    others = _load(FIRST_IN_GRACE, lease.resource_id, since, lease.id)
    return [*others, lease] if not lease.ended_at and (lease.grace_until or now) > now else others


def _load(where: str, *params: sql.Param) -> list[Lease]:
    rows = sql.select_values(Lease, COLUMNS, where, *params)
    return [bulk.build(Lease, **dict(zip(COLUMNS, row, strict=True))) for row in rows]


def _all_starts(resource_ids: set[UUID]) -> dict[UUID, list[datetime]]:
    starts: dict[UUID, list[Any]] = defaultdict(list)
    begun = Lease.objects.filter(resource__any=resource_ids, ended_at=None, starts_at__isnull=False)
    for resource_id, start in begun.order_by("starts_at").values_list("resource", "starts_at"):
        starts[resource_id].append(start)
    return starts
