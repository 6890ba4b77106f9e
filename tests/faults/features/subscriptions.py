"""A subscribed calendar that gains an event, and then fails while that event is still to come."""

import time
from dataclasses import dataclass, field
from itertools import cycle
from typing import NamedTuple

from tests.faults.features.base import Feature
from tests.support.http import StandIn

AHEAD = 8  # Seconds from an event's entry in the feed to its start.
ASK_AGAIN_AFTER = 10  # A reading whose process was killed keeps its claim for two minutes, unless one is asked for.
DAY = 24 * 3600


def calendar(events):
    lines = ["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//Duebell//Fault suite//EN"]
    for title, at in events.items():
        start = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime(at))
        lines += ["BEGIN:VEVENT", f"UID:{title}", f"SUMMARY:{title}", f"DTSTART:{start}", "END:VEVENT"]
    return "\r\n".join([*lines, "END:VCALENDAR", ""])


FAILURES = {
    "error": lambda whole: (500, "Try later"),
    "empty": lambda whole: (200, ""),
    "cut off": lambda whole: (200, whole[: whole.index("END:VEVENT")] + "END:VEVENT\r\n"),
    "login page": lambda whole: (200, "<html>Please log in</html>"),
    "hang-up": lambda whole: lambda out: None,
}


class FailedReading(NamedTuple):
    how: str
    error: str  # As the subscription showed it.
    cancelled: tuple  # The reminders that were cancelled then. The next good reading would resume them.


@dataclass
class SubscriptionRecord:
    """The events themselves are among the ledger's promised messages."""

    read_in_time: list = field(default_factory=list)
    failures: list = field(default_factory=list)

    def breaches(self, arrivals):
        return {
            "event not reminded of": set(self.read_in_time) - {each.key for each in arrivals},
            "cancelled by a failing feed": [(each.how, each.cancelled) for each in self.failures if each.cancelled],
            "failing feed not reported": [each.how for each in self.failures if not each.error],
        }

    def figures(self):
        return {"Feed events read in time": len(self.read_in_time), "Readings of a failing feed": len(self.failures)}


class Subscriptions(Feature):
    name = "event"

    def set_up(self):
        self.record = SubscriptionRecord()
        self.user = self.caller.new_user()["id"]
        # These two are always still to come, so there is something to cancel however slow a step is.
        self.events = {"tomorrow": time.time() + DAY, "the day after": time.time() + 2 * DAY}
        self.failures = cycle(FAILURES)
        self.feed, self.path = StandIn(), None

    def running(self):
        return self.feed

    def step(self):
        title = next(self.caller.names)
        # An event that is over when the feed is read is left out, so only the record can insist on one.
        self.ledger.optional.add(title)
        self.ledger.promised[title] = self.events[title] = int(time.time()) + AHEAD
        whole = calendar(self.events)
        if not (outcome := self._read((200, whole))) or outcome["last_error"]:
            return
        if time.time() < self.events[title]:
            self.ledger.optional.remove(title)
            self.record.read_in_time.append(title)
        answer = FAILURES[how := next(self.failures)](whole)
        if outcome := self._read(answer):
            cancelled = self.caller.list_all("/reminders", user_id=self.user, status="cancelled")
            titles = tuple(each["title"] for each in cancelled)
            self.record.failures.append(FailedReading(how, outcome["last_error"], titles))

    def _read(self, answer):
        self.feed.answer = lambda request: answer
        if not self.path:
            values = {"name": "Clinic", "url": f"{self.feed.url}/a.ics", "user_id": self.user, "channels": ["email"]}
            self.path = f"/calendar-subscriptions/{self.caller.post('/calendar-subscriptions', values)['id']}"
        self.caller.post(f"{self.path}/read")
        return self.poll(self.path, lambda subscription: not subscription["reading"], ASK_AGAIN_AFTER)
