"""People's hours, and what they have been told, for planning a batch of reminders or leases around their nights.

A message whose time hours may change has `timing` in its content: the `event` that it is about, when it lands (`at`),
and, if it went early, the times that it `stands_for` and the fallback `steps` that reading it makes needless.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from itertools import accumulate
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet

from accounts.channels import CHANNELS, Channel
from accounts.fallback import Step
from accounts.models import Category
from accounts.preferences.categories import load_categories
from accounts.selectors.recipients import Recipient, load_recipients
from accounts.services.organisation import load_organisation
from core.db.locks import BY_ID
from core.values.hours import Hours, Span
from core.values.localtime import zone
from notifications import selectors
from notifications.delivery.decision import hours_of, reason_to_wait
from notifications.delivery.providers.routing import Routes
from notifications.models import Notification
from notifications.outbox import fallbacks, reach
from notifications.outbox.landing import FURTHEST_MOVE, Landing, Slot, Told, land
from notifications.states import NOT_GOING, Reason, Status

KEY = "timing"
ANY_TIME = Hours(zone("UTC"), ())
AHEAD: dict[str, str] = {
    Reason.QUIET_HOURS: "before their quiet hours begin",
    Reason.SEND_WINDOW: "before the sending hours end",
}
AFTER: dict[str, str] = {
    Reason.QUIET_HOURS: "after their quiet hours",
    Reason.SEND_WINDOW: "when the sending hours begin",
}


class Way(NamedTuple):
    """One source's way to one person."""

    source_id: UUID | None
    user_id: UUID
    channel: str


class Move(NamedTuple):
    """Where a slot lands on one way, and whose hours that is for."""

    way: Way
    landing: Landing
    reason: str  # Empty where it keeps its time.
    steps: tuple[tuple[str, datetime], ...] = ()  # The channels and own times of the fallbacks that go early behind it.


class Timing:
    """Make one for each batch. It reads nothing until it is asked."""

    def __init__(self, source_ids: Iterable[UUID | None], user_ids: Iterable[UUID], now: datetime) -> None:
        self._source_ids, self._user_ids, self.now = set(filter(None, source_ids)), set(user_ids), now

    def hours(self, user_id: UUID, channel: str) -> Hours | None:
        """None where any time will do."""
        person = self._people.get(user_id)
        if person is None or not person.is_active or channel == Channel.IN_APP:
            return None
        hours = hours_of(person, self.windows.get(channel))
        return hours if hours.closed else None

    def _channels(
        self, user_id: UUID, category: str, named: Sequence[str], steps: Sequence[Step] | None
    ) -> Iterator[tuple[str, int]]:
        """Those that reach the user and have hours, or come before a fallback that has.

        One that is named counts even while it has no provider, since its message then waits for one.
        """
        if not any(self.hours(user_id, channel) for channel in CHANNELS):
            return
        kind = self._categories.get(category) or Category(category)
        obstacles = {each: reach.obstacle(each, self._people[user_id], kind, self._routes) for each in CHANNELS}
        usable = named or [each for each in CHANNELS if not obstacles[each]]
        first, steps = fallbacks.arrange(usable, kind.fallback if steps is None else steps, named=bool(named))
        waits = zip(
            (step["channel"] for step in steps), accumulate(step["after_seconds"] for step in steps), strict=True
        )
        chain = [*((each, 0) for each in first), *waits]
        chain = [(channel, seconds) for channel, seconds in chain if obstacles[channel] in ("", Reason.NO_PROVIDER)]
        last = max((seconds for channel, seconds in chain if self.hours(user_id, channel)), default=0)
        for channel, seconds in chain:
            if seconds < last or self.hours(user_id, channel):
                yield str(channel), seconds

    def moves(self, way: Way, slots: Sequence[Slot], now: datetime | None = None) -> list[Move]:
        """Where the slots of one event land. Pass a later `now` where nothing may go before that."""
        hours = self.hours(way.user_id, way.channel) or ANY_TIME
        moves = []
        for each in land(slots, hours, self._told[way, slots[0].event], now or self.now) if slots else ():
            at = each.slot.at
            moves.append(Move(way, each, reason_to_wait(self._people[way.user_id], at) if hours.night_at(at) else ""))
        return moves

    def ways(
        self, source_id: UUID, user_id: UUID, category: str, named: Sequence[str], steps: Sequence[Step] | None
    ) -> dict[Way, int]:
        """The ways to a user that hours can affect, each with the seconds that it waits as a fallback."""
        return {Way(source_id, user_id, each): wait for each, wait in self._channels(user_id, category, named, steps)}

    def chain_moves(
        self, ways: Mapping[Way, int], slots: Sequence[Slot], now: datetime | None = None
    ) -> list[tuple[Move, Slot]]:
        """Where these slots land on one person's `ways`.

        A fallback step that goes early takes the messages before it along, so it still goes only if they are unread.
        """
        found: dict[tuple[Way, Slot], Move] = {}
        for way, wait in ways.items():
            stepped = {later: slot for slot in slots for later in slots_after([slot], wait)}
            found |= {(way, stepped[each.landing.slot]): each for each in self.moves(way, list(stepped), now)}
        for (way, slot), step in [each for each in found.items() if each[1].landing.is_early]:
            for before in (each for each, wait in ways.items() if wait < ways[way]):
                move = found[before, slot]
                if not move.landing.combined:
                    at = max(step.landing.at - timedelta(seconds=ways[way] - ways[before]), now or self.now)
                    landing = move.landing._replace(at=min(at, move.landing.at))
                    steps = (*move.steps, (way.channel, step.landing.slot.at))
                    found[before, slot] = Move(before, landing, move.reason or step.reason, steps)
        return [(move, slot) for (_, slot), move in found.items()]

    def remember(self, way: Way, event: datetime, told: Told) -> None:
        self._told[way, event].append(told)

    def take_early(self, moves: Sequence[Move]) -> Iterator[tuple[Move, dict[str, Any]]]:
        """Those that are due to go early, each with its draft's `timing`. From here on they count as told."""
        landing_together = defaultdict(list)
        for way, landing, *_ in moves:
            landing_together[way, landing.slot.event, landing.at].append(landing.slot.at)
        for move in moves:
            if move.landing.is_early and move.landing.at <= self.now:
                event = move.landing.slot.event
                times = landing_together[move.way, event, move.landing.at]
                self.remember(move.way, event, Told(self.now, True, tuple(times)))
                steps = [(channel, at.isoformat()) for channel, at in move.steps]
                early = {"stands_for": [*map(datetime.isoformat, times)], "reason": move.reason, "steps": steps}
                yield move, about(event) | early

    @cached_property
    def windows(self) -> dict[str, Span]:
        return load_organisation().windows

    @cached_property
    def _people(self) -> dict[UUID, Recipient]:
        return load_recipients(self._user_ids, devices=True)

    @cached_property
    def _categories(self) -> dict[str, Category]:
        return load_categories()

    @cached_property
    def _routes(self) -> Routes:
        return Routes.load()

    @cached_property
    def _told(self) -> defaultdict[tuple[Way, datetime], list[Told]]:
        rows = recently_told(self._source_ids, self.now).filter(user__any=self._user_ids)
        told = defaultdict(list)
        columns = ("source_id", "user", "channel", "content", "sent_at", "read_at", "withdrawn")
        for row in rows.order_by(BY_ID).only(*columns):
            if (timing := row.content.get(KEY)) and (row.sent_at or not row.withdrawn):
                at, times = row.sent_at or _read(timing["at"]), tuple(map(_read, timing.get("stands_for", ())))
                way, event = _way(row), _read(timing["event"])
                told[way, event].append(Told(at, timing["moved"], times))
                for channel, own_time in timing.get("steps", ()) if row.read_at else ():
                    told[way._replace(channel=channel), event].append(Told(at, True, (_read(own_time),)))
        return told


