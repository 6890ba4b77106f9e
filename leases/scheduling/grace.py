"""Cutting grace periods short where the next lease of an exclusive resource starts."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from uuid import UUID

from core.db import bulk, sql
from core.db.comparing import replaced
from core.jobs import wake_for
from leases.models import Lease, Status
from leases.scheduling.bookings import LATEST
from leases.scheduling.duty_names import EXPIRE
from leases.scheduling.lookups import later_starts, next_starts

COLUMNS = ("id", "resource_id", "ends_at", "grace_limit", "grace_until", "state", "due_at", "ended_at")
# Those that have ended are left out later, as in the query it would tempt the planner to read every open lease.
IN_GRACE = "resource_id = ANY(%s) AND grace_until >= %s"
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
    if one and resource_ids == {one.resource_id}:
        with_grace = _around(one, now)
        found = (start for each in with_grace for start in next_starts(one.resource_id, each.ends_at or now))
        starts = {one.resource_id: sorted(found)}
    else:
        since = now + timedelta.resolution
        if resource_ids <= {lease.resource_id for lease in in_hand}:  # No lease bears on a grace that ends before it.
            since = min(start for lease in in_hand for start in _old_and_new_start(lease, now))
        with_grace = [known.get(each.id, each) for each in _load(IN_GRACE, resource_ids, since) if not each.ended_at]
        starts = _starts_after(resource_ids, min(each.ends_at or now for each in with_grace)) if with_grace else {}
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


def _old_and_new_start(lease: Lease, now: datetime) -> set[datetime]:
    """Any that has passed counts as just ahead, so that no grace is found which is over."""
    starts = lease.starts_at, replaced(lease).get("starts_at", lease.starts_at)
    return {max(start or now, now + timedelta.resolution) for start in starts}


def _around(lease: Lease, now: datetime) -> list[Lease]:
    """A lease bears only on its own grace, and on that of the lease before it, where it is and where it was."""
    found = (_load(FIRST_IN_GRACE, lease.resource_id, since, lease.id) for since in _old_and_new_start(lease, now))
    others = list({each.id: each for some in found for each in some}.values())
    return [*others, lease] if not lease.ended_at and (lease.grace_until or now) > now else others


def _load(where: str, *params: sql.Param) -> list[Lease]:
    rows = sql.select_values(Lease, COLUMNS, where, *params)
    return [bulk.build(Lease, **dict(zip(COLUMNS, row, strict=True))) for row in rows]


def _starts_after(resource_ids: set[UUID], after: datetime) -> dict[UUID, list[datetime]]:
    starts = defaultdict(list)
    for start, resource_id in sorted(later_starts(resource_ids, after)):
        starts[resource_id].append(start)
    return starts
