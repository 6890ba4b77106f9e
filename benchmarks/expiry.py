"""Many leases that are created in bulk and end at once."""

import json
import time
from contextlib import ExitStack
from functools import cache, partial

from benchmarks.harness import (
    CHECKOUT,
    Figure,
    against_release,
    benchmark,
    beside_release,
    create_all,
    create_users,
    installation,
)
from benchmarks.sink import Sink

SIZE = 25_000

# The sweep runs alone, so that the figure is of expiring and not of the sending that follows it.
# The clock moves, for that process only, to the moment at which the leases end.
SWEEP = """
import gc, json, time
from datetime import UTC, datetime
from unittest import mock
from {module} import expire_due_leases
from leases.models import LeaseEvent
from notifications.models import Notification
done = [LeaseEvent.objects.filter(type="expired"), Notification.objects.all()]
before, then = [rows.count() for rows in done], datetime.fromtimestamp({end}, UTC)
gc.freeze()  # As a worker does.
with mock.patch("django.utils.timezone.now", lambda: then):
    began = time.perf_counter()
    while expire_due_leases():
        pass
    seconds = time.perf_counter() - began
print(json.dumps([seconds, *(rows.count() - count for rows, count in zip(done, before))]))
"""


def set_up(stack, way, size, program):
    """An installation and its holders, which serve all rounds. A mail server is set, so that they can be reached."""
    duebell = stack.enter_context(installation(way, program, EMAIL_URL=stack.enter_context(Sink()).url))
    if way == "embedded":
        duebell.run("migrate")
    duebell.launch("web", "web")
    return duebell, create_users(duebell.api, size)


def rates(duebell, holders):
    size, end = len(holders), int(time.time()) + 3600
    resources = create_all(duebell.api, "resources", ({"name": f"GPU {end}-{n}"} for n in range(size)))
    items = [
        {"resource_id": resource, "holder_id": holder, "ends_at": end}
        for resource, holder in zip(resources, holders, strict=True)
    ]
    began = time.perf_counter()
    create_all(duebell.api, "leases", items)
    creating = time.perf_counter() - began
    module = "leases.scheduling.expiry" if duebell.program == CHECKOUT else "leases.expiry"
    output = duebell.run("shell", "-v0", "-c", SWEEP.format(module=module, end=end), timeout=None).stdout
    seconds, events, notifications = json.loads(output.splitlines()[-1])
    assert (events, notifications) == (size, 2 * size), "Each lease has one event, an email and an in-app message."
    return size / creating, size / seconds


@benchmark
def expiry(scale):
    """25,000 leases of an hour in each round, on exclusive resources and each with its own holder, beside 0.1.0."""
    size, measures = int(SIZE * scale), ("Bulk create", "Expiry with events and notifications")
    with ExitStack() as stack:
        ready = cache(partial(set_up, stack, "cluster", size))
        released, now = beside_release(lambda program: rates(*ready(program)))
    for measure, theirs, ours in zip(measures, released, now, strict=True):
        yield from against_release(f"{measure}, PostgreSQL", theirs, ours, "leases/s", at_least=2)
    with ExitStack() as stack:
        on_sqlite = rates(*set_up(stack, "embedded", size, CHECKOUT))
    for measure, ours in zip(measures, on_sqlite, strict=True):
        yield Figure(f"{measure}, SQLite", ours, "leases/s", at_least=5000)
