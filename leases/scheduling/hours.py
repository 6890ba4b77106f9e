"""Fitting the last notices of leases to people's hours: which go before someone's night, and when."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from accounts.hours.outlines import Outline, load_outlines
from accounts.preferences.categories import LEASES
from leases.models import Lease, NoticePolicy, Status
from leases.scheduling import planning
from leases.scheduling.audience import audience
from leases.scheduling.notices import IS_LAST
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

    def __init__(
        self,
        leases: Sequence[Lease],
        policies: Policies,
        now: datetime,
        *,
        only: UUID | None = None,
        known: Mapping[UUID, Outline] | None = None,
    ) -> None:
        """With `only`, that person is taken to be told of each, and nobody else is read. Nor are those `known`."""
        self._policies = policies
        told = {each.id: [only] if only else audience(each, policies) for each in leases}
        self._members: dict[UUID, set[UUID]] = defaultdict(set)  # Each stands in for a part of a large group.
        self._second: dict[UUID, list[UUID]] = {}  # They get only the last notice of a deadline.
        if not only:
            self._add_others(leases, told, now)
        known = known or {}
        others = load_outlines(key for ids in told.values() for key in ids if key not in known)
        outlines = {**known, **others} if others else known
        self._people: dict[UUID, list[UUID]] = {}
        for lease in leases:
            policy, ids = policies.of(lease), told[lease.id]
            ways = (policy.channels, policy.fallback)
            if people := [key for key in ids if (outline := outlines.get(key)) and outline.may_keep_hours(*ways)]:
                self._people[lease.id] = people
        self._timing = Timing(self._people, (key for ids in self._people.values() for key in ids), now)

    def _add_others(self, leases: Sequence[Lease], told: dict[UUID, list[UUID]], now: datetime) -> None:
        """Add to `told` the second people of deadlines, and stand-ins for large groups."""
        policies = self._policies

        def add_stand_ins(among: Sequence[Lease], keys_of: Callable[[NoticePolicy], list[str]]) -> None:
            large = {each.id: Audience(keys, told[each.id]) for each in among if (keys := keys_of(policies.of(each)))}
            for lease_id, ids in stand_ins(large, now).items():
                self._members[lease_id].update(ids)
                told[lease_id] = [*told[lease_id], *ids]

        with_deadline = [each for each in leases if each.deadline_at]
        for lease in with_deadline:
            second = dict.fromkeys(policies.second_people(policies.of(lease)))
            self._second[lease.id] = [key for key in second if key not in told[lease.id]]
            told[lease.id] = [*told[lease.id], *self._second[lease.id]]
        if policies.name_groups:
            add_stand_ins(leases, policies.large_groups)
            known = {each.id: len(told[each.id]) for each in with_deadline}
            add_stand_ins(with_deadline, policies.large_second_group)
            for lease_id, count in known.items():
                self._second[lease_id] += told[lease_id][count:]

    def moves(self, lease: Lease) -> list[Move]:
        """Where the notices that are still owed land, for each person and channel that has hours."""
        return [move for move, _, _ in self._moves(lease)]

    def _moves(self, lease: Lease) -> Iterator[tuple[Move, Slot, tuple[Slot, ...]]]:
        """Each with its notice, and all the notices that its person is owed."""
        if not (people := self._people.get(lease.id)):
            return
        policy = self._policies.of(lease)
        slots, since = tuple(_slots(lease, policy)), max(self._timing.now, lease.starts_at or self._timing.now)
        for user_id in people:
            owed = slots[-1:] if user_id in self._second.get(lease.id, ()) else slots
            ways = self._timing.ways(lease.id, user_id, LEASES, policy.channels, policy.fallback)
            yield from ((move, slot, owed) for move, slot in self._timing.chain_moves(ways, owed, since))

    def plan(self, lease: Lease) -> None:
        """Bring `due_at` forward to the first notice that goes early."""
        if moves := self.moves(lease):
            lease.minds_hours = True
            early = [move.landing.at for move in moves if move.landing.is_early]
            lease.due_at = min(filter(None, [lease.due_at, *early]))

    def take_early(self, lease: Lease) -> Iterator[tuple[Way | None, dict[str, Any]]]:
        """The way and the `timing` of each notice that is due to go early. One with no way is for large groups."""
        moves, for_groups = {move: (slot, owed) for move, slot, owed in self._moves(lease)}, set()
        for move, timing in self._timing.take_early(list(moves)):
            slot, owed = moves[move]
            last = {IS_LAST: bool(lease.deadline_at) and slot == owed[-1]}
            if move.way.user_id not in self._members.get(lease.id, ()):
                yield move.way, timing | last
            elif (slot, owed) not in for_groups:
                for_groups.add((slot, owed))
                yield None, going_early(slot, owed) | last


def near(leases: Iterable[Lease], policies: Policies) -> list[Lease]:
    return [lease for lease in leases if is_near(lease, policies.of(lease))]
