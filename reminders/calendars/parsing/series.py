"""The components that share a UID, as the schedules that give exactly their coming occurrences.

A rule stays a rule. An extra date or a changed occurrence becomes a one-off, with its own wording and alarms, and a
change to "this and all following" begins a new rule.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from core.values.localtime import to_local, to_utc
from reminders.calendars.limits import MAX_ONWARD_CHANGES
from reminders.calendars.parsing.alarms import ZERO, as_leads, read_duration
from reminders.calendars.parsing.components import Component, Unreadable
from reminders.calendars.parsing.events import Event, is_cancelled, read_event
from reminders.calendars.parsing.zones import Moment, Zones
from reminders.recurrence import RuleError, Schedule
from reminders.recurrence.rule import DAY, WEEKDAYS, Frequency, parse
from reminders.recurrence.schedule import YEARS

SECOND = timedelta(seconds=1)
Slot = date  # The place of an occurrence in its series: a day, or an instant.


class Part(NamedTuple):
    """One reminder's worth of a series."""

    slot: str  # Empty for the series itself.
    event: Event
    values: dict[str, Any]  # By the reminder's field.
    schedule: Schedule | None  # Of a rule.
    first: datetime  # Its next occurrence.
    faults: list[str]


class _Stretch(NamedTuple):
    """The series from some occurrence on. `event` is None where that much of it is cancelled."""

    since: Moment
    event: Event | None
    slot: str = ""


def slot_of(moment: Moment, *, all_day: bool) -> Slot:
    if moment.is_utc and all_day and moment.instant.time() == time.min:
        return moment.instant.date()
    return moment.local.date() if all_day or moment.is_date else moment.instant


def slot_name(slot: Slot) -> str:
    return f"{slot:%Y%m%dT%H%M%SZ}" if isinstance(slot, datetime) else f"{slot:%Y%m%d}"


