"""What the API accepted and what went wrong on purpose, held against what the mail server got."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

RECOVERY = 120  # Seconds from the last fault until every message has arrived and is recorded.
QUICK_REFUSAL = 5  # Seconds in which a 503 must come.
HOLDER = "holder-"  # A lease's notice is known by its recipient, and any other message by its subject.


class Arrival(NamedTuple):
    key: str
    message_id: str
    at: float

    @classmethod
    def of(cls, received):
        # Parsing each message whole would take longer than sending it did.
        subject, message_id = (
            re.search(rb"^%b: (.*)\r$" % name, received.raw, re.MULTILINE)[1].decode()
            for name in (b"Subject", b"Message-ID")
        )
        key = received.recipient if received.recipient.startswith(HOLDER) else subject
        return cls(key, message_id, received.received_at)


class Blow(NamedTuple):
    """One fault, as it happened."""

    name: str
    ended: float
    allowed_repeats: int


class Refusal(NamedTuple):
    asked: float
    answered: float


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


@dataclass
class Ledger:
    promised: dict = field(default_factory=dict)  # Each accepted message's key, and the earliest that it may arrive.
    arrivals: list = field(default_factory=list)
    granted: list = field(default_factory=list)  # Leases, as the API answered when it made them.
    stored: list = field(default_factory=list)  # Leases, as it lists them at the end.
    conflicts: list = field(default_factory=list)
    blows: list = field(default_factory=list)
    outages: list = field(default_factory=list)  # From when to when the database was away.
    refusals: list = field(default_factory=list)
    surprises: list = field(default_factory=list)
    recovery: float | None = None

    def missing(self):
        return self.promised.keys() - {arrival.key for arrival in self.arrivals}

    def repeats(self):
        """How many repeats each fault caused, by its place in `blows`. None stands for the time after the last.

        A message is repeated because a copy that arrived was never recorded, so that copy's time names the cause.
        """
        causes = (
            next((place for place, blow in enumerate(self.blows) if copy.at <= blow.ended), None)
            for copies in self._copies().values()
            for copy in copies[:-1]
        )
        return Counter(causes)

    def broken_promises(self):
        """A line for each promise that was not kept."""
        copies = self._copies()
        found = {
            "lost": self.missing(),
            "early": {each.key for each in self.arrivals if each.at < self.promised.get(each.key, 0)},
            "never accepted": copies.keys() - self.promised.keys(),
            "repeated under another Message-ID": [
                key for key, each in copies.items() if len({copy.message_id for copy in each}) > 1
            ],
            "repeated too often": list(self._excess_repeats()),
            "two holders": list(self._overlaps()),
            "leases granted or stored, but not both": {each["id"] for each in self.granted}
            ^ {each["id"] for each in self.stored},
            "slow 503": [each for each in self.refusals if each.answered - each.asked > QUICK_REFUSAL],
            "503 with the database up": [
                each
                for each in self.refusals
                if not any(each.asked <= back and each.answered >= gone for gone, back in self.outages)
            ],
            "not recovered": [] if self.recovery is not None else [f"in {RECOVERY} s"],
            "unexpected": self.surprises,
        }
        return [f"{name}: {len(cases)}, such as {sorted(cases)[:3]}" for name, cases in found.items() if cases]

    def figures(self):
        repeats = self.repeats()
        worst = Counter()
        for place, blow in enumerate(self.blows):
            worst[blow.name] = max(worst[blow.name], repeats[place])
        slowest = max((each.answered - each.asked for each in self.refusals), default=0)
        return {
            "Messages accepted": len(self.promised),
            "Messages lost": len(self.missing()),
            "Repeats": repeats.total(),
            "Leases granted": len(self.granted),
            "Leases refused as taken": len(self.conflicts),
            "Answers of 503": len(self.refusals),
            "Slowest 503, s": round(slowest, 2),
            "Recovery after the last fault, s": self.recovery and round(self.recovery, 1),
            **{
                f"{name} ({count}): most repeats": worst[name]
                for name, count in sorted(Counter(blow.name for blow in self.blows).items())
            },
        }

    def _copies(self):
        copies = defaultdict(list)
        for arrival in self.arrivals:
            copies[arrival.key].append(arrival)
        return copies

    def _excess_repeats(self):
        for place, count in self.repeats().items():
            if place is None:
                yield f"{count} with no fault"
            elif count > self.blows[place].allowed_repeats:
                yield f"{count} after {self.blows[place].name}"

    def _overlaps(self):
        in_order = sorted(self.granted, key=lambda lease: (lease["resource_id"], seconds(lease["starts_at"])))
        for first, second in pairwise(in_order):
            if first["resource_id"] == second["resource_id"] and (
                seconds(second["starts_at"]) < seconds(first["ends_at"])
                or second["fencing_token"] <= first["fencing_token"]
            ):
                yield first["id"], second["id"]
