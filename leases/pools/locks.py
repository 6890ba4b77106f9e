"""One lock puts all changes to queues and quotas in order. It is taken after users, resources and leases.

Whoever holds it therefore never waits for one of those: they take the rows that are free, and leave the rest to the
sweep. It is not split by pool, because a quota and a bulk call both span pools.

A transaction of several steps, such as an import's batch, could hold it from one step and wait for a row in the next.
It therefore calls `lock_ahead`. If PostgreSQL still has to end a deadlock, `retry_deadlock` runs the request again.
"""

from collections.abc import Iterable
from uuid import UUID

from accounts.models import User
from core.db import sql
from core.db.locks import advisory_lock
from leases.models import Resource


def lock_pools() -> None:
    advisory_lock("pools")


def try_lock_resources(ids: Iterable[UUID]) -> dict[UUID, Resource]:
    """Those that no other transaction holds."""
    rows = Resource.objects.filter(id__any=set(ids)).select_for_update(no_key=True, skip_locked=True)
    return {resource.id: resource for resource in rows}


def try_lock_users(ids: Iterable[UUID]) -> dict[UUID, str]:
    """Those who are not being deleted or erased at this moment, each with their time zone."""
    return dict(sql.select_values(User, ("id", "timezone"), "id = ANY(%s)", set(ids), lock="FOR KEY SHARE SKIP LOCKED"))
