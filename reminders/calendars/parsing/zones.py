"""A calendar's times and zones: IANA names, Windows names, and zones that only the file defines."""

import re
from bisect import bisect_left
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from icalendar import Timezone, vDate, vDatetime
from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

from core.transfer.tables.cells import quoted
from core.values.localtime import to_local, to_utc, zone, zone_names
from reminders.calendars.limits import MAX_DEFINED_ZONES
from reminders.calendars.parsing.components import Component, Property, Unreadable

YEARS = range(1600, 9000)
COMPARED_WEEKS = 7 * 53  # In seven years, a change of the clocks falls on nearly every date that it can.
_STEP = timedelta(minutes=15)
_NOT_YEARLY = re.compile(r"^RRULE[;:](?!.*FREQ=YEARLY)|BY(?:SECOND|MINUTE|HOUR)=\d*,", re.MULTILINE | re.IGNORECASE)


class Moment(NamedTuple):
    instant: datetime
    local: datetime  # In `zone`.
    zone: ZoneInfo  # The one that it is shown in.
    repeats_in: ZoneInfo | None  # The one whose clock a series from here keeps to, if there is such an IANA zone.
    is_date: bool = False
    is_utc: bool = False

    @classmethod
    def at(cls, local: datetime, where: ZoneInfo, *, is_date: bool = False) -> "Moment":
        return cls(to_utc(local, where), local, where, where, is_date)


def named_zone(name: str) -> ZoneInfo | None:
    """The zone of an IANA or Windows name. Older programs put a path before the former."""
    parts = name.split("/")
    tails = ["/".join(parts[-count:]) for count in (3, 2)] if name.startswith("/") else []
    for candidate in (WINDOWS_TO_OLSON.get(name, name), *tails):
        with suppress(ValueError):
            return zone(candidate)
    return None


class Zones:
    def __init__(self, calendar: Component, fallback: ZoneInfo, now: datetime) -> None:
        self._own = named_zone(calendar.text("X-WR-TIMEZONE"))
        self.default = self._own or fallback
        self._now = now
        self._is_microsofts = "microsoft" in calendar.text("PRODID").lower()
        self._definitions = {each.text("TZID"): each.source for each in calendar.children if each.source}
        self._found: dict[str, tuple[tzinfo, ZoneInfo | None] | None] = {}
        self._defined = 0

    def read(self, line: Property, floating: ZoneInfo | None = None) -> Moment:
        """A date or a time. One that names no zone is in `floating`, or else in the calendar's."""
        kind: Any = vDate if len(line.value) == 8 else vDatetime
        try:
            value = kind.from_ical(line.value.upper())
        except ValueError:
            value = date.min
        if value.year not in YEARS:
            raise Unreadable(f"{quoted(line.value)} is not a date or time that can be used.")
        if not isinstance(value, datetime):
            return Moment.at(datetime.combine(value, time.min), floating or self.default, is_date=True)
        if value.tzinfo:
            instant = value.replace(tzinfo=UTC)
            return Moment(instant, to_local(instant, self.default), self.default, self._own or zone("UTC"), is_utc=True)
        if not (name := line.parameter("TZID")):
            return Moment.at(value, floating or self.default)
        rules, twin = self._zone(name)
        instant, shown = value.replace(tzinfo=rules).astimezone(UTC), twin or self.default
        return Moment(instant, value if twin else to_local(instant, shown), shown, twin)

    def last_day(self, until: str, own: ZoneInfo) -> str:
        """The day that the UNTIL of an all-day series means. Programs give its first or last local second, in UTC."""
        if not until.endswith("Z") or until >= str(YEARS.stop):
            return until[:8]
        instant = self.read(Property("", until)).instant
        for where in (*self._named, own):
            if (local := to_local(instant, where)).time() in (time.min, time(23, 59, 59)):
                return f"{local:%Y%m%d}"
        if self._is_microsofts and not instant.second:  # It is midnight in a zone that the file does not name.
            instant += timedelta(hours=12)
        return f"{instant:%Y%m%d}"

    @cached_property
    def _named(self) -> list[ZoneInfo]:
        """The known zones among those that the file defines, each once."""
        return list(dict.fromkeys(filter(None, map(named_zone, self._definitions))))

    def _zone(self, name: str) -> tuple[tzinfo, ZoneInfo | None]:
        """What gives the offsets of the zone with this name, and the IANA zone that has the same."""
        if name not in self._found:
            known = named_zone(name)
            self._found[name] = (known, known) if known else self._define(name)
        if found := self._found[name]:
            return found
        raise Unreadable(f"The time zone {quoted(name)} is unknown, and the calendar has no usable definition of it.")

    def _define(self, name: str) -> tuple[tzinfo, ZoneInfo | None] | None:
        source = self._definitions.get(name)
        if not source or _NOT_YEARLY.search(source) or self._defined == MAX_DEFINED_ZONES:
            return None
        self._defined += 1
        try:
            rules = Timezone.from_ical(source).to_tz(lookup_tzid=False)  # type: ignore[attr-defined]
            offsets = _offsets(rules, self._now)
        except Exception:  # The library has no error of its own for a faulty definition.
            return None
        # Of zones that agree, people know their own best, then one that the name mentions, then a capital's.
        usual = WINDOWS_TO_OLSON.values()
        mentioned = [each for each in zone_names() if "/" in each and each.rpartition("/")[2].replace("_", " ") in name]
        candidates = map(zone, [self.default.key, *mentioned, *usual, *zone_names()])
        twins = (each for each in candidates if all(at.astimezone(each).utcoffset() == by for at, by in offsets))
        twin = next(twins, None)
        return twin or rules, twin


def _offsets(rules: tzinfo, now: datetime) -> list[tuple[datetime, timedelta | None]]:
    """The offsets of the coming years: each week, and on both sides of every change."""

    def offset(instant: datetime) -> timedelta | None:
        return instant.astimezone(rules).replace(tzinfo=UTC) - instant

    start = now.astimezone(UTC).replace(minute=0, second=0, microsecond=0)
    weekly = [(at, offset(at)) for at in (start + timedelta(weeks=week) for week in range(COMPARED_WEEKS))]
    changes = []
    for (early, before), (late, after) in pairwise(weekly):
        if before != after:
            steps = range((late - early) // _STEP + 1)
            change = early + _STEP * bisect_left(steps, True, key=lambda step: offset(early + step * _STEP) == after)
            changes += [(change - _STEP, before), (change, after)]
    return weekly + changes
