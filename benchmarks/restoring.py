"""Bringing many archived leases back. The last release has no other way than a request for each."""

import json
import time
from functools import partial

from benchmarks.harness import (
    Figure,
    against_release,
    benchmark,
    beside_release,
    create_all,
    create_users,
    installation,
)
from benchmarks.seeding import settle_in, sql
from benchmarks.upkeep import DAY, count, posts
from tests.support.installation import CHECKOUT

SIZE = 10_000
SINGLY = 300


def fill_archive(duebell, size):
    """The ids of archived leases, each with its own holder and its history, ten to an exclusive resource."""
    api, now = duebell.api, int(time.time())
    rooms = create_all(api, "resources", ({"name": f"Room {n}", "exclusive": True} for n in range(size // 10 + 1)))
    terms = (
        {"resource_id": rooms[n // 10], "holder_id": user, "starts_at": now - (n % 10 + 2) * DAY, "notes": "Two keys."}
        for n, user in enumerate(create_users(api, size))
    )
    ids = create_all(api, "leases", (each | {"ends_at": each["starts_at"] + DAY} for each in terms))
    duebell.run("archive", "--days", 0, timeout=600)
    assert count(duebell, "leases_lease") == 0
    return ids


def restore(size, program):
    """Records a second through the API, and through the command. Each restores half of the archive."""
    with installation("cluster", program) as duebell:
        duebell.start("web")
        ids = fill_archive(duebell, 2 * size)[:size]
        if program != CHECKOUT:
            ids = ids[:SINGLY]
            rate = len(ids) / posts(duebell, [f"/archive/leases/{key}/restore" for key in ids])
            assert count(duebell, "leases_lease") == len(ids)
            return rate, rate
        settle_in(duebell)
        began = time.perf_counter()
        for start in range(0, size, 1000):
            items = [{"id": key} for key in ids[start : start + 1000]]
            duebell.api.post("/archive/leases/restore", {"items": items}, expect=200)
        between = time.perf_counter()
        output = duebell.run("restore_archived", "--kind", "lease", "--json", timeout=600).stdout
        ended = time.perf_counter()
        assert json.loads(output)["restored"] == size
        assert sql(duebell, "SELECT count(DISTINCT lease_id) FROM leases_leaseevent") == [(2 * size,)]
        assert count(duebell, "leases_lease") == 2 * size
        return size / (between - began), size / (ended - between)


@benchmark
def restoring(scale):
    """10,000 archived leases through the API, and as many through the command, on PostgreSQL."""
    (theirs, _), (by_api, by_command) = beside_release(partial(restore, int(SIZE * scale)))
    yield from against_release("Restoring leases", theirs, by_api, "a second", at_least=20)
    yield Figure("Restoring leases, by the command with its start", by_command, "a second")
