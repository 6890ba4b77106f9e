"""Encrypted values that are written and read while `rotate_keys` changes the data key and the master key."""

import json
import math
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field

from tests.faults.features.base import Feature
from tests.faults.ledger import Refusal

PAUSE = 15  # Seconds between rotations, each of which encrypts every row again.
NEW_MASTER_KEY_EVERY = 120  # That rotation first waits over 30 s for the processes to give up the old key.
ROTATION_TIMEOUT = 600


@dataclass
class KeyRecord:
    written: dict = field(default_factory=dict)  # A value by its user's id.
    seen: list = field(default_factory=list)  # An id and its value, for each read during the run.
    stored: dict = field(default_factory=dict)  # As read in the end, with only the last master key.
    rotations: list = field(default_factory=list)  # What each one that finished has printed.
    failures: list = field(default_factory=list)  # The span of each other one, and its last words.
    outages: list = field(default_factory=list)  # The ledger's own two lists.
    freezes: list = field(default_factory=list)

    def breaches(self, arrivals):
        return {
            "value changed while keys did": {key for key, value in self.seen if value != self.written[key]},
            "value lost with the old keys": [
                key for key, value in self.written.items() if self.stored.get(key) != value
            ],
            "rotation failed with the database up": [
                words for span, words in self.failures if not span.is_during(self.outages + self.freezes)
            ],
        }

    def figures(self):
        return {
            "Values read while keys changed": len(self.seen),
            "Changes of the data key": len(self.rotations),
            "Master keys retired": sum(len(each["retired"]) for each in self.rotations),
            "Rows encrypted again": sum(sum(each["rewritten"].values()) for each in self.rotations),
        }


def drop_old_keys(duebell):
    """As an operator may once a rotation has finished. Only processes that start afterwards lack them."""
    file = _key_file(duebell)
    file.write_text(file.read_text().split()[0])


def _key_file(duebell):
    return duebell.data_dir / "encryption_keys"


class Keys(Feature):
    name = "secret"

    def set_up(self):
        self.record = KeyRecord(outages=self.ledger.outages, freezes=self.ledger.freezes)
        self._is_unfinished = False

    @contextmanager
    def running(self):
        thread = threading.Thread(target=self.ledger.watch, args=[self._keep_rotating], daemon=True)
        thread.start()
        try:
            yield
        finally:
            self.stopping.set()
            thread.join()
        if self._is_unfinished:
            self._rotate(check=True)

    def step(self):
        value = next(self.caller.names)
        self.record.written[self.caller.post("/users", {"name": value})["id"]] = value
        key = self.caller.random.choice(list(self.record.written))
        self.record.seen.append((key, self.caller.get(f"/users/{key}")["name"]))

    def read_back(self):
        self.record.stored = {user["id"]: user["name"] for user in self.caller.list_all("/users")}

    def _keep_rotating(self):
        """A rotation that a fault ends is run again without `--new-key`, as the manual says."""
        file, changed_at = _key_file(self.duebell), -math.inf
        while not self.stopping.wait(PAUSE if self.record.rotations and not self._is_unfinished else 1):
            keys, began = file.read_text(), time.monotonic()
            is_due = not self._is_unfinished and began > changed_at + NEW_MASTER_KEY_EVERY
            self._rotate(*["--new-key"] * is_due)
            if file.read_text() != keys:
                changed_at = began

    def _rotate(self, *options, check=False):
        command, began = ("rotate_keys", "--new-data-key", "--json", *options), time.time()
        done = self.duebell.run(*command, check=check, timeout=ROTATION_TIMEOUT)
        self._is_unfinished = bool(done.returncode)
        if self._is_unfinished:
            self.record.failures.append((Refusal(began, time.time()), done.stderr[-500:]))
        else:
            self.record.rotations.append(json.loads(done.stdout))
