"""Emails with files of random bytes."""

from dataclasses import dataclass, field

from tests.faults.features.base import Feature
from tests.faults.ledger import ATTACHED, fingerprint

MAX_BYTES = 100_000


@dataclass
class AttachmentRecord:
    sent: dict = field(default_factory=dict)  # By subject, the fingerprints of its files.

    def breaches(self, arrivals):
        emails = (each for each in arrivals if each.key in self.sent)
        return {"files changed or missing": {each.key for each in emails if each.files != self.sent[each.key]}}

    def figures(self):
        return {"Emails with attachments": len(self.sent)}


class Attachments(Feature):
    name = ATTACHED

    def set_up(self):
        self.record = AttachmentRecord()
        self.user = self.caller.new_user()["id"]

    def step(self):
        random = self.caller.random
        files = {f"{n}.bin": random.randbytes(random.randint(1, MAX_BYTES)) for n in range(random.randint(1, 2))}
        message = self.caller.notify([self.user], attachments=[self.caller.upload(*file) for file in files.items()])
        self.record.sent[message["subject"]] = tuple(fingerprint(*file) for file in files.items())
