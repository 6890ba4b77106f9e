"""Hours for groups of any size. Members who are alike have the same nights, so one of them is planned for all.

When such a stand-in is due to be told early, the fan-out goes through the group and asks each member's own hours.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache
from itertools import chain, groupby, islice
from operator import itemgetter
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Count, F, Max, Q, QuerySet, TextField
from django.db.models.functions import Cast
from django.db.models.lookups import IsNull

from accounts.models import Device, User
from accounts.selectors.groups import members
from notifications.delivery.providers.routing import slack_route
from notifications.outbox.drafts import Draft
from notifications.outbox.landing import Slot
from notifications.outbox.timing import Timing, Way, recently_told

SLOTS = "slots"  # In the `timing` of a draft that goes early to some members of groups.


class Audience(NamedTuple):
    keys: Sequence[str]
    without: Collection[UUID]  # Those whom the source names itself.


def stand_ins(
    audiences: Mapping[UUID, Audience], now: datetime, among: Collection[UUID] | None = None
) -> dict[UUID, list[UUID]]:
    """For each source, one member for all who are alike and have had the same messages from it.

    With `among`, no other members are read.
    """
    wanted = Q() if among is None else Q(id__any=among)
    kinds_in = cache(lambda keys: _kinds(members(keys).filter(wanted, is_active=True)))

    def choose(source_id: UUID, had: Mapping[UUID, Hashable]) -> list[UUID]:
        keys, without = audiences[source_id]
        chosen: list[UUID] = []
        for kind in kinds_in(tuple(keys)):
            ids = (each for each in kind if each not in without)
            chosen += {had.get(each): each for each in ids}.values() if had else islice(ids, 1)
        return chosen

    found = {source_id: choose(source_id, had) for source_id, had in _histories(audiences, now)} if audiences else {}
    return found | {source_id: choose(source_id, {}) for source_id in audiences.keys() - found.keys()}


def _kinds(users: QuerySet[User]) -> list[list[UUID]]:
    """The users' ids, sorted into those who agree in all that `Timing` reads of a person."""
    platforms = defaultdict(set)
    for user_id, platform in Device.objects.filter(user__in=users, retired_at=None).values_list("user", "platform"):
        platforms[user_id].add(platform)
    choices = Cast("preferenceset__choices", TextField())
    lacks = (IsNull(F(address), True) for address in ("email_hash", "phone_hash"))
    rows = users.order_by().values_list("id", "slack", "timezone", *lacks, choices)
    kinds = defaultdict(list)
    for user_id, slack, *traits in rows.iterator():
        kinds[slack and slack_route(slack), frozenset(platforms.get(user_id, ())), *traits].append(user_id)
    return list(kinds.values())


def _histories(source_ids: Iterable[UUID], now: datetime) -> Iterator[tuple[UUID, dict[UUID, Hashable]]]:
    """For one source after another, an outline of what each person has had. No message has to be decrypted for it."""
    rows = recently_told(source_ids, now).filter(Q(withdrawn=False) | Q(sent_at__isnull=False))
    latest = Max("scheduled_at", filter=Q(chain_id=None))  # A fallback's time differs from person to person.
    outlines = rows.values_list("source_id", "user").annotate(number=Count("*"), read=Count("read_at"), latest=latest)
    for source_id, own in groupby(outlines.order_by("source_id").iterator(), itemgetter(0)):
        yield source_id, {each[1]: each[2:] for each in own}


def going_early(slot: Slot, slots: Iterable[Slot]) -> dict[str, Any]:
    """The `timing` of a draft for the members to whom `slot` now goes early. `slots` are all those of its event."""
    return {"at": slot.at.isoformat(), SLOTS: [[at and at.isoformat() for at in each] for each in slots]}


def early_drafts(shared: Mapping[str, Any], user_ids: Sequence[UUID], now: datetime) -> list[Draft]:
    """Of these members, the drafts for those who are due to be told early and have not been."""
    source_id, own_time = shared["source_id"], datetime.fromisoformat(shared["timing"]["at"])
    slots = [Slot(*(at and datetime.fromisoformat(at) for at in each)) for each in shared["timing"][SLOTS]]

    def due(ids: Sequence[UUID], told_by: Sequence[UUID]) -> Iterator[tuple[Slot, Way, dict[str, Any]]]:
        timing = Timing(told_by, ids, now)
        for user_id in ids:
            ways = timing.ways(source_id, user_id, shared["category"], shared["channels"], shared["fallback"])
            moves = dict(timing.chain_moves(ways, slots))
            yield from ((moves[move], move.way, when) for move, when in timing.take_early(list(moves)))

    # A group that spans the world is gone through for each of its evenings, and most members have another.
    kinds = {ids[0]: ids for ids in _kinds(User.objects.filter(id__any=user_ids))}
    tonight = {way.user_id for _, way, _ in due(list(kinds), told_by=())}
    return [
        Draft(user_id=way.user_id, **{**shared, "channels": [way.channel], "fallback": (), "timing": when})
        for slot, way, when in due([*chain.from_iterable(kinds[each] for each in tonight)], told_by=[source_id])
        if slot.at == own_time
    ]
