"""One VEVENT or VTODO: when it is, what it says and whom it names."""

from dataclasses import dataclass
from datetime import time, timedelta
from typing import NamedTuple
from urllib.parse import unquote

from reminders.calendars.limits import MAX_ALARMS
from reminders.calendars.parsing.alarms import DAY, ZERO, Alarm, read_alarms, read_duration
from reminders.calendars.parsing.components import Component, Unreadable
from reminders.calendars.parsing.zones import Moment, Zones
from reminders.models import MAX_DESCRIPTION_LENGTH, MAX_LOCATION_LENGTH, MAX_TITLE_LENGTH

MAX_SECONDS = 2**31 - 1
MAX_SEQUENCE_DIGITS = 18


class Attendee(NamedTuple):
    name: str
    email: str
    phone: str


@dataclass(slots=True)
class Event:
    start: Moment
    length: timedelta | None
    alarms: list[Alarm]
    wording: dict[str, str]  # By the reminder's field.
    attendees: list[Attendee] | None  # None where it names nobody, and empty where all have declined.
    sequence: int

    @property
    def duration_seconds(self) -> int | None:
        seconds = int(self.length.total_seconds()) if self.length else 0
        return seconds if 0 < seconds <= MAX_SECONDS else None


def sequence_of(component: Component) -> int:
    text = component.value("SEQUENCE")
    return int(text) if text.isdecimal() and len(text) <= MAX_SEQUENCE_DIGITS else 0


def title_of(component: Component) -> str:
    return _cut(" ".join(component.text("SUMMARY").split()), MAX_TITLE_LENGTH) or "(No title)"


def is_cancelled(component: Component) -> bool:
    return component.value("STATUS").upper() in ("CANCELLED", "COMPLETED") or bool(component.get("COMPLETED"))


def read_event(component: Component, zones: Zones) -> Event:
    if not (line := component.get("DTSTART") or component.get("DUE")):
        raise Unreadable("It has no start.")
    start = zones.read(line)
    if start.local.time() == time.min and component.value("X-MICROSOFT-CDO-ALLDAYEVENT").upper() == "TRUE":
        start = start._replace(is_date=True)
    end, length = None, DAY if start.is_date else None
    if line := component.get("DTEND") or component.get("DUE"):
        end = zones.read(line, start.zone)
        length = end.local.date() - start.local.date() if start.is_date else end.instant - start.instant
    elif text := component.value("DURATION"):
        length = read_duration(text)
    alarms = list(dict.fromkeys(read_alarms(component, start, length or ZERO, zones)))
    if len(alarms) > MAX_ALARMS:
        raise Unreadable(f"It has more than {MAX_ALARMS} different alarms.")
    is_single_task = component.name == "VTODO" and not component.get("RRULE")
    if is_single_task and end and length and any(alarm.offset > ZERO for alarm in alarms):
        # Such alarms count back from when the task is due.
        alarms = [alarm._replace(offset=alarm.offset - length) for alarm in alarms]
        start, length = end, None
    wording = {
        "title": title_of(component),
        "description": _cut(component.text("DESCRIPTION"), MAX_DESCRIPTION_LENGTH),
        "location": _cut(component.text("LOCATION"), MAX_LOCATION_LENGTH),
    }
    return Event(start, length, alarms, wording, _attendees(component), sequence_of(component))


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 1]}\N{HORIZONTAL ELLIPSIS}"


def _attendees(component: Component) -> list[Attendee] | None:
    """The people who are invited. Programs also list rooms, and the organiser."""
    organizer = component.value("ORGANIZER").lower()
    invited = [
        line
        for line in component.all("ATTENDEE")
        if line.parameter("CUTYPE").upper() not in ("ROOM", "RESOURCE")
        and line.parameter("ROLE").upper() != "NON-PARTICIPANT"
        and line.value.lower() != organizer
    ]
    attendees = []
    for line in invited:
        if line.parameter("PARTSTAT").upper() in ("DECLINED", "DELEGATED"):
            continue
        scheme, _, address = unquote(line.value).rpartition(":")
        name = " ".join(line.parameter("CN").split())
        if scheme.lower() in ("tel", "sms"):
            attendees.append(Attendee(name, "", address))
        else:  # Apple gives a path as the value, and the address beside it.
            email = address if "@" in address else line.parameter("EMAIL")
            attendees.append(Attendee("" if name.lower() == email.lower() else name, email, ""))
    return list(dict.fromkeys(attendees)) if invited else None
