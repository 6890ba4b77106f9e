"""Who is told about a lease, and whether that reaches anyone."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import timedelta
from typing import NamedTuple
from uuid import UUID

from accounts.fallback import main_channels
from accounts.models import User
from accounts.preferences.categories import LEASES
from accounts.selectors.groups import is_member
from leases.models import Lease, NoticePolicy
from leases.selectors import Policies
from notifications.outbox.groups import GroupReach
from notifications.outbox.reach import Reach

LONG_TERM = timedelta(days=7, hours=-1)  # A week, even one in which the clocks go forward.


class Person(NamedTuple):
    name: str
    timezone: str
    is_active: bool


def load_people(user_ids: list[UUID]) -> dict[UUID, Person]:
    rows = User.objects.filter(id__any=user_ids).values_list("id", *Person._fields) if user_ids else ()
    return {user_id: Person(*values) for user_id, *values in rows}


def audience(lease: Lease, policies: Policies, *, holder: bool = True) -> list[UUID]:
    """Those whom the lease's policy names. Without `holder`, only those who look after the lease."""
    policy = policies.of(lease)
    own = (holder and policy.notify_holder and lease.holder_id, policy.notify_manager and lease.manager_id)
    users = [user_id for user_id in own if user_id] + policies.named_users[policy.id]
    return list(dict.fromkeys(users)) if len(users) > 1 else users


def deciders(lease: Lease, policies: Policies) -> list[UUID]:
    """Those who may decide from a notice's link. The holder is often the other party, so needs the policy's leave."""
    policy = policies.of(lease)
    in_charge = [lease.manager_id] if lease.manager_id else policies.named_users[policy.id]
    holder = [lease.holder_id] if lease.holder_id and policy.holder_can_release else []
    return [*in_charge, *policies.second_people(policy), *holder]


def may_decide(user_id: UUID | None, lease: Lease, policies: Policies) -> bool:
    """As `deciders`, with the members of a second group that is too large to list."""
    return user_id in deciders(lease, policies) or is_member(user_id, policies.of(lease).escalate_to_group)


def is_long(lease: Lease) -> bool:
    """Whether the lease lasts a week or more. The administrators then get its notices if nobody else can."""
    if lease.deadline_at:
        return True
    return lease.starts_at is None or lease.ends_at is None or lease.ends_at - lease.starts_at >= LONG_TERM


def _counted(policy: NoticePolicy) -> list[str]:
    """The inbox counts only where it is the whole plan: most holders have no way to open it."""
    return main_channels(policy.channels, policy.fallback)


class Reachable:
    """Which of these users a policy's notices would reach. Make one for each batch."""

    def __init__(self, user_ids: Iterable[UUID]) -> None:
        self._mentions = Counter(user_ids)
        self._loaded: dict[bool, Reach] = {}
        self._reasons: dict[UUID, tuple[list[str], dict[UUID, str]]] = {}  # By policy, with its channels.
        self._groups = GroupReach()

    def any_of(self, users: Sequence[UUID], policy: NoticePolicy) -> bool:
        # The holder comes first and differs for each lease, while one manager settles it for thousands.
        for user_id in reversed(users):
            if not self.why_not(user_id, policy):
                return True
        return len(self.silent_groups(policy)) < len(policy.also_notify_groups)

    def silent_groups(self, policy: NoticePolicy) -> list[str]:
        """A sentence for each of the policy's groups that reaches nobody."""
        return [
            why for key in policy.also_notify_groups if (why := self._groups.why_not(key, LEASES, _counted(policy)))
        ]

    def why_not(self, user_id: UUID, policy: NoticePolicy) -> str:
        if (known := self._reasons.get(policy.id)) is None:
            known = self._reasons[policy.id] = _counted(policy), {}
        channels, reasons = known
        if (reason := reasons.get(user_id)) is None:
            reason = reasons[user_id] = self._reach(user_id).why_not(user_id, LEASES, channels)
        return reason

    def _reach(self, user_id: UUID) -> Reach:
        """Those named more than once are loaded apart. They are the managers, so the holders are seldom needed."""
        common = self._mentions[user_id] > 1
        if common not in self._loaded:
            self._loaded[common] = Reach(key for key, count in self._mentions.items() if (count > 1) == common)
        return self._loaded[common]
