"""Fitting appointments to people's hours: which messages go before someone's night, and when. Nothing here saves."""

from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from notifications.outbox.landing import FURTHEST_MOVE, Slot, Told
from notifications.outbox.members import Audience, going_early, stand_ins
from notifications.outbox.timing import Move, Timing, Way, gives_way, slots_after
from notifications.states import Priority
from reminders.models import Occurrence, Reminder
from reminders.scheduling.timetable import Firing, Timetable, last_useful_moment, repeats_within_a_day

FIELDS = ["early_at", "moves"]
# A change to one of these can change whose hours apply.
DEPENDS_ON = frozenset(
    {"lead_times", "repeat_minutes", "max_lateness_seconds", "recurrence", "category", "priority"}
    | {"channels", "fallback", "recipients", "recipient_groups"}
)


class Early(NamedTuple):
    """One message that is due to go ahead of its lead time."""

    firing: Firing
    way: Way | None  # None for the members of its groups.
    timing: dict[str, object]


def can_be_moved(reminder: Reminder) -> bool:
    """Whether hours can do more to it than make a message wait."""
    return bool(reminder.repeat_minutes or _can_go_early(reminder)) and reminder.priority != Priority.HIGH


def _can_go_early(reminder: Reminder) -> bool:
    """Only a message that has a last useful moment needs to. A night of hourly ones would be a pile of texts."""
    if reminder.lead_times or not reminder.max_lateness_seconds:
        return bool(reminder.lead_times)
    return not repeats_within_a_day(reminder)


class Planner:
    """The hours of everyone whom these reminders tell, read once."""

    def __init__(
        self,
        reminders: Sequence[Reminder],
        now: datetime,
        *,
        members: bool = True,
        only: UUID | None = None,
        joined: Collection[UUID] | None = None,
    ) -> None:
        """Without `members`, groups are left out. `only` leaves out everyone else, and `joined` all other members."""
        movable = list(filter(can_be_moved, reminders))
        with_groups = [each for each in movable if each.recipient_groups] if members and not only else []
        audiences = {each.id: Audience(each.recipient_groups, _named(each)) for each in with_groups}
        self._members = stand_ins(audiences, now, joined)
        self._people: dict[UUID, list[UUID]] = {}
        for each in movable:
            told = [only] if only else [*_named(each), *self._members.get(each.id, ())]
            self._people[each.id] = [key for key in dict.fromkeys(told) if not (each.personal and key == each.user_id)]
        self.timing = Timing(self._people, (key for ids in self._people.values() for key in ids), now)
        self._since = {each.id: each.next_at for each in reminders}
        self._rehearsed: dict[tuple[UUID, datetime], dict[tuple[Way, datetime], Move]] = {}

    def plan(self, reminder: Reminder) -> None:
        """Set `early_at` and `moves`. The caller settles it afterwards."""
        chains, now = self.chains(reminder), self.timing.now
        moves = self._moves(reminder, chains)
        reminder.early_at = min((move.landing.at for move, _ in moves if move.landing.is_early), default=None)
        # Once it has kept hours it goes on looking at what has been sent, or an early message could go twice.
        if chains or reminder.moves is not None:
            past = [each for each in reminder.moves or () if not _is_ahead(each, reminder)]
            own = [(move, firing) for move, firing in moves if move.way.user_id == reminder.user_id]
            reminder.moves = [each for each in past if datetime.fromisoformat(each["event"]) > now] + [
                _stored(move, firing) for move, firing in own if move.landing.at != move.landing.slot.at
            ]

    def take_early(self, reminder: Reminder) -> Iterator[Early]:
        moves = dict(self._moves(reminder, self.chains(reminder)))
        members, for_groups = set(self._members.get(reminder.id, ())), set()
        for move, timing in self.timing.take_early(list(moves)):
            if move.way.user_id in members:
                for_groups.add(moves[move])
            else:
                yield Early(moves[move], move.way, timing)
        for firing in for_groups:
            pending = _pending(Timetable(reminder), firing.event, reminder.next_at or firing.at)
            yield Early(firing, None, going_early(_slot(reminder, firing), (_slot(reminder, each) for each in pending)))

    def note_firing(self, reminder: Reminder, fired: Occurrence) -> None:
        """Count the messages of a firing that is about to be stored as told."""
        chains = self.chains(reminder) if fired.lead_time else ()
        for way, delay in (each for ways in chains for each in ways.items()):
            slots = slots_after([Slot(fired.due_at, fired.send_by, fired.event_at)], delay)
            for move in self.timing.moves(way, slots, slots[0].at) if slots else ():
                self._as_told(move)

    def chains(self, reminder: Reminder) -> list[dict[Way, int]]:
        """For each person whose hours can affect it, their ways."""
        return [ways for user_id in self._people.get(reminder.id, ()) if (ways := self._ways(reminder, user_id))]

    def _ways(self, reminder: Reminder, user_id: UUID) -> dict[Way, int]:
        return self.timing.ways(reminder.id, user_id, reminder.category, reminder.channels, reminder.fallback)

    def rehearse(self, reminder: Reminder, way: Way, fired: Occurrence) -> Move | None:
        """What hours do to one message of a firing that is only imagined. Ask in the order of time."""
        is_repeat = fired.kind == Occurrence.Kind.REPEAT
        ways = self._ways(reminder, way.user_id) if way.user_id in self._people.get(reminder.id, ()) else {}
        delay = ways.get(way)
        if delay is None or not (is_repeat or fired.kind == Occurrence.Kind.SCHEDULED):
            return None
        slots = slots_after([Slot(fired.due_at, fired.send_by, fired.event_at)], delay)
        if not slots:
            return None
        is_planned = fired.lead_time or (not (is_repeat or reminder.lead_times) and _can_go_early(reminder))
        key = (way.user_id, fired.event_at)
        if is_planned and key not in self._rehearsed:
            firings = _pending(Timetable(reminder), fired.event_at, self._since[reminder.id] or fired.due_at)
            moves = self.timing.chain_moves(ways, [_slot(reminder, each) for each in firings])
            self._rehearsed[key] = {(each.way, each.landing.slot.at): self._as_told(each) for each, _ in moves}
        if is_planned:
            return self._rehearsed[key].get((way, slots[0].at))
        (move,) = self.timing.moves(way, slots, slots[0].at)
        return self._as_told(move) if gives_way(move, is_repeat=is_repeat) == move.landing.combined else None

    def _as_told(self, move: Move) -> Move:
        slot, at, combined = move.landing
        if not combined:
            self.timing.remember(move.way, slot.event, Told(at, moved=at != slot.at))
        return move

    def _moves(self, reminder: Reminder, chains: list[dict[Way, int]]) -> list[tuple[Move, Firing]]:
        """For the firings that could go before the next one does, and the others of their events."""
        first = reminder.next_at
        if not (chains and first and _can_go_early(reminder)):
            return []
        timetable, found = Timetable(reminder), []
        for event in timetable.events_fired_for(first, first + FURTHEST_MOVE):
            firings = {_slot(reminder, each): each for each in _pending(timetable, event, first)}
            for ways in chains:
                found += [(move, firings[slot]) for move, slot in self.timing.chain_moves(ways, list(firings))]
        return found


