"""Many contracts that renew, or get their next payment, at the same midnight."""

import json
from datetime import UTC, datetime, timedelta

from benchmarks.harness import Figure, benchmark, create_all, create_users, installation
from benchmarks.sink import Sink

SIZE = 100_000
MANAGERS = 50

# The API makes one contract for each manager. The rest are copies of those, with their resources, history and rent.
COPY = """
from django.db import transaction
from core.db import bulk
from core.db.fields import new_id
from leases.models import Lease, LeaseEvent, Payment, RentSchedule, Resource
originals = {{model: list(model.objects.values()) for model in (Resource, Lease, LeaseEvent, Payment, RentSchedule)}}
for start in range(0, {copies}, 100):
    new = [{{}} for _ in range(start, min(start + 100, {copies}))]  # For each copy, its ids by those of the originals.
    with transaction.atomic():
        for model, rows in filter(lambda pair: pair[1], originals.items()):
            columns = {{name: [row[name] for row in rows] * len(new) for name in rows[0]}}
            for name in columns.keys() & {{"id", "resource_id", "lease_id"}}:
                columns[name] = [
                    ids.setdefault(row[name], new_id()) if name == "id" else ids[row[name]]
                    for ids in new for row in rows
                ]
            bulk.insert_columns(model, columns)
"""
# The sweep runs alone. The clock moves, for that process only, to the moment `then` at which all its work is due.
SWEEP = """
import gc, json, resource, time
from unittest import mock
{setup}
before, peaks = done.count(), []
gc.freeze()  # As a worker does.
with mock.patch("django.utils.timezone.now", lambda: then):
    began = time.perf_counter()
    while sweep():
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    seconds = time.perf_counter() - began
print(json.dumps([seconds, done.count() - before, peaks[-1] - peaks[len(peaks) // 10]]))
"""
RENEW = """
from leases.models import Lease
from leases.scheduling.expiry import expire_due_leases as sweep
then, done = Lease.objects.first().deadline_at, Lease.objects.filter(auto_renewals=1)
"""
WRITE_RENT = """
from leases.models import Payment, RentSchedule
from leases.payments.rent import write_due_rent as sweep
then, done = RentSchedule.objects.latest("due_at").due_at, Payment.objects
"""


def measure(way, size, terms, setup):
    with Sink() as sink, installation(way, EMAIL_URL=sink.url) as duebell:  # So that the managers can be reached.
        if way == "embedded":
            duebell.run("migrate")
        duebell.launch("web", "web")
        managers = create_users(duebell.api, MANAGERS)
        resources = create_all(duebell.api, "resources", ({"name": f"Contract {n}"} for n in range(MANAGERS)))
        items = (terms | {"resource_id": key, "manager_id": managers[n]} for n, key in enumerate(resources))
        create_all(duebell.api, "leases", items)
        duebell.run("shell", "-v0", "-c", COPY.format(copies=size // MANAGERS - 1), timeout=None)
        output = duebell.run("shell", "-v0", "-c", SWEEP.format(setup=setup), timeout=None).stdout
        seconds, done, growth = json.loads(output.splitlines()[-1])
        assert done == size, "Each contract is dealt with once."
        return size / seconds, growth


def figures(what, scale, terms, setup):
    for way, database in (("cluster", "PostgreSQL"), ("embedded", "SQLite")):
        rate, growth = measure(way, MANAGERS * max(1, int(SIZE * scale) // MANAGERS), terms, setup)
        yield Figure(f"{what}, {database}", rate, "leases/s", at_least=5000)
        yield Figure(f"Memory growth after the first tenth, {database}", growth, "MB", at_most=20)


def days_from_today(days):
    return str(datetime.now(UTC).date() + timedelta(days))


@benchmark
def renewals(scale):
    """100,000 yearly contracts with three months' notice renew at once, and their managers are told."""
    terms = {"starts_at": days_from_today(-30), "term": "P1Y", "renewal_term": "P1Y", "notice_period": "P3M"}
    yield from figures("Renewal with events and notifications", scale, terms, RENEW)


@benchmark
def rent(scale):
    """100,000 contracts with an annual rent that is billed quarterly get their next payment."""
    terms = {"starts_at": days_from_today(1), "term": "P3Y", "payment_period": "P3M"}
    terms |= {"amount": "14400.01", "currency": "EUR", "amount_period": "P1Y"}
    yield from figures("Next payment written", scale, terms, WRITE_RENT)