@dataclass
class Series:
    main: Component | None
    changes: list[Component]  # Those with a RECURRENCE-ID, the most recent first.
    zones: Zones
    now: datetime
    changed: dict[Slot, Component] = field(default_factory=dict)

    def parts(self) -> list[Part]:
        try:
            return [part for part in self._parts() if part]
        except RuleError as error:
            raise Unreadable(f"Its rule cannot be followed. {error}") from None

    def _parts(self) -> Iterator[Part | None]:
        if self.main and is_cancelled(self.main):
            return
        event = read_event(self.main, self.zones) if self.main else None
        home = event.start.zone if event else None
        excluded: set[Slot] = set()
        if self.main and event:
            excluded = {slot_of(at, all_day=event.start.is_date) for at, _ in self._dates("EXDATE", event)}
        onwards: list[tuple[Slot, _Stretch]] = []
        for change in self.changes:
            line = change.all("RECURRENCE-ID")[0]
            since = self.zones.read(line, home)
            own = None if is_cancelled(change) else read_event(change, self.zones)
            whole_day = event.start.is_date if event else bool(own and own.start.is_date and since.local.hour == 0)
            slot = slot_of(since, all_day=whole_day)
            if slot in self.changed:
                continue
            self.changed[slot] = change
            if line.parameter("RANGE").upper() == "THISANDFUTURE":
                if not event:
                    raise Unreadable("It changes a series from some date on (THISANDFUTURE), but lacks the series.")
                if len(onwards) == MAX_ONWARD_CHANGES:
                    raise Unreadable(f"It is changed from some date on (THISANDFUTURE) over {len(onwards)} times.")
                at = since if isinstance(slot, datetime) else _on_day(slot, event.start)
                onwards.append((slot, _Stretch(at, own, slot_name(slot))))
            elif own and not _is_among(since, slot, excluded):
                yield self._one_off(slot_name(slot), own, own.start)
        if self.main and event:
            excluded |= self.changed.keys() - {slot for slot, _ in onwards}
            stretches = sorted((stretch for _, stretch in onwards), key=lambda stretch: stretch.since.instant)
            yield from self._of_main(self.main, event, excluded, stretches)

    def _of_main(
        self, main: Component, event: Event, excluded: set[Slot], onwards: list[_Stretch]
    ) -> Iterator[Part | None]:
        start, rules = event.start, {line.value.upper() for line in main.all("RRULE") if line.value}
        if len(rules) > 1 or main.get("EXRULE"):
            what = "a rule for its exceptions (EXRULE)" if main.get("EXRULE") else "more than one rule (RRULE)"
            raise Unreadable(f"It has {what}, which Duebell cannot follow.")
        stretches = [_Stretch(start, event), *onwards]
        extra = list(self._dates("RDATE", event))
        schedule = _schedule(next(iter(rules)), start, self.zones) if rules else None
        if schedule or not rules:  # The start counts even where the rule passes it over, unless the rule has ended.
            extra.insert(0, (start, None))
        if schedule:
            for stretch, following in zip(stretches, [*onwards, None], strict=True):
                yield self._rule(schedule, stretch, following, excluded, all_day=start.is_date)
        elif len(extra) == 1 and not (rules or onwards):
            if not _is_among(start, slot_of(start, all_day=start.is_date), excluded):
                yield self._one_off("", event, start)
            return
        seen = set()
        for given, length in extra:
            slot = slot_of(given, all_day=start.is_date)
            at = given if isinstance(slot, datetime) else _on_day(slot, start)
            slot = slot_of(at, all_day=start.is_date)
            if slot in seen or _is_among(at, slot, excluded) or (schedule and _has(schedule, at.instant)):
                continue
            seen.add(slot)
            stretch = next((each for each in reversed(onwards) if each.since.instant <= at.instant), stretches[0])
            if own := stretch.event:
                if stretch.slot:
                    local = to_local(at.instant, start.zone) + _moved_by(stretch.since, own.start, start.zone)
                    at = Moment.at(local, start.zone, is_date=own.start.is_date)
                own = replace(own, length=length or own.length)
                yield self._one_off(slot_name(slot), own, at, repeats=at != own.start or bool(schedule))

    def _dates(self, name: str, event: Event) -> Iterator[tuple[Moment, timedelta | None]]:
        """Each date of these lines, with its length if it is a period."""
        for line in self.main.all(name) if self.main else ():
            for text in filter(None, map(str.strip, line.value.split(","))):
                first, _, last = text.partition("/")
                at = self.zones.read(line._replace(value=first), event.start.zone)
                if last[:1].isdecimal():
                    yield at, self.zones.read(line._replace(value=last), event.start.zone).instant - at.instant
                else:
                    yield at, read_duration(last) if last else None

    def _one_off(self, slot: str, event: Event, at: Moment, *, repeats: bool = False) -> Part | None:
        leads = as_leads(event.alarms, at, self.now, repeats=repeats)
        instant = to_utc(at.local + leads.shift, at.zone) if at.is_date else at.instant
        if instant <= self.now:
            return None
        values = _values(event, instant, at.zone, leads.times)
        return Part(slot, event, values, None, instant, leads.faults)

    def _rule(
        self, whole: Schedule, stretch: _Stretch, following: _Stretch | None, excluded: set[Slot], *, all_day: bool
    ) -> Part | None:
        event, where = stretch.event, whole.zone
        if not event:
            return None
        rule, start, moved = whole.rule, whole.start, ZERO
        if stretch.slot:
            if not _has(whole, stretch.since.instant) or event.start.is_date != all_day:
                raise Unreadable("A change to all following occurrences (THISANDFUTURE) does not fit the series.")
            start, moved = to_local(stretch.since.instant, where), _moved_by(stretch.since, event.start, where)
        leads = as_leads(event.alarms, event.start, self.now, repeats=True)
        days = (start + moved).date() - start.date()
        if stretch.slot or following:
            last = _last_before(whole, following.since.instant if following else None)
            if last and last < to_utc(start, where):
                return None
            rule = _ending(_moved(rule, moved, days.days), last and to_local(last, where) + moved + leads.shift)
        exclude = [to_local(slot, where) + moved if isinstance(slot, datetime) else slot + days for slot in excluded]
        exclude.sort(key=str)
        schedule = Schedule(rule, start + moved + leads.shift, where, exclude)
        if not (first := schedule.after(self.now)):
            return None
        values = _values(event, schedule.start, where, leads.times) | {"recurrence": rule, "exclude": exclude}
        return Part(f"{stretch.slot}+" if stretch.slot else "", event, values, schedule, first, leads.faults)


def _values(event: Event, start: datetime, where: ZoneInfo, leads: tuple[str, ...]) -> dict[str, Any]:
    return event.wording | {
        "trigger_time": start,
        "timezone": where.key,
        "recurrence": "",
        "exclude": [],
        "lead_times": leads,
        "duration_seconds": event.duration_seconds,
        "all_day": event.start.is_date,
    }


