"""A pool with more requests than machines. Some of its leases are released, and the others run out."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

from tests.faults.features.base import Feature
from tests.faults.ledger import overlaps, seconds

TYPE, MACHINES = "gpu", 2
WAITING = 4  # Each step fills the queue up to this.


@dataclass
class QueueRecord:
    asked: list = field(default_factory=list)  # Requests as the API answered. Each was made after the last answer.
    stored: dict = field(default_factory=dict)  # In the end, each request's lease id, or None.
    leases: dict = field(default_factory=dict)  # All those of the pool's machines, by id.

    def breaches(self, arrivals):
        asked = [request["id"] for request in self.asked]
        starts = [
            (key, seconds(self.leases[self.stored[key]]["starts_at"]))
            for key in asked
            if self.stored.get(key) in self.leases
        ]
        requests_of = Counter(self.stored.values())
        return {
            "requests made or stored, but not both": set(asked) ^ self.stored.keys(),
            "never granted": [key for key, lease_id in self.stored.items() if lease_id not in self.leases],
            "not one request for a pool's lease": [key for key in self.leases if requests_of[key] != 1],
            "passed over": [key for (key, start), (_, following) in pairwise(starts) if following < start],
            "two holders in a pool": list(overlaps(self.leases.values())),
        }

    def figures(self):
        waited = sum(request["status"] == "waiting" for request in self.asked)
        return {"Pool requests": len(self.asked), "Pool requests that had to wait": waited}


class Queues(Feature):
    name = "queue"

    def set_up(self):
        self.record = QueueRecord()
        self.machines = self.caller.create_all(
            "/resources", [{"name": f"GPU {n}", "type": TYPE} for n in range(MACHINES)]
        )
        # They have no address: how many notices a lease of a second gets depends on how soon the sweep comes.
        self.holders = self.caller.create_all("/users", [{"name": f"Member {n}"} for n in range(WAITING)])

    def step(self):
        for _ in range(WAITING - len(self._waiting())):
            request = {"resource_type": TYPE, "holder_id": self.caller.random.choice(self.holders)}
            self.record.asked.append(self.caller.post("/lease-requests", request | {"duration_seconds": 1}))
        for lease in self.caller.list_all("/leases", resource_id=self.machines[0], status="active"):
            answer = self.caller.post(f"/leases/{lease['id']}/cancel", expect=(200, 409))
            assert "error" not in answer or answer["error"]["code"] == "lease_expired", answer

    def has_caught_up(self):
        return not self._waiting()

    def read_back(self):
        self.record.stored = {each["id"]: each["lease_id"] for each in self.caller.list_all("/lease-requests")}
        for machine in self.machines:
            self.record.leases |= {each["id"]: each for each in self.caller.list_all("/leases", resource_id=machine)}

    def _waiting(self):
        return list(self.caller.list_all("/lease-requests", status="waiting"))
