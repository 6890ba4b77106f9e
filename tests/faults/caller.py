"""A client that keeps at it through every fault."""

import random
import time
from itertools import count
from uuid import uuid4

import requests

from tests.faults.ledger import RECOVERY, Refusal

ERROR_FIELDS = {"code", "message", "details", "request_id"}


class Caller:
    """It repeats a call until it has an answer, and a write under the same idempotency key."""

    def __init__(self, duebell, ledger, name, seed):
        self.http = duebell.browser()
        self.http.headers["Authorization"] = f"Bearer {duebell.key}"
        self.ledger = ledger
        self.random = random.Random(f"{seed} {name}")
        self.names = (f"{name}-{number}" for number in count())

    def get(self, path, **query):
        return self._call("GET", path, (200,), params=query)

    def post(self, path, body=None, expect=(200, 201, 202)):
        return self._call("POST", path, expect, json=body, headers={"Idempotency-Key": uuid4().hex})

    def upload(self, name, content):
        headers = {"Idempotency-Key": uuid4().hex, "Content-Type": "application/octet-stream"}
        return self._call("POST", "/files", (200, 201), params={"name": name}, data=content, headers=headers)["id"]

    def list_all(self, path, **filters):
        cursor = None
        while True:
            page = self.get(path, **filters, page_size=100, cursor=cursor)
            yield from page["results"]
            if not (cursor := page["next_cursor"]):
                return

    def create_all(self, path, items):
        results = self.post(f"{path}/bulk", {"items": items})["results"]
        assert all(result["status"] == 201 for result in results), results
        return [result["id"] for result in results]

    def new_user(self):
        return self.post("/users", {"email": f"{next(self.names)}@example.com"})

    def remind(self, users, amount, within):
        due = {next(self.names): round(time.time() + self.random.uniform(0.5, within), 3) for _ in range(amount)}
        items = [
            {"user_id": self.random.choice(users), "title": title, "trigger_time": at, "channels": ["email"]}
            for title, at in due.items()
        ]
        results = self.post("/reminders/bulk", {"items": items})["results"]
        for (title, at), result in zip(due.items(), results, strict=True):
            if result["status"] == 201:
                self.ledger.promised[title] = at
            else:  # A frozen server may get to the call long after its times.
                assert at < time.time(), result
                assert result["error"]["message"] == "This time is in the past.", result

    def notify(self, users, **fields):
        subject, now = next(self.names), time.time()
        message = {"user_id": self.random.choice(users), "channel": "email", "subject": subject, "content": "Hello"}
        answer = self.post("/notifications", message | fields)
        self.ledger.promised[subject] = now
        return answer

    def _call(self, method, path, expect, **options):
        deadline = time.monotonic() + RECOVERY
        while time.monotonic() < deadline:
            asked = time.time()
            try:
                response = self.http.request(method, f"/api/v1{path}", **options)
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
