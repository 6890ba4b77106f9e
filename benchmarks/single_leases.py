"""Leases of one resource, made and kept alive one call at a time."""

import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import count
from statistics import median

import requests

from benchmarks.harness import (
    RELEASE,
    Figure,
    against_release,
    benchmark,
    create_all,
    create_users,
    installation,
    interleaved,
    released,
)
from benchmarks.load import Call, peak, wrk
from tests.support.installation import JsonApi
from tests.support.servers import free_port, wait_until
from tests.support.smtp import MailServer

BOOKINGS, REFUSALS = 100_000, 50
MINUTE, YEAR = 60, 365 * 86_400
# Each request asks for the minute after the last one's.
NEXT_MINUTE = """
local start = %d
request = function()
    start = start + 60
    return wrk.format(nil, nil, nil, (wrk.body:gsub('"START"', string.format("%%d", start))))
end
"""


class Machine:
    """An exclusive resource with a running lease. Its new bookings go in before those that it starts with."""

    def __init__(self, duebell, holder, bookings=0):
        self.api, self.call = duebell.api, partial(Call, duebell.port, duebell.key)
        resource = self.api.post("/resources", {"name": "Machine"}, expect=201)
        self.lease = {"resource_id": resource["id"], "holder_id": holder, "duration_seconds": MINUTE}
        self.running = self.api.post("/leases", self.lease | {"duration_seconds": 3600}, expect=201)
        now = int(time.time())
        self.free_from, self.booked_from = count(now + 30 * 86_400, YEAR // 10), now + 10 * YEAR
        starts = range(self.booked_from, self.booked_from + bookings * MINUTE, MINUTE)
        create_all(self.api, "leases", (self.lease | {"starts_at": start} for start in starts))

    def creates(self, seconds):
        call = self.call("/leases", self.lease | {"starts_at": "START"})
        return peak(call, seconds, NEXT_MINUTE % next(self.free_from))

    def heartbeats(self, seconds):
        body = {"duration_seconds": 3600, "fencing_token": self.running["fencing_token"]}
        return peak(self.call(f"/leases/{self.running['id']}/renew", body), seconds)

    def refusal(self):
        """Milliseconds to refuse a lease with no end, which clashes with every booking."""
        body, taken = {"resource_id": self.lease["resource_id"], "ends_at": None}, []
        for _ in range(REFUSALS):
            began = time.perf_counter()
            self.api.post("/leases", body, expect=409)
            taken.append((time.perf_counter() - began) * 1000)
        return median(taken)


def shared_creates(duebell, holder, seconds):
    hall = duebell.api.post("/resources", {"name": "Hall", "exclusive": False}, expect=201)
    lease = {"resource_id": hall["id"], "holder_id": holder, "duration_seconds": 10**7}
    return peak(Call(duebell.port, duebell.key, "/leases", lease), seconds)


def started(stack, way, **options):
    mail = stack.enter_context(MailServer())  # Without a provider, each answer would carry a warning.
    duebell = stack.enter_context(installation(way, EMAIL_URL=mail.url, **options))
    duebell.start()
    return duebell, create_users(duebell.api, 1)[0]


def beside_last_release(ours, theirs, seconds):
    def rates(duebell, holder):
        machine = Machine(duebell, holder)
        return shared_creates(duebell, holder, seconds), machine.creates(seconds), machine.heartbeats(seconds)

    for duebell, holder in (ours, theirs):
        shared_creates(duebell, holder, 1)  # Every thread has then connected.
        Machine(duebell, holder).creates(1)
        duebell.postgresql.run("ANALYZE")  # Otherwise autovacuum would, at some moment between the rounds.
    before, now = interleaved({RELEASE: partial(rates, *theirs), "now": partial(rates, *ours)}).values()
    for measure, old, new in zip(("Create, shared", "Create, exclusive", "Heartbeat"), before, now, strict=True):
        yield from against_release(measure, old, new, "req/s", at_least=3)


def as_bookings_grow(duebell, holder, database, bookings, seconds):
    def measure(machine):
        return machine.creates(seconds), machine.heartbeats(seconds), machine.refusal()

    full = Machine(duebell, holder, bookings)
    few, many = interleaved({"few": lambda: measure(Machine(duebell, holder)), "many": partial(measure, full)}).values()
    targets = (("Create", "req/s", {"at_least": 0.8}), ("Heartbeat", "req/s", {"at_least": 0.8}))
    for (name, unit, target), new, old in zip((*targets, ("Refusal", "ms", {"at_most": 1.5})), few, many, strict=True):
        yield Figure(f"{name} at {bookings:,} bookings, {database}", old, unit)
        yield Figure(f"The same against a new resource, {database}", old / new, "times", **target)


@contextmanager
def etcd():
    """One member with its default settings, which include durable commits. Gives the address of its JSON gateway."""
    url, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    options = [f"--{name}={url}" for name in ("listen-client-urls", "advertise-client-urls")]
    options += [f"--{name}={peer}" for name in ("listen-peer-urls", "initial-advertise-peer-urls")]

    def is_healthy():
        with suppress(requests.ConnectionError), JsonApi(url) as http:
            return http.get("/health").ok

    with tempfile.TemporaryDirectory() as folder:
        command = ["etcd", f"--data-dir={folder}", f"--initial-cluster=default={peer}", *options]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            try:
                wait_until(is_healthy)
                yield f"{url}/v3/lease"
            finally:
                process.kill()


def etcd_rates(seconds):
    """For scale only: its leases have no calendar, history or notices, and a keep-alive is not written to disk."""
    if not shutil.which("etcd"):
        print("  etcd was not measured, because it is not on PATH.")
        return
    with etcd() as url, JsonApi(url) as http:
        lease = {"ID": http.post("/grant", {"TTL": 3600}, expect=200)["ID"]}
        assert http.post("/keepalive", lease, expect=200)["result"]["TTL"] == "3600"
        calls = {"grant": ("grant", {"TTL": 3600}), "keep-alive": ("keepalive", lease)}
        runs = {name: partial(wrk, f"{url}/{path}", body, seconds) for name, (path, body) in calls.items()}
        for name, rate in interleaved(runs).items():
            yield Figure(f"etcd through its JSON gateway, {name}", rate, "req/s")


@benchmark
def single_leases(scale):
    """16 clients on one resource, on PostgreSQL beside the last release, and then with 100,000 bookings."""
    seconds, bookings = max(1, round(2 * scale)), int(BOOKINGS * scale)
    with ExitStack() as stack:
        ours = started(stack, "cluster")
        with ExitStack() as inner:
            yield from beside_last_release(ours, started(inner, "cluster", program=released()), seconds)
        yield from as_bookings_grow(*ours, "PostgreSQL", bookings, seconds)
    with ExitStack() as stack:
        yield from as_bookings_grow(*started(stack, "embedded"), "SQLite", bookings, 1)
    yield from etcd_rates(1)
