"""A whole calendar: for each UID, its coming parts or why it has none. Nothing here reads the database or a clock."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from reminders.calendars.keys import SEPARATOR
from reminders.calendars.parsing.components import EVENTS, Component, Unreadable
from reminders.calendars.parsing.events import is_cancelled, sequence_of, title_of
from reminders.calendars.parsing.series import Part, Series, Slot
from reminders.calendars.parsing.zones import Zones

MAX_UID_LENGTH = 200  # An external id also has to hold an occurrence and an attendee.


@dataclass(slots=True)
class Entry:
    """All that a calendar says under one UID."""

    uid: str
    label: str  # How a message names it.
    sequence: int
    parts: list[Part] = field(default_factory=list)
    cancelled: bool = False
    undated: bool = False  # A task can have no date.
    error: str = ""  # Why nothing of it can be used.
    faults: list[str] = field(default_factory=list)  # What of it is left out.
    repeated: int = 0
    only: list[Slot] | None = None  # Where the series itself is absent, the occurrences that the calendar speaks of.


def group_by_uid(calendar: Component) -> dict[str, list[Component]]:
    groups = defaultdict(list)
    for component in calendar.children:
        if component.name in EVENTS:
            uid = component.text("UID")
            if not uid or len(uid) > MAX_UID_LENGTH or SEPARATOR in uid:
                known_by = uid or f"{component.value('SUMMARY')}\n{_start(component)}"
                uid = hashlib.sha256(known_by.encode()).hexdigest()[:32]
            groups[uid].append(component)
    return groups


def read_entries(calendar: Component, fallback: ZoneInfo, now: datetime) -> Iterator[Entry]:
    zones, cancels = Zones(calendar, fallback, now), calendar.value("METHOD").upper() == "CANCEL"
    long_past = f"{now - timedelta(days=3):%Y%m%d}"
    for uid, components in group_by_uid(calendar).items():
        if len(components) > 1:
            components.sort(key=_recency, reverse=True)
        if cancels:
            for component in components:
                component.lines.insert(0, ("STATUS", ":CANCELLED"))
        mains = [each for each in components if not each.get("RECURRENCE-ID")]
        lead = (mains or components)[0]
        entry = Entry(uid, _label(lead), sequence_of(lead), cancelled=is_cancelled(lead))
        newest = _recency(lead) if len(mains) > 1 else None
        for twin in mains[1:]:
            if _recency(twin) == newest and _label(twin) != entry.label:
                entry.faults.append(f"{_label(twin)} has the same UID and is no newer, so it is left out.")
            else:
                entry.repeated += 1
        entry.undated = lead.name == "VTODO" and not _start(lead)
        # History is most of a calendar. What is wrong with it no longer matters.
        is_history = bool(mains) and all(_ended_before(each, long_past) for each in components)
        if not (entry.undated or is_history):
            changes = [each for each in components if each.get("RECURRENCE-ID")]
            series = Series(lead if mains else None, changes, zones, now)
            try:
                entry.parts = series.parts()
            except Unreadable as error:
                entry.error = str(error)
            except OverflowError:
                entry.error = "One of its times is out of range."
            entry.faults += dict.fromkeys(fault for part in entry.parts for fault in part.faults)
            entry.only = None if mains else list(series.changed)
        yield entry


def _recency(component: Component) -> tuple[int, str]:
    return sequence_of(component), component.value("LAST-MODIFIED") or component.value("DTSTAMP")


def _start(component: Component) -> str:
    return component.value("DTSTART") or component.value("DUE")


def _label(component: Component) -> str:
    day = _start(component)[:8]
    return f'"{title_of(component)[:80]}"' + (f" ({day[:4]}-{day[4:6]}-{day[6:]})" if day.isdecimal() else "")


def _ended_before(component: Component, day: str) -> bool:
    if component.get("RDATE"):
        return False
    ends = [line.value.upper().partition("UNTIL=")[2] for line in component.all("RRULE")]
    days = [text[:8] for text in (_start(component), component.value("DUE") or _start(component), *ends)]
    moves_others = any(line.parameters.upper().count("RANGE") for line in component.all("RECURRENCE-ID"))
    return not moves_others and all(len(each) == 8 and each.isdecimal() and each < day for each in days)
