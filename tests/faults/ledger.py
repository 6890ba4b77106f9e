"""What the API accepted and what went wrong on purpose, held against what the mail server got."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256
from itertools import pairwise
from typing import NamedTuple

RECOVERY = 120  # Seconds from the last fault until every message has arrived and is recorded.
QUICK_REFUSAL = 5  # Seconds in which a 503 must come.
HOLDER = "holder-"  # A lease's notice is known by its recipient, and any other message by its subject.
BUNDLED, ATTACHED = "bundled", "attached"  # How the subjects begin of the messages whose bodies are read.


class Arrival(NamedTuple):
    key: str
    message_id: str
    at: float
    items: tuple = ()  # The subjects that a bundle lists. Its key is the first.
    files: tuple = ()

    @classmethod
    def of(cls, received):
        # Parsing each message whole would take longer than sending it did.
        subject, message_id = (
            re.search(rb"^%b: (.*)\r$" % name, received.raw, re.MULTILINE)[1].decode()
            for name in (b"Subject", b"Message-ID")
        )
        if subject.startswith(BUNDLED):
            key = subject.split()[0]
            items = re.findall(rf"^{BUNDLED}-\d+$", received.text, re.MULTILINE) if key != subject else [key]
            return cls(key, message_id, received.received_at, items=tuple(items))
        if subject.startswith(ATTACHED):
            files = (fingerprint(part.get_filename(), part.get_content()) for part in received.email.iter_attachments())
            return cls(subject, message_id, received.received_at, files=tuple(files))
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

    def is_during(self, spans):
        return any(self.asked <= end and self.answered >= start for start, end in spans)


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


def fingerprint(name, content):
    return name, sha256(content).hexdigest()


def overlaps(leases):
    """The pairs that held one resource at once, or whose fencing tokens did not rise."""
    in_order = sorted(leases, key=lambda lease: (lease["resource_id"], seconds(lease["starts_at"])))
    for first, second in pairwise(in_order):
        if first["resource_id"] == second["resource_id"] and (
            seconds(second["starts_at"]) < seconds(first.get("ended_at") or first["ends_at"])
            or second["fencing_token"] <= first["fencing_token"]
        ):
            yield first["id"], second["id"]


@dataclass
class Ledger:
    promised: dict = field(default_factory=dict)  # Each accepted message's key, and the earliest that it may arrive.
    optional: set = field(default_factory=set)  # The keys among those that need not arrive.
    arrivals: list = field(default_factory=list)
    granted: list = field(default_factory=list)  # Leases, as the API answered when it made them.
    stored: list = field(default_factory=list)  # Leases, as it lists them at the end.
    conflicts: list = field(default_factory=list)
    blows: list = field(default_factory=list)
    outages: list = field(default_factory=list)  # From when to when the database was away or took no writes.
    freezes: list = field(default_factory=list)  # From when to when a frozen process may have held locks.
    refusals: list = field(default_factory=list)
    surprises: list = field(default_factory=list)
    features: list = field(default_factory=list)  # The record of each.
    recovery: float | None = None

    def watch(self, job):
        """Run a thread's job, and write down what it raises."""
        try:
            job()
        except Exception as error:
            self.surprises.append(repr(error))

    def untried(self):
        """The figures of features that are still 0."""
        return [name for record in self.features for name, count in record.figures().items() if not count]

    def missing(self):
        return self.promised.keys() - self.optional - self._arrived()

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
        refusals = [each for each in self.refusals if not each.is_during(self.freezes)]
        found = {
            "lost": self.missing(),
            "early": {each.key for each in self.arrivals if each.at < self.promised.get(each.key, 0)},
            "never accepted": self._arrived() - self.promised.keys(),
            "repeated under another Message-ID": [
                key for key, each in copies.items() if len({copy.message_id for copy in each}) > 1
            ],
            "repeated too often": list(self._excess_repeats()),
            "two holders": list(overlaps(self.granted)),
            "leases granted or stored, but not both": {each["id"] for each in self.granted}
            ^ {each["id"] for each in self.stored},
            "slow 503": [each for each in refusals if each.answered - each.asked > QUICK_REFUSAL],
            "503 with the database up": [each for each in refusals if not each.is_during(self.outages)],
            "not recovered": [] if self.recovery is not None else [f"in {RECOVERY} s"],
            "unexpected": self.surprises,
        }
        for record in self.features:
            found |= record.breaches(self.arrivals)
        return [f"{name}: {len(cases)}, such as {sorted(cases)[:3]}" for name, cases in found.items() if cases]

    def figures(self):
        repeats = self.repeats()
        worst = Counter()
        for place, blow in enumerate(self.blows):
            worst[blow.name] = max(worst[blow.name], repeats[place])
        waits = (each.answered - each.asked for each in self.refusals if not each.is_during(self.freezes))
        return {
            "Messages accepted": len(self.promised),
            "Messages lost": len(self.missing()),
            "Repeats": repeats.total(),
            "Leases granted": len(self.granted),
            "Leases refused as taken": len(self.conflicts),
            **{name: count for record in self.features for name, count in record.figures().items()},
            "Answers of 503": len(self.refusals),
            "Slowest 503 with nothing frozen, s": round(max(waits, default=0), 2),
            "Recovery after the last fault, s": self.recovery and round(self.recovery, 1),
            **{
                f"{name} ({count}): most repeats": worst[name]
                for name, count in sorted(Counter(blow.name for blow in self.blows).items())
            },
        }

    def _arrived(self):
        return {key for arrival in self.arrivals for key in arrival.items or [arrival.key]}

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
