"""One lease is placed by its neighbours alone, however many bookings its resource has."""

from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from core.errors import Conflict
from leases.models import Lease
from leases.scheduling import bookings, grace
from leases.services.creating import create_lease, create_leases
from tests.factories import SETUP, ResourceFactory
from tests.leases.steps import HOUR
from tests.support.steps import counted_steps


def book_hours(resource, hours, clock):
    terms = ({"starts_at": clock.now + timedelta(hours=hour), "duration_seconds": HOUR} for hour in hours)
    create_leases([{"resource_id": resource.id, **term} for term in terms], actor=SETUP)


@pytest.mark.parametrize(
    ("hours", "sentence"),
    [
        (range(1, 5), "It is next free on Monday 4 January 2027, 17:00"),
        (
            range(1, 9),
            "its next 3 bookings. It is free after its last one, from Monday 4 January 2027, 21:00",
        ),
        ([1, 2, *range(4, 9)], "It is free for long enough from Monday 4 January 2027, 21:00"),
    ],
)
def test_a_refusal_looks_for_a_gap_nearby_and_then_after_the_last_booking(hours, sentence, clock, monkeypatch):
    monkeypatch.setattr(bookings, "LOOK_AHEAD", 3)
    book_hours(van := ResourceFactory(), hours, clock)
    with pytest.raises(Conflict) as refusal:
        create_lease({"resource_id": van.id, "ends_at": None}, actor=SETUP)
    assert sentence in refusal.value.in_plain_words()


@pytest.mark.sqlite
def test_creating_renewing_and_refusing_take_no_more_steps_with_more_bookings(api, clock, policy_with):
    policy = policy_with(grace_seconds=HOUR)

    def steps(count):
        van = ResourceFactory(policy_id=policy.id)
        book_hours(van, range(1, count), clock)
        with counted_steps() as taken:
            lease = api.post("/leases", {"resource_id": van.id, "duration_seconds": 60}, expect=201)
            api.post(f"/leases/{lease['id']}/renew", {"duration_seconds": 120}, expect=200)
            api.post("/leases", {"resource_id": van.id, "ends_at": None}, expect=409)
        assert Lease.objects.get(id=lease["id"]).grace_until == clock.now + timedelta(hours=1)
        return len(taken)

    assert steps(10) * 1.1 > steps(300)


@pytest.mark.sqlite
def test_moving_a_lease_and_listing_the_pool_take_no_more_steps_with_more_bookings(api, clock, policy_with):
    policy = policy_with(grace_seconds=HOUR)

    def steps(count):
        van = ResourceFactory(policy_id=policy.id, type=f"van {count}")
        book_hours(van, [1, *range(3, count)], clock)
        first, second = van.leases.order_by("ends_at")[:2]
        with counted_steps() as taken:
            api.patch(f"/leases/{second.id}", {"starts_at": clock.ahead(minutes=150)}, expect=200)
            assert api.get("/pools", resource_type=van.type, expect=200)["pools"][0]["counts"]["free"] == 1
        assert van.leases.get(id=first.id).grace_until == clock.now + timedelta(minutes=150)
        return len(taken)

    assert steps(10) * 1.1 > steps(300)


def test_a_bulk_call_fits_the_grace_before_it_and_loads_no_earlier_booking(clock, policy_with, monkeypatch):
    van = ResourceFactory(policy_id=policy_with(grace_seconds=HOUR).id)
    book_hours(van, range(1, 50), clock)
    load, loaded = grace._load, []
    monkeypatch.setattr(grace, "_load", lambda *arguments: loaded.extend(found := load(*arguments)) or found)
    book_hours(van, [50, 51], clock)
    assert len(loaded) == 3
    ends = [(lease.grace_until - clock.now) / timedelta(hours=1) for lease in van.leases.order_by("ends_at")]
    assert ends == [*range(2, 52), 53]


@pytest.mark.postgresql
def test_a_booking_and_a_heartbeat_take_few_statements_while_their_resource_is_locked(api, owner, clock, mailbox):
    def while_locked(path, body):
        with CaptureQueriesContext(connection) as queries:
            assert "warnings" not in api.post(path, body).json()
        statements = [each["sql"] for each in queries if "SAVEPOINT" not in each["sql"]]
        return len(statements) - next(n for n, text in enumerate(statements, 1) if "FOR NO KEY UPDATE" in text)

    lease = {"resource_id": ResourceFactory().id, "holder_id": owner.id, "duration_seconds": 600}
    running = api.post("/leases", lease, expect=201)
    assert while_locked("/leases", lease | {"starts_at": clock.ahead(days=1)}) == 4
    assert while_locked(f"/leases/{running['id']}/renew", {"duration_seconds": 900}) == 7


@pytest.mark.postgresql
def test_a_booking_reads_none_of_a_busier_resources(clock):
    van, bicycle = ResourceFactory.create_batch(2)
    book_hours(van, range(100, 1100), clock)
    read = "SELECT pg_stat_get_xact_tuples_returned('lease_ending'::regclass)"
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("ANALYZE leases_lease")
        [before] = cursor.execute(read).fetchone()
        for hour in range(1, 12):  # Often enough for the server to keep a plan.
            book_hours(bicycle, [hour], clock)
        assert cursor.execute(read).fetchone()[0] - before < 100
