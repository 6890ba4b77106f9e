"""Leases with weekly rent, each made a few seconds before it renews."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from tests.faults.features.base import Feature
from tests.faults.ledger import HOLDER, seconds

WEEK = 7 * 24 * 3600
RENEWS_IN = 3
# A lease of a week renews a week ahead, by two more. The sweep that renews it writes the rent of those two.
AHEAD, RENEWAL, PERIODS = WEEK, 2 * WEEK, 3
RENT = "70.00"


class Outcome(NamedTuple):
    ends_at: float
    renewed: list  # The times of its history's renewals.
    payments: list  # The first day and the amount of each.


def renews_at(lease):
    return seconds(lease["ends_at"]) - AHEAD


def rent_of(lease):
    first = datetime.fromisoformat(lease["starts_at"]).date()
    return [(str(first + timedelta(weeks=number)), RENT) for number in range(PERIODS)]


@dataclass
class RenewalRecord:
    made: dict = field(default_factory=dict)  # Leases by id, as the API answered when it made them.
    stored: dict = field(default_factory=dict)  # Their outcomes.

    def breaches(self, arrivals):
        both = [(key, lease, self.stored[key]) for key, lease in self.made.items() if key in self.stored]
        return {
            "renewing leases made or stored, but not both": self.made.keys() ^ self.stored.keys(),
            "not renewed exactly once": [
                key
                for key, lease, outcome in both
                if len(outcome.renewed) != 1 or round(outcome.ends_at - seconds(lease["ends_at"]), 3) != RENEWAL
            ],
            "renewed early": [key for key, lease, each in both if any(at < renews_at(lease) for at in each.renewed)],
            "rent not written once a period": [
                key for key, lease, outcome in both if sorted(outcome.payments) != rent_of(lease)
            ],
        }

    def figures(self):
        return {"Renewals": len(self.made), "Periods of rent": PERIODS * len(self.made)}


class Renewals(Feature):
    name = f"{HOLDER}renewing"

    def set_up(self):
        self.record = RenewalRecord()
        policy = {"name": "Rolling", "auto_renew_seconds": RENEWAL, "auto_renew_ahead_seconds": AHEAD}
        policy_id = self.caller.post("/notice-policies", policy)["id"]
        self.hall = self.caller.post("/resources", {"name": "Hall", "exclusive": False, "policy_id": policy_id})["id"]

    def step(self):
        holder = self.caller.new_user()
        terms = {"resource_id": self.hall, "holder_id": holder["id"], "duration_seconds": AHEAD + RENEWS_IN}
        lease = self.caller.post("/leases", terms | {"amount": RENT, "currency": "EUR", "payment_period": "P1W"})
        self.record.made[lease["id"]] = lease
        self.ledger.promised[holder["email"]] = renews_at(lease)  # The holder is told of the renewal.

    def read_back(self):
        for lease in self.caller.list_all("/leases", resource_id=self.hall):
            history = self.caller.list_all(f"/leases/{lease['id']}/events")
            payments = self.caller.list_all("/payments", lease_id=lease["id"])
            self.record.stored[lease["id"]] = Outcome(
                seconds(lease["ends_at"]),
                [seconds(event["at"]) for event in history if event["type"] == "renewed"],
                [(payment["period_start"], payment["amount"]) for payment in payments],
            )
