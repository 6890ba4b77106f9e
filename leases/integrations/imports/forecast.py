"""What an import's leases will send, and which of them will tell nobody."""

from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from datetime import datetime

from core.values.text import count_of, plural
from leases.models import Lease, NoticePolicy
from leases.scheduling import planning, silence
from leases.scheduling.audience import audience, is_long
from leases.selectors import Policies


@dataclass
class Forecast:
    """Adds up over the batches of one import."""

    midnight: datetime
    messages_today: int = 0  # Once for each person, whatever their channels and preferences.
    warned_now: int = 0
    telling_nobody: int = 0
    for_administrators: int = 0  # Of those that tell nobody.

    def add(self, leases: Sequence[Lease], warned: Sequence[Lease]) -> None:
        """`warned` are those of the leases that the import has just warned of."""
        ending = silence.still_ending(leases)
        if not ending:
            return
        alike: dict[object, list[Lease]] = defaultdict(list)  # Leases that tell the same people in the same way.
        for lease in ending:
            alike[lease.holder_id, lease.manager_id, lease.policy_id, lease.resource_id].append(lease)
        samples = [group[0] for group in alike.values()]
        policies = Policies.for_leases(samples)
        silent = silence.silent(samples, policies)
        for group in alike.values():
            if group[0].id in silent:
                self.telling_nobody += len(group)
                if planning.sends_notices(policies.of(group[0])):
                    self.for_administrators += sum(map(is_long, group))
        self.warned_now += len(warned)
        self.messages_today += sum(len(audience(lease, policies, holder=False)) for lease in warned)
        for lease in ending:
            if lease.due_at and lease.due_at < self.midnight:
                notices = _notices(copy(lease), policies.of(lease), self.midnight)
                self.messages_today += notices * len(audience(lease, policies))

    def due_today(self, dry_run: bool) -> str:
        count = self.messages_today
        verb = "would be" if dry_run else plural(count, "is", "are")
        digest = " Someone who has many at once gets them together, as one digest." if count > 1 else ""
        return f"{count_of(count, 'notice')} {verb} due today.{digest}"

    def warnings(self) -> list[str]:
        warnings = []
        if self.telling_nobody:
            text = (
                f"{count_of(self.telling_nobody, 'lease')} will tell nobody: no holder or manager would get a "
                "notice. Name a manager, and check the policy and that email is set up."
            )
            if self.for_administrators:
                text += " Until then, the administrators get a daily digest about those that last a week or more."
            warnings.append(text)
        if self.warned_now:
            warnings.append(
                f"No notice is still ahead for {count_of(self.warned_now, 'lease')}, so the import sends a "
                "warning at once: as a digest to managers, or else to the administrators, and not to holders."
            )
        return warnings


def _notices(lease: Lease, policy: NoticePolicy, limit: datetime) -> int:
    count = 0
    while (at := planning.next_notice(lease, policy)) and at < limit:
        count, lease.last_notice_at = count + 1, at
    if renews_at := planning.renewal_time(lease, policy):
        count += renews_at < limit and planning.announces_renewals(lease, policy)
    elif policy.notify_at_expiry:
        count += sum(at < limit for at in {lease.ends_at, lease.grace_until} if at)
    return count
