"""One edition of a calendar beside the reminders that its source has: what to write, and what to cancel."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID

import orjson

from core.crypto.keys import lookup_hash
from core.transfer.imports import Item, Result
from core.transfer.tables.limits import too_large
from reminders.calendars import twins
from reminders.calendars.importer import CalendarImporter
from reminders.calendars.keys import PERSON_LENGTH, Key
from reminders.calendars.limits import MAX_REMINDERS
from reminders.calendars.parsing.reading import Entry
from reminders.calendars.parsing.series import Part, Slot, slot_name
from reminders.models import ErasedAttendee, Reminder, Status
from reminders.models.reminders import FROM_CALENDAR

COUNTED_DAYS = 30  # How far ahead the messages to attendees are counted.


class Stored(NamedTuple):
    id: UUID
    digest: str
    version: int | None
    status: str
    trigger_time: datetime
    recurrence: str
    deleted_at: datetime | None


class Edition:
    def __init__(
        self, importer: CalendarImporter, uids: Iterable[str], result: Result, now: datetime, *, is_feed: bool
    ) -> None:
        self._importer, self._result, self._now, self._is_feed = importer, result, now, is_feed
        self._stored = _stored_by_uid(importer.id_space)
        self._erased = set(ErasedAttendee.objects.values_list("key", flat=True))
        self._subscribed = {} if is_feed else twins.subscribed(uids, importer.settings.get("user"))
        self.items: list[Item] = []  # New or changed.
        self.labels: dict[int, str] = {}  # Of those, by number.
        self.ended: dict[UUID, int | None] = {}  # Reminders that their event no longer has, with its SEQUENCE.
        self.unchosen: set[UUID] = set()  # Those of them whose people the source no longer reminds.
        self.excluded: dict[UUID, list[Slot]] = {}  # Stored series that the file changes occurrences of, and lacks.
        self.counts: Counter[str] = Counter()
        self.attendees: set[str] = set()

    def add(self, entry: Entry) -> None:
        stored = self._stored.pop(entry.uid, {})
        self._result.duplicates += entry.repeated
        if not self._is_feed and _is_outdated(entry, stored):
            self.counts["outdated"] += 1
            self._next_number()
            self._result.unchanged += 1
            return
        for cause in filter(None, (entry.error, *entry.faults)):
            self._result.causes[self._next_number()] = f"{entry.label}: {cause}"
        if entry.error:  # Its reminders stay as they are.
            return
        if not entry.parts:
            self.counts["undated" if entry.undated else "called_off" if entry.cancelled else "past"] += 1
        for part in entry.parts:
            self._count_attendees(part)
            for key, values in self._reminders(entry.uid, part):
                if key.person in self._subscribed.get(key.uid, ()) and str(key) not in stored:
                    self.counts["subscribed"] += 1
                elif self._erased and key.place in self._erased:
                    self.counts["erased"] += 1
                else:
                    self._add_reminder(str(key), values, stored.pop(str(key), None), entry.label)
        self._end_others(entry, stored)

    def absent(self) -> list[UUID]:
        """The reminders whose UID this edition lacks, unless they are plainly over."""
        return [each.id for stored in self._stored.values() for each in stored.values() if self._may_be_ahead(each)]

    def _next_number(self) -> int:
        self._result.rows += 1
        if self._result.rows > MAX_REMINDERS:
            raise too_large("The calendar", f"{MAX_REMINDERS:,} reminders", "too_many_events")
        return self._result.rows

    def _reminders(self, uid: str, part: Part) -> Iterator[tuple[Key, dict[str, Any]]]:
        importer, settings = self._importer, self._importer.settings
        values = part.values | {"lead_times": part.values["lead_times"] or importer.lead_times}
        if importer.channels or self._is_feed:
            values["channels"] = importer.channels
        if settings.get("ask_to_confirm") is not None or not values["lead_times"]:
            values["ask_to_confirm"] = bool(settings.get("ask_to_confirm") and values["lead_times"])
            self.counts["unasked"] += bool(settings.get("ask_to_confirm")) and not values["lead_times"]
        if not self._is_feed:  # A feed is always up to date, and a file may be an old one.
            values["version"] = part.event.sequence
        if settings.get("attendees") and part.event.attendees is not None:
            self.counts["declined"] += not part.event.attendees
            people = {lookup_hash(str(each).lower())[:PERSON_LENGTH]: each for each in part.event.attendees}
            for person, each in people.items():
                yield Key(uid, part.slot, person), values | each._asdict()
        elif user_id := settings.get("user_id"):
            yield Key(uid, part.slot, user_id[-PERSON_LENGTH:]), values
        elif settings.get("user"):
            yield Key(uid, part.slot), values
        else:
            self.counts["for_nobody"] += 1

    def _add_reminder(self, key: str, values: dict[str, Any], stored: Stored | None, label: str) -> None:
        number = self._next_number()
        # Keyed, as it would otherwise confirm a guess at the encrypted title.
        content = hashlib.sha256(orjson.dumps([values, self._importer.settings.get("user")])).hexdigest()
        values["import_digest"] = digest = lookup_hash(content)[:32]
        if stored and stored.digest == digest:
            self._result.unchanged += 1
        else:
            self.items.append(Item(number, values, {}, "", {}, key))
            self.labels[number] = label

    def _end_others(self, entry: Entry, stored: dict[str, Stored]) -> None:
        # An invitation's update has one occurrence alone, and says nothing of the others.
        only = None if self._is_feed else entry.only
        named = set(map(slot_name, only or ()))
        for key, each in stored.items():
            if not self._may_be_ahead(each):
                continue
            if only is None or Key.read(key).slot in named:
                self.ended[each.id] = None if self._is_feed else entry.sequence
                if entry.parts and not self._is_chosen(Key.read(key)):
                    self.unchosen.add(each.id)
            elif each.recurrence:
                self.excluded[each.id] = only

    def _is_chosen(self, key: Key) -> bool:
        settings = self._importer.settings
        return bool(settings.get("attendees")) or key.person == (settings.get("user_id") or "")[-PERSON_LENGTH:]

    def _may_be_ahead(self, stored: Stored) -> bool:
        going = stored.status != Status.CANCELLED and not stored.deleted_at
        return going and (bool(stored.recurrence) or stored.trigger_time > self._now)

    def _count_attendees(self, part: Part) -> None:
        if not (attendees := part.event.attendees):
            return
        self.attendees.update(each.email.lower() or each.phone or each.name for each in attendees)
        until = self._now + timedelta(COUNTED_DAYS)
        times = part.schedule.missed(self._now, until)[0] if part.schedule else int(part.first <= until)
        leads = part.values["lead_times"] or self._importer.lead_times
        self.counts["attendee_messages"] += times * len(attendees) * (len(leads) or 1)


def _is_outdated(entry: Entry, stored: dict[str, Stored]) -> bool:
    slots = {""} if entry.only is None else set(map(slot_name, entry.only))
    versions = [
        each.version or 0 for key, each in stored.items() if Key.read(key).slot in slots and not each.deleted_at
    ]
    return bool(versions) and entry.sequence < max(versions)


def _stored_by_uid(id_space: str) -> dict[str, dict[str, Stored]]:
    """Deleted ones too, or the next reading would bring them back."""
    rows = Reminder.objects.filter(FROM_CALENDAR, id_space=id_space)
    columns = ("external_id", "id", "import_digest", *Stored._fields[2:])
    found: dict[str, dict[str, Stored]] = defaultdict(dict)
    for key, *values in rows.values_list(*columns).iterator(5000):
        stored = Stored(*values)
        if key and (key not in (own := found[Key.read(key).uid]) or not stored.deleted_at):
            own[key] = stored
    return found
