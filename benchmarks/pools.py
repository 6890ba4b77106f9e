"""A pool with a long queue."""

import time
from datetime import UTC, datetime, timedelta
from statistics import median

from benchmarks.harness import Figure, benchmark, create_all, create_users, installation, percentile

WAITING, SHORT, HISTORY, MACHINES, SAMPLES = 10_000, 100, 50_000, 20, 300

# Stores what the API would for each holder who has not asked yet, without a transaction for each.
LENGTHEN = """
from copy import copy
from django.db import transaction
from accounts.models import User
from core.db import bulk
from core.db.fields import new_id
from leases.models import LeaseRequest, Pool
from leases.pools.locks import lock_pools
with transaction.atomic():
    lock_pools()
    pool, requests = Pool.objects.get(type="long"), []
    model = pool.requests.get(number=pool.last_number)
    for holder in User.objects.exclude(id__in=pool.requests.values("holder")).values_list("id", flat=True):
        pool.last_number += 1
        requests.append(request := copy(model))
        request.id, request.number, request.holder_id = new_id(), pool.last_number, holder
        pool.count_in(request)
    bulk.insert(requests)
    pool.save()
"""


def timed(call, *arguments, **options):
    began = time.perf_counter()
    answer = call(*arguments, **options)
    return (time.perf_counter() - began) * 1000, answer


def add_history(api, machines, size):
    start, minute = datetime.now(UTC) - timedelta(days=400), timedelta(minutes=1)
    past = (
        {"resource_id": machines[n % MACHINES], "starts_at": (start + n * minute).isoformat(), "duration_seconds": 60}
        for n in range(size)
    )
    create_all(api, "leases", past)


def measure(way, scale):
    samples = max(int(SAMPLES * scale), 10)
    waiting = max(int(WAITING * scale), 200)
    with installation(way) as duebell:
        duebell.start()
        api = duebell.api
        users = create_users(api, MACHINES + waiting)

        def ask(pool, user):
            body = {"resource_type": pool, "holder_id": user, "duration_seconds": 86_400}
            return timed(api.post, "/lease-requests", body, expect=201)

        def cost(pool, position):
            """Of joining the end of the queue. The request is withdrawn, so that the queue keeps its length."""
            taken, request = ask(pool, users[0])
            assert request["position"] == position, request
            api.delete(f"/lease-requests/{request['id']}", expect=204)
            return taken

        def costs():
            pairs = [(cost("short", SHORT + 1), cost("long", waiting + 1)) for _ in range(samples // 3)]
            return map(median, zip(*pairs, strict=True))

        machines, requests = {}, {}
        for pool, length in (("short", SHORT), ("long", min(samples, waiting))):
            items = ({"name": f"{pool} {n}", "type": pool} for n in range(MACHINES))
            machines[pool] = create_all(api, "resources", items)
            requests[pool] = [ask(pool, user)[1]["id"] for user in users[: MACHINES + length]]
        duebell.run("shell", "-v0", "-c", LENGTHEN)
        short, long = costs()
        add_history(api, machines["long"], int(HISTORY * scale))
        _, with_history = costs()
        hand_overs = []
        for holding, following in zip(requests["long"], requests["long"][MACHINES:], strict=False):
            lease_id = api.get(f"/lease-requests/{holding}", expect=200)["lease_id"]
            hand_overs.append(timed(api.post, f"/leases/{lease_id}/cancel", expect=200)[0])
            status = api.get(f"/lease-requests/{following}", expect=200)["status"]
            assert status == "granted", "The release did not grant the next request."
        return median(hand_overs), percentile(hand_overs, 0.99), long, long / short, with_history / long


@benchmark
def pools(scale):
    """10,000 requests that wait for 20 machines, which then get 50,000 past leases."""
    for way, database in (("cluster", "PostgreSQL"), ("embedded", "SQLite")):
        usual, slowest, cost, by_queue, by_history = measure(way, scale)
        yield Figure(f"Release to the next grant, p50, {database}", usual, "ms")
        yield Figure(f"Release to the next grant, p99, {database}", slowest, "ms", at_most=100)
        yield Figure(f"A request at the end of the queue, {database}", cost, "ms")
        yield Figure(f"The same against a queue of 100, {database}", by_queue, "times", at_most=1.5)
        yield Figure(f"The same with a history against none, {database}", by_history, "times", at_most=1.5)