def _schedule(rule: str, start: Moment, zones: Zones) -> Schedule | None:
    """The rule's occurrences, or None if it ends before the first."""
    where = start.zone if start.is_date else start.repeats_in
    if where is None:
        raise Unreadable("It repeats in a time zone whose changes of the clocks match no known zone's.")
    parts = _split(rule)
    if parts.get("RSCALE") == "GREGORIAN" and parts.get("SKIP", "OMIT") == "OMIT":  # That is what a plain rule means.
        parts = {name: value for name, value in parts.items() if name not in ("RSCALE", "SKIP")}
    if start.is_date:
        parts = {name: value for name, value in parts.items() if name not in ("BYHOUR", "BYMINUTE", "BYSECOND")}
        parts |= {"UNTIL": zones.last_day(parts["UNTIL"], where)} if "UNTIL" in parts else {}
    local = to_local(start.instant, where) if start.is_utc else start.local
    parsed = parse(_join(parts))
    if start.is_date and parsed.frequency < DAY:
        raise Unreadable("It takes whole days, but repeats by the hour or minute.")
    if local.year < YEARS[0] and parts.keys() == {"FREQ"}:  # A birthday whose year is unknown is given as in 1604.
        local = local.replace(year=1904) if parsed.frequency is Frequency.YEARLY else local
    try:
        return Schedule(parsed.text, local, where)
    except RuleError:
        if parsed.until and Schedule(_ending(parsed.text, None), local, where):
            return None
        raise


def _split(rule: str) -> dict[str, str]:
    return {name: value for name, _, value in (part.strip().partition("=") for part in rule.split(";")) if name}


def _join(parts: dict[str, str]) -> str:
    return ";".join(f"{name}={value}" for name, value in parts.items())


def _ending(rule: str, last: datetime | None) -> str:
    parts = {name: value for name, value in _split(rule).items() if name not in ("COUNT", "UNTIL")}
    return _join(parts | ({"UNTIL": f"{last:%Y%m%dT%H%M%S}"} if last else {}))


def _last_before(schedule: Schedule, limit: datetime | None) -> datetime | None:
    """The latest time that an occurrence can have, by the rule's own end and by this limit."""
    rule = parse(schedule.rule)
    ends = [limit - SECOND] if limit else []
    if rule.count:
        ends += schedule.occurrences(rule.count)[-1:]
    elif rule.until and rule.until.year in YEARS:
        ends.append(rule.until if rule.until.tzinfo else to_utc(rule.until, schedule.zone))
    if not ends:
        return None
    first = schedule.first()
    return (first and schedule.missed(first - SECOND, min(ends))[1]) or min(ends)


def _moved(rule: str, by: timedelta, days: int) -> str:
    """The rule whose every occurrence is that much later on the wall clock."""
    parsed, parts = parse(rule), _split(rule)
    limits = {name for name in parts if name.startswith("BY")}
    weekly = parsed.frequency is Frequency.WEEKLY and limits <= {"BYDAY"}
    on_any_day = weekly or (parsed.frequency is Frequency.DAILY and not limits)
    has_times = parsed.frequency < DAY or parsed.hours or parsed.minutes or parsed.seconds
    if (by and has_times) or (days and not on_any_day):
        raise Unreadable("All following occurrences are moved (THISANDFUTURE) in a way that no rule can say.")
    if days and limits:
        parts["BYDAY"] = ",".join(WEEKDAYS[(day + days) % 7] for _, day in parsed.weekdays)
        parts["WKST"] = WEEKDAYS[(parsed.week_start + days) % 7]
    return _join(parts)


def _moved_by(old: Moment, new: Moment, where: ZoneInfo) -> timedelta:
    return new.local - old.local if new.is_date else to_local(new.instant, where) - to_local(old.instant, where)


def _on_day(day: date, start: Moment) -> Moment:
    return Moment.at(datetime.combine(day, start.local.time()), start.zone, is_date=start.is_date)


def _has(schedule: Schedule, instant: datetime) -> bool:
    return schedule.after(instant - SECOND) == instant


def _is_among(moment: Moment, slot: Slot, slots: set[Slot]) -> bool:
    return slot in slots or moment.local.date() in slots
