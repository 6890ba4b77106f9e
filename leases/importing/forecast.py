"""How many messages some leases will cause before a given time."""

from collections.abc import Iterable
from copy import copy
from datetime import datetime

from leases import planning
from leases.models import Lease, NoticePolicy
from leases.notices import audience
from leases.selectors import Policies


def messages_before(leases: Iterable[Lease], limit: datetime) -> int:
    """Each counts once for each person, whatever their channels and preferences."""
    due = [lease for lease in leases if lease.due_at and lease.due_at < limit]
    if not due:
        return 0
    policies = Policies.for_leases(due)
    return sum(_notices(copy(lease), policies.of(lease), limit) * len(audience(lease, policies)) for lease in due)


def _notices(lease: Lease, policy: NoticePolicy, limit: datetime) -> int:
    count = 0
    while (at := planning.next_notice(lease, policy)) and at < limit:
        count, lease.last_notice_at = count + 1, at
    if policy.notify_at_expiry and not planning.renewal_time(lease, policy):
        count += sum(at < limit for at in {lease.ends_at, lease.grace_until} if at)
    return count
