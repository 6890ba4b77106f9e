"""Callers that keep at it through every fault, and write down what the API accepted."""

import random
import threading
import time
from itertools import count
from uuid import uuid4

import requests

from tests.faults.ledger import HOLDER, RECOVERY, Refusal, seconds

USERS = 50
RESOURCES = 2
CONTENDERS = 3
ERROR_FIELDS = {"code", "message", "details", "request_id"}


class Caller:
    """One client. It repeats a write under the same idempotency key until it has an answer."""

    def __init__(self, duebell, ledger, name, seed):
        self.api = duebell.client(duebell.key)
        self.ledger = ledger
        self.random = random.Random(f"{seed} {name}")
        self.names = (f"{name}-{number}" for number in count())

    def post(self, path, body, expect=(200, 201)):
        headers, deadline = {"Idempotency-Key": uuid4().hex}, time.monotonic() + RECOVERY
        while time.monotonic() < deadline:
            asked = time.time()
            try:
                response = self.api.post(path, body, headers=headers)
            except (requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
                time.sleep(0.2)
                continue
            if response.status_code != 503:
                assert response.status_code in expect, f"{path}: {response.status_code} {response.text[:300]}"
                return response.json()
            self.ledger.refusals.append(Refusal(asked, time.time()))
            assert response.json()["error"].keys() == ERROR_FIELDS, response.text
            assert "Retry-After" in response.headers
            time.sleep(0.2)
        raise TimeoutError(f"{path} gave no answer in {RECOVERY} s")

    def create_all(self, path, items):
        results = self.post(f"{path}/bulk", {"items": items})["results"]
        assert all(result["status"] == 201 for result in results), results
        return [result["id"] for result in results]

    def remind(self, users, amount, within):
        due = {next(self.names): round(time.time() + self.random.uniform(0.5, within), 3) for _ in range(amount)}
        items = [
            {"user_id": self.random.choice(users), "title": title, "trigger_time": at, "channels": ["email"]}
            for title, at in due.items()
        ]
        self.create_all("/reminders", items)
        self.ledger.promised.update(due)

    def notify(self, users):
        subject, now = next(self.names), time.time()
        message = {"user_id": self.random.choice(users), "channel": "email", "subject": subject, "content": "Hello"}
        answer = self.post("/notifications", message)
        self.ledger.promised[subject] = now
        return answer["id"]


class Load:
    """About `rate` messages a second: mostly reminders, and also direct notifications and notices of expiry."""

    def __init__(self, duebell, ledger, rate, seed):
        self.ledger = ledger
        self.rate = rate
        self.own = Caller(duebell, ledger, "extra", seed)  # For the thread that causes the faults.
        self.users = self.own.create_all("/users", [{"email": f"user-{n}@example.com"} for n in range(USERS)])
        self.resources = [self.own.post("/resources", {"name": f"Van {n}"})["id"] for n in range(RESOURCES)]
        self._stopping = threading.Event()
        jobs = {"reminder": self._remind, "direct": self._notify}
        jobs |= {f"{HOLDER}{number}": self._contend for number in range(CONTENDERS)}
        self._threads = [
            threading.Thread(target=self._run, args=(job, Caller(duebell, ledger, name, seed)), daemon=True)
            for name, job in jobs.items()
        ]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *error):
        self._stopping.set()
        for thread in self._threads:
            thread.join()

    def _run(self, job, caller):
        try:
            job(caller)
        except Exception as error:
            self.ledger.surprises.append(repr(error))

    def _remind(self, caller):
        while not self._stopping.wait(0.5):
            caller.remind(self.users, max(1, round(self.rate * 0.45)), within=4)

    def _notify(self, caller):
        while not self._stopping.wait(min(0.5, 10 / self.rate)):
            caller.notify(self.users)

    def _contend(self, caller):
        holder = None
        while not self._stopping.wait(caller.random.uniform(0.2, 0.8)):
            holder = holder or caller.post("/users", {"email": f"{next(caller.names)}@example.com"})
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
