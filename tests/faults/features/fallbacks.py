"""In-app messages that go by email too, unless they are read in time."""

import math
import time
from dataclasses import dataclass, field

from tests.faults.features.base import Feature
from tests.faults.ledger import RECOVERY, seconds

WAIT = 3


@dataclass
class FallbackRecord:
    shown: dict = field(default_factory=dict)  # By subject, when it reached the inbox. Infinity until that is known.
    read: dict = field(default_factory=dict)  # When the call that marked it read was answered.

    def read_in_time(self):
        return {key for key, at in self.read.copy().items() if at < self.shown[key] + WAIT}

    def breaches(self, arrivals):
        emails = [each for each in arrivals if each.key in self.shown]
        return {
            "never in the inbox": [key for key, at in self.shown.items() if at == math.inf],
            "fallback before its wait": {each.key for each in emails if each.at < self.shown[each.key] + WAIT},
            "fallback after a read": {each.key for each in emails} & self.read_in_time(),
        }

    def figures(self):
        return {
            "Fallbacks left unread": len(self.shown) - len(self.read),
            "Fallbacks read in time": len(self.read_in_time()),
        }


class Fallbacks(Feature):
    name = "fallback"

    def set_up(self):
        self.record = FallbackRecord()
        self.user = self.caller.new_user()["id"]

    def step(self):
        self._send()
        message = self._send()
        key, path = message["subject"], f"/notifications/{message['id']}"
        if shown := self.poll(path, lambda row: row["sent_at"], RECOVERY):
            self.record.shown[key] = seconds(shown["sent_at"])
            if self.caller.random.random() < 0.25:  # This read races with the email, which may then come or not.
                time.sleep(max(0, self.record.shown[key] + WAIT - 0.05 - time.time()))
            self.ledger.optional.add(key)
            self.caller.post(f"{path}/read")
            self.record.read[key] = time.time()

    def read_back(self):
        for row in self.caller.list_all("/notifications", user_id=self.user, channel="in_app"):
            self.record.shown[row["subject"]] = seconds(row["sent_at"]) if row["sent_at"] else math.inf

    def _send(self):
        steps = [{"channel": "email", "after_seconds": WAIT}]
        message = self.caller.notify([self.user], channel="in_app", fallback=steps)
        self.record.shown[message["subject"]] = math.inf
        return message
