"""From a calendar's bytes to its components, with only the properties that reminders need.

icalendar reads parameters, values and zones. Its own tree of a large file would take several times the time and memory.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from icalendar.parser import Parameters, unescape_backslash

from core.errors import Invalid
from core.transfer.tables.encoding import BYTE_ORDER_MARKS, encoding_of
from core.transfer.tables.limits import MB, too_large
from reminders.calendars.limits import MAX_BYTES, MAX_EVENTS, MAX_PROPERTIES

EVENTS = ("VEVENT", "VTODO")
TIMES = ("DTSTART", "DTEND", "DUE", "RECURRENCE-ID", "EXDATE", "RDATE")
_USED = (
    *TIMES,
    *("BEGIN", "END", "VERSION", "PRODID", "METHOD", "X-WR-CALNAME", "X-WR-TIMEZONE", "TZID"),
    *("UID", "SEQUENCE", "LAST-MODIFIED", "DTSTAMP", "STATUS", "COMPLETED", "SUMMARY", "DESCRIPTION", "LOCATION"),
    *("DURATION", "RRULE", "EXRULE", "ATTENDEE", "ORGANIZER", "X-MICROSOFT-CDO-ALLDAYEVENT"),
    *("ACTION", "TRIGGER", "REPEAT"),
)
_LINE = re.compile(rf"^({'|'.join(_USED)})(?=[;:])(.*)", re.MULTILINE | re.IGNORECASE | re.ASCII)
_PARAMETERS = re.compile(r'(?:[^":]++|"[^"]*+")*+(?=:)')
_LINE_END = re.compile(rb"\r\r?\n|\r")
# A terminal's colour codes, as in a file that was piped through grep. `tput sgr0` writes the longer form.
_COLOUR = re.compile(rb"(?:\x1b\(B)?\x1b\[[0-?]*[ -/]*[@-~]")
_FOLD = re.compile(rb"\n[ \t]")


class Unreadable(ValueError):
    """What keeps one event from becoming a reminder. The message names it."""


class Property(NamedTuple):
    parameters: str
    value: str

    def parameter(self, name: str) -> str:
        return _parameters(self.parameters).get(name, "") if self.parameters else ""


@lru_cache(maxsize=1024)
def _parameters(text: str) -> Mapping[str, str]:
    try:
        found = Parameters.from_ical(text.removeprefix(";"))  # type: ignore[no-untyped-call]
    except ValueError:
        raise Unreadable("One of its lines has parameters that cannot be read.") from None
    return {name: value if isinstance(value, str) else ",".join(value) for name, value in found.items()}


@dataclass(slots=True)
class Component:
    name: str
    lines: list[tuple[str, str]] = field(default_factory=list)  # Each property's name, and all that follows it.
    children: list["Component"] = field(default_factory=list)
    source: str = ""  # The whole text of a time zone's definition.

    def all(self, name: str) -> list[Property]:
        return [_split(name, rest) for each, rest in self.lines if each == name]

    def get(self, name: str) -> Property | None:
        for each, rest in self.lines:
            if each == name:
                return _split(name, rest)
        return None

    def value(self, name: str) -> str:
        return found.value if (found := self.get(name)) else ""

    def text(self, name: str) -> str:
        return str(unescape_backslash(self.value(name))).strip()


def _split(name: str, rest: str) -> Property:
    if rest[0] == ":":
        return Property("", rest[1:].strip())
    # A time has no colon, and some programs leave a zone such as (UTC+01:00) unquoted.
    quoted = None if name in TIMES else _PARAMETERS.match(rest)
    colon = quoted.end() if quoted else rest.rfind(":")
    return Property(rest[:colon], rest[colon + 1 :].strip())


def read_calendar(data: bytes, encoding: str | None = None) -> Component:
    """The calendar, or all of a file's as one. A file that is not whole is refused, since it seems to lack events."""
    if len(data) > MAX_BYTES:
        raise too_large("The calendar", f"{MAX_BYTES // MB} MB", "file_too_large")
    text = _unfolded(data, encoding)
    if text.count("BEGIN:VEVENT") + text.count("BEGIN:VTODO") > MAX_EVENTS:
        raise too_large("The calendar", f"{MAX_EVENTS:,} events", "too_many_events")
    # Two files that were joined may have no line break between them.
    calendar = _nest(text.replace("END:VCALENDARBEGIN:", "END:VCALENDAR\nBEGIN:"))
    if calendar.value("VERSION") == "1.0":
        raise Invalid("This is a vCalendar 1.0 file. Export it as iCalendar (.ics).", code="not_a_calendar")
    if calendar.value("METHOD").upper() not in ("", "PUBLISH", "REQUEST", "CANCEL"):
        message = "This is an answer or an addition to an invitation, and not a calendar."
        raise Invalid(message, code="not_a_calendar")
    return calendar


def _unfolded(data: bytes, encoding: str | None) -> str:
    if data.startswith(BYTE_ORDER_MARKS["utf-16"]):
        data, encoding = data.decode("utf-16", "replace").encode(), "utf-8"
    data = _COLOUR.sub(b"", data)
    # As bytes, because a fold can fall inside a letter.
    data = _FOLD.sub(b"", _LINE_END.sub(b"\n", data)).removeprefix(BOM_UTF8).lstrip()
    if data[:15].upper() != b"BEGIN:VCALENDAR":
        raise Invalid("This is not a calendar: it does not start with BEGIN:VCALENDAR.", code="not_a_calendar")
    if b"END:VCALENDAR" not in data[-1000:].upper():
        raise _cut_off()
    try:
        text = data.decode(encoding_of(data, encoding)).replace("\0", "").replace("\ufeff", "")
    except (Invalid, UnicodeError, LookupError):
        message = "The calendar is not in UTF-8. Export it again, or give its encoding."
        raise Invalid(message, code="bad_encoding") from None
    if "\n\x1b" in text:  # The line would be passed over, and its event would lose a rule or an alarm.
        message = "A line of the calendar starts with a terminal's escape code. Export it again, straight to a file."
        raise Invalid(message, code="not_a_calendar")
    return text


def _nest(text: str) -> Component:
    calendar = Component("VCALENDAR")
    names = {name: name for name in _USED}  # So that all lines share one string for each name.
    begun: list[tuple[Component, int]] = []
    for count, line in enumerate(_LINE.finditer(text)):
        if count > MAX_PROPERTIES:
            raise too_large("The calendar", f"{MAX_PROPERTIES:,} lines", "too_many_lines")
        name, rest = names[line[1].upper()], line[2]
        if name == "BEGIN":
            kind = rest[1:].strip().upper()
            if bool(begun) == (kind == calendar.name) or (kind in EVENTS and len(begun) > 1):
                raise _cut_off()
            component = Component(kind) if begun else calendar
            if begun:
                begun[-1][0].children.append(component)
            begun.append((component, line.start()))
        elif name == "END":
            if not begun or begun[-1][0].name != rest[1:].strip().upper():
                raise _cut_off()
            component, start = begun.pop()
            if component.name == "VTIMEZONE" and len(begun) == 1:  # Nested ones would each copy all within them.
                component.source = text[start : line.end()]
        elif begun:
            begun[-1][0].lines.append((name, rest))
    if begun:
        raise _cut_off()
    return calendar


def _cut_off() -> Invalid:
    return Invalid("The calendar is cut off or damaged: a BEGIN line lacks its END.", code="cut_off")
