"""When a reminder fires: its occurrences, or its lead times before each. Nothing here reads a clock."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from itertools import islice, takewhile
from typing import NamedTuple

from core.values.localtime import day_start, to_local, zone
from core.values.working_days import ONE_DAY, WorkingCalendar
from reminders.models import Reminder
from reminders.recurrence import Schedule
from reminders.recurrence.rule import DAY, parse
from reminders.recurrence.working import WORKING_WORDS, WorkingSchedule
from reminders.scheduling.leads import Lead, parse_lead

TICK = timedelta(microseconds=1)
CLOCK_CHANGE = timedelta(hours=2)  # How far a lead time in days can be from the same number of 24 hours.
AT_THE_EVENT = timedelta(minutes=5)  # How long a lead time of zero has to get its message out.


class Firing(NamedTuple):
    at: datetime
    event: datetime
    lead: str = ""
    missed: int = 0


class Timetable:
    """A reminder's schedule and lead times. An event is an occurrence; a firing is a time to send a message."""

    def __init__(self, reminder: Reminder) -> None:
        self.zone = zone(reminder.timezone)
        given = reminder.local_time
        start = datetime.fromisoformat(given) if given else to_local(reminder.trigger_time, self.zone)
        self._calendar = WorkingCalendar.from_text(reminder.working_calendar)
        plain = (reminder.recurrence, start, self.zone, [*map(read_exclusion, reminder.exclude)])
        self.schedule: Schedule | WorkingSchedule = (
            WorkingSchedule(*plain, reminder.working_days, self._calendar)
            if keeps_to_working_days(reminder)
            else Schedule(*plain)
        )
        self.leads = [*map(parse_lead, reminder.lead_times)]
        if reminder.all_day:
            self.leads = [lead._replace(on_the_clock=True) for lead in self.leads]
        self._skipped_until = reminder.skipped_until

    def has_event(self, instant: datetime) -> bool:
        return self.schedule.after(instant - TICK) == instant

    def event_after(self, instant: datetime) -> datetime | None:
        return self.schedule.after(max(instant, self._skipped_until or instant))

    def firing_after(self, instant: datetime) -> datetime | None:
        if not self.leads:
            return self.event_after(instant)
        return min(
            (firing.at for lead in self.leads for firing in islice(self._firings(lead, instant), 1)), default=None
        )

    def events_fired_for(self, first: datetime, until: datetime) -> list[datetime]:
        """The events that have a lead time from `first` to `until`."""
        if not self.leads:
            return self.schedule.occurrences(self.schedule.missed(first - TICK, until)[0], first - TICK)
        soon = (takewhile(lambda each: each.at <= until, self._firings(lead, first - TICK)) for lead in self.leads)
        return sorted({firing.event for firings in soon for firing in firings})

    def firings_for(self, event: datetime) -> list[Firing]:
        return [self._firing(lead, event) for lead in self.leads]

    def event_without_leads(self, instant: datetime) -> datetime | None:
        """The next event, if all its lead times were over before this instant."""
        event = self.event_after(instant) if self.leads else None
        return event if event and all(firing.at < instant for firing in self.firings_for(event)) else None

    def catch_up_at(self, instant: datetime) -> list[Firing]:
        """The one firing that replaces an event's lead times, if it was planned too late for all of them."""
        event = self.event_without_leads(instant)
        return [Firing(instant, event)] if event and self.firing_after(instant - TICK) != instant else []

    def due(self, first: datetime, now: datetime) -> tuple[list[Firing], datetime | None]:
        """What to send for the firings from `first` to `now`, with missed ones merged, and when the next one is."""
        if self.leads:
            return self.catch_up_at(first) + self._due_leads(first, now), self.firing_after(now)
        following = self.event_after(first)
        if following is None or following > now:
            return [Firing(first, first)], following
        missed, last = self.schedule.missed(first, now)
        return [Firing(last or first, last or first, missed=missed)], self.event_after(now)

    def _due_leads(self, first: datetime, now: datetime) -> list[Firing]:
        """Each lead time's latest firing, and of those about the same event only the last."""
        by_event: dict[datetime, Firing] = {}
        total = 0
        for lead in self.leads:
            if lead.working:  # Events on days off share a firing's day with the next working day's, and each is owed.
                due = list(takewhile(lambda each: each.at <= now, self._firings(lead, first - TICK)))
                total += len(due)
                for firing in [each for each in due if each.event > now] or due[-1:]:
                    by_event[firing.event] = max(firing, by_event.get(firing.event, firing))
                continue
            earliest, ahead = self._event_ahead(lead, first - TICK), self._event_ahead(lead, now)
            if earliest is None or earliest == ahead:
                continue
            until = ahead - TICK if ahead else now + lead.span + CLOCK_CHANGE
            count, event = self.schedule.missed(earliest - TICK, until)
            if event:
                total += count
                firing = self._firing(lead, event)
                by_event[event] = max(firing, by_event.get(event, firing))
        firings = sorted(by_event.values())
        if firings:
            firings[-1] = firings[-1]._replace(missed=total - len(firings))
        return firings

    def _firing(self, lead: Lead, event: datetime) -> Firing:
        return Firing(lead.before(event, self.zone, self._calendar), event, str(lead))

    def _firings(self, lead: Lead, instant: datetime) -> Iterator[Firing]:
        """A lead time's firings that are later than `instant`, in order."""
        if not lead.working:
            event = self._event_ahead(lead, instant)
            while event:
                yield self._firing(lead, event)
                event = self.schedule.after(event)
            return
        last_past = self._calendar.add(to_local(instant, self.zone).date() - ONE_DAY, lead.span.days)
        event = self.event_after(day_start(last_past + ONE_DAY, self.zone) - TICK)
        while event:
            # Sunday at 08:00 and Saturday at 09:00 both count back to Friday, in the other order.
            end = day_start(self._calendar.on_or_after(to_local(event, self.zone).date()) + ONE_DAY, self.zone)
            same_day = []
            while event and event < end:
                same_day.append(self._firing(lead, event))
                event = self.schedule.after(event)
            yield from sorted(each for each in same_day if each.at > instant)

    def _event_ahead(self, lead: Lead, instant: datetime) -> datetime | None:
        """The first event for which this lead time comes later than `instant`."""
        event = self.event_after(instant + lead.span - CLOCK_CHANGE if lead.is_local else instant + lead.span)
        while event and lead.before(event, self.zone, self._calendar) <= instant:
            event = self.schedule.after(event)
        return event


def keeps_to_working_days(reminder: Reminder) -> bool:
    return bool(reminder.working_days) or reminder.recurrence in WORKING_WORDS


def repeats_within_a_day(reminder: Reminder) -> bool:
    rule = reminder.recurrence
    return bool(rule) and rule not in WORKING_WORDS and parse(rule).frequency < DAY


def needs_calendar(reminder: Reminder) -> bool:
    return keeps_to_working_days(reminder) or any(parse_lead(text).working for text in reminder.lead_times)


def last_useful_moment(reminder: Reminder, firing: Firing, *, however_late: bool = False) -> datetime | None:
    send_by = None
    if reminder.lead_times:
        send_by = firing.event + AT_THE_EVENT if firing.lead == "0m" else firing.event
    if reminder.max_lateness_seconds and not however_late:
        limit = firing.at + timedelta(seconds=reminder.max_lateness_seconds)
        send_by = min(limit, send_by or limit)
    return send_by


def read_exclusion(text: str) -> date:
    return datetime.fromisoformat(text) if "T" in text else date.fromisoformat(text)
