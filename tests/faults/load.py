"""Callers that keep at it through every fault, and write down what the API accepted."""

import threading
from contextlib import ExitStack
from functools import partial

from tests.faults.caller import Caller
from tests.faults.features.attachments import Attachments
from tests.faults.features.bundles import Bundles
from tests.faults.features.fallbacks import Fallbacks
from tests.faults.features.keys import Keys
from tests.faults.features.queues import Queues
from tests.faults.features.renewals import Renewals
from tests.faults.features.subscriptions import Subscriptions
from tests.faults.ledger import HOLDER, seconds

USERS = 50
RESOURCES = 2
CONTENDERS = 3
FEATURES = (Fallbacks, Bundles, Attachments, Subscriptions, Renewals, Queues, Keys)


class Load:
    """About `rate` messages a second, mostly reminders. Beside them, each feature has a caller of its own."""

    def __init__(self, duebell, ledger, rate, seed):
        self.ledger = ledger
        self.rate = rate
        self.own = Caller(duebell, ledger, "extra", seed)  # For the thread that causes the faults.
        self.users = self.own.create_all("/users", [{"email": f"user-{n}@example.com"} for n in range(USERS)])
        self.resources = [self.own.post("/resources", {"name": f"Van {n}"})["id"] for n in range(RESOURCES)]
        self._stopping = threading.Event()
        self.features = [kind(duebell, Caller(duebell, ledger, kind.name, seed), self._stopping) for kind in FEATURES]
        ledger.features = [feature.record for feature in self.features]
        plain = {"reminder": self._remind, "direct": self._notify}
        plain |= {f"{HOLDER}{number}": self._contend for number in range(CONTENDERS)}
        jobs = [partial(job, Caller(duebell, ledger, name, seed)) for name, job in plain.items()]
        jobs += [partial(self._use, feature) for feature in self.features]
        self._threads = [threading.Thread(target=ledger.watch, args=[job], daemon=True) for job in jobs]

    def __enter__(self):
        with ExitStack() as stack:
            for feature in self.features:
                stack.enter_context(feature.running())
            for thread in self._threads:
                thread.start()
            stack.callback(self.stop)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error):
        self._stack.close()

    def stop(self):
        """Ask for nothing more. What the features keep running beside their callers goes on until the exit."""
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def read_back(self):
        """Write down what is stored in the end."""
        self.ledger.stored = [each for key in self.resources for each in self.own.list_all("/leases", resource_id=key)]
        for feature in self.features:
            feature.read_back()

    def _use(self, feature):
        while not self._stopping.wait(min(1, max(0.2, 40 / self.rate))):
            feature.step()

    def _remind(self, caller):
        while not self._stopping.wait(0.5):
            caller.remind(self.users, max(1, round(self.rate * 0.45)), within=4)

    def _notify(self, caller):
        while not self._stopping.wait(min(0.5, 10 / self.rate)):
            caller.notify(self.users)

    def _contend(self, caller):
        holder = None
        while not self._stopping.wait(caller.random.uniform(0.2, 0.8)):
            holder = holder or caller.new_user()
            resource = caller.random.choice(self.resources)
            terms = {"resource_id": resource, "holder_id": holder["id"], "duration_seconds": 2}
            answer = caller.post("/leases", terms, expect=(201, 409))
            if "error" in answer:
                assert answer["error"]["code"] == "resource_taken", answer
                self.ledger.conflicts.append(resource)
            else:
                self.ledger.granted.append(answer)
                self.ledger.promised[holder["email"]] = seconds(answer["ends_at"])
                holder = None
