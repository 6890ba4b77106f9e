"""Fitting the last notices of leases to people's hours: which go before someone's night, and when."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from accounts.hours.outlines import load_outlines
from accounts.preferences.categories import LEASES
from leases.models import Lease, NoticePolicy, Status
from leases.scheduling import planning
from leases.scheduling.audience import audience
from leases.selectors import Policies
from notifications.outbox.landing import FURTHEST_MOVE, Slot
from notifications.outbox.members import Audience, going_early, stand_ins
from notifications.outbox.timing import Move, Timing, Way


def _slots(lease: Lease, policy: NoticePolicy) -> list[Slot]:
    ahead = None if lease.ended_at or lease.state == Status.GRACE else planning.milestone(lease, policy)
    return [Slot(at, ahead.at, ahead.at) for at in planning.owed_notices(lease, policy)] if ahead else []


def is_near(lease: Lease, policy: NoticePolicy) -> bool:
    """Whether a notice that may be unable to wait out a night could have to go before the lease's next one."""
    slots = _slots(lease, policy) if lease.state == Status.ACTIVE else []
    return any(each.event - each.at < FURTHEST_MOVE and each.at - slots[0].at < FURTHEST_MOVE for each in slots)


def plan_steps(leases: Iterable[Lease], policies: Policies) -> list[Lease]:
    """Set each lease's `due_at` as if nobody kept hours. Returns those that are near, for a `Planner`."""
    found = []
    for lease in leases:
        policy = policies.of(lease)
        lease.due_at, lead = planning.next_step_and_lead(lease, policy)
        if lead and (lead < FURTHEST_MOVE or (lead < 2 * FURTHEST_MOVE and is_near(lease, policy))):
            found.append(lease)
    return found


class Planner:
    """The hours of those whom these leases tell. Where nobody keeps any, that takes one query to learn."""

    def __init__(self, leases: Sequence[Lease], policies: Policies, now: datetime, *, only: UUID | None = None) -> None:
        """With `only`, that person is taken to be told of each, and nobody else is read."""
        self._policies = policies
        told = [(each, policies.of(each), [only] if only else audience(each, policies)) for each in leases]
        large = {
            lease.id: Audience(keys, ids)
            for lease, policy, ids in (told if policies.name_groups and not only else ())
            if (keys := policies.large_groups(policy))
        }
        self._members = stand_ins(large, now)
        if self._members:
            told = [(lease, policy, [*ids, *self._members.get(lease.id, ())]) for lease, policy, ids in told]
        outlines = load_outlines(user_id for _, _, ids in told for user_id in ids)
        self._people: dict[UUID, list[UUID]] = {}
        for lease, policy, ids in told:
            ways = (policy.channels, policy.fallback)
            if people := [key for key in ids if (outline := outlines.get(key)) and outline.may_keep_hours(*ways)]:
                self._people[lease.id] = people
        self._timing = Timing(self._people, (key for ids in self._people.values() for key in ids), now)

    def moves(self, lease: Lease) -> list[Move]:
        """Where the notices that are still owed land, for each person and channel that has hours."""
        return [move for move, _ in self._moves(lease)]

    def _moves(self, lease: Lease) -> list[tuple[Move, Slot]]:
        if not (people := self._people.get(lease.id)):
            return []
        policy = self._policies.of(lease)
        slots, since = _slots(lease, policy), max(self._timing.now, lease.starts_at or self._timing.now)
        chains = (self._timing.ways(lease.id, each, LEASES, policy.channels, policy.fallback) for each in people)
        return [each for ways in chains for each in self._timing.chain_moves(ways, slots, since)]

    def plan(self, lease: Lease) -> None:
        """Bring `due_at` forward to the first notice that goes early."""
        if moves := self.moves(lease):
            lease.minds_hours = True
            early = [move.landing.at for move in moves if move.landing.is_early]
            lease.due_at = min(filter(None, [lease.due_at, *early]))

    def take_early(self, lease: Lease) -> Iterator[tuple[Way | None, dict[str, Any]]]:
        """The way and the `timing` of each notice that is due to go early. One with no way is for large groups."""
        moves = dict(self._moves(lease))
        members, for_groups = set(self._members.get(lease.id, ())), set()
        for move, timing in self._timing.take_early(list(moves)):
            if move.way.user_id in members:
                for_groups.add(moves[move])
            else:
                yield move.way, timing
        for slot in for_groups:
            yield None, going_early(slot, _slots(lease, self._policies.of(lease)))


def near(leases: Iterable[Lease], policies: Policies) -> list[Lease]:
    return [lease for lease in leases if is_near(lease, policies.of(lease))]