def recently_told(source_ids: Iterable[UUID], now: datetime) -> QuerySet[Notification]:
    """The messages of these sources that another could give way to."""
    recent = Q(send_by__gte=now - FURTHEST_MOVE) | Q(due_at__isnull=False)
    return selectors.about(set(source_ids)).filter(recent).exclude(status__in=NOT_GOING)


def about(event: datetime, *, is_repeat: bool = False) -> dict[str, Any]:
    """A draft's `timing`, for a message at its own time."""
    return {"event": event.isoformat(), "is_repeat": is_repeat}


def slots_after(slots: Sequence[Slot], seconds: int) -> list[Slot]:
    """The slots of a fallback step that follows these by so long."""
    later = (slot._replace(at=slot.at + timedelta(seconds=seconds)) for slot in slots)
    return [slot for slot in later if slot.send_by is None or slot.at <= slot.send_by]


def gives_way(move: Move, *, is_repeat: bool) -> bool:
    """A repeat at a decent hour is meant to follow closely on the message before it."""
    return move.landing.combined and bool(move.reason or not is_repeat)


def is_moved(move: Move) -> bool:
    return move.landing.combined or move.landing.at != move.landing.slot.at


def all_moved(named: Sequence[str], moved: Iterable[str]) -> bool:
    """Whether nothing is left at a message's own time. With no channel named, the inbox always is."""
    return bool(named) and set(named) <= set(moved)


def in_words(move: Move) -> str:
    """As in "by SMS, after their quiet hours"."""
    return f"by {Channel(move.way.channel).label}, {(AHEAD if move.landing.is_early else AFTER)[move.reason]}"


def combine(rows: Sequence[Notification], now: datetime) -> None:
    """Skip those of these unsaved rows that another message stands for, and note why others go early."""
    timed = [row for row in rows if KEY in row.content and row.status == Status.PENDING]
    timing = Timing((row.source_id for row in timed), (_way(row).user_id for row in timed), now)
    for row in timed:
        given, way = row.content[KEY], _way(row)
        event = _read(given["event"])
        if "stands_for" in given:
            row.note(now, "moved_earlier", reason=given["reason"], planned=given["stands_for"][0])
            told = Told(now, moved=True)
        else:
            slot = Slot(row.scheduled_at, row.send_by, event)
            (move,) = timing.moves(way, [slot], max(now, slot.at))
            if gives_way(move, is_repeat=given["is_repeat"]):
                row.move(Status.SKIPPED, Reason.COMBINED, now, other=move.landing.at)
                continue
            at = slot.at if move.landing.combined else move.landing.at
            told = Told(at, moved=at != slot.at)
        timing.remember(way, event, told)
        row.content[KEY] = given | {"at": told.at.isoformat(), "moved": told.moved}


def _way(row: Notification) -> Way:
    return Way(row.source_id, row.user_id, row.channel)  # type: ignore[arg-type]


_read = datetime.fromisoformat