def plan_all(reminders: Sequence[Reminder], now: datetime) -> None:
    planner = Planner(reminders, now)
    for reminder in reminders:
        planner.plan(reminder)


def plan_for_new_members(reminders: Sequence[Reminder], now: datetime, joined: Collection[UUID]) -> None:
    """They can only bring a plan forward, so the rest of a large group need not be read again."""
    planner = Planner(reminders, now, joined=joined)
    for reminder in reminders:
        for_the_rest = reminder.early_at
        planner.plan(reminder)
        reminder.early_at = min(filter(None, (for_the_rest, reminder.early_at)), default=None)


def _named(reminder: Reminder) -> list[UUID]:
    return [reminder.user_id, *map(UUID, reminder.recipients)]


def _pending(timetable: Timetable, event: datetime, since: datetime) -> list[Firing]:
    return [firing for firing in timetable.firings_for(event) or [Firing(event, event)] if firing.at >= since]


def _slot(reminder: Reminder, firing: Firing) -> Slot:
    return Slot(firing.at, last_useful_moment(reminder, firing), firing.event)


def _is_ahead(stored: dict[str, str], reminder: Reminder) -> bool:
    return reminder.next_at is not None and datetime.fromisoformat(stored["planned"]) >= reminder.next_at


def _stored(move: Move, firing: Firing) -> dict[str, object]:
    return {
        "event": firing.event.isoformat(),
        "planned": firing.at.isoformat(),
        "channel": move.way.channel,
        "time": move.landing.at.isoformat(),
        "reason": move.reason,
        "combined": move.landing.combined,
    }


def moves_of(reminder: Reminder, firing: Firing) -> list[dict[str, Any]]:
    """What hours do to the messages of this firing for the reminder's user, as last planned."""
    key = (firing.event.isoformat(), firing.at.isoformat())
    return [each for each in reminder.moves or () if (each["event"], each["planned"]) == key]
