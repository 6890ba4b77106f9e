"""These use the database fixture only so that they run twice: without Redis, and with it."""

from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from core.db.counters import LocalCounters, give_back, local_counters, take, take_many, take_one
from core.db.redis import redis_is_up
from tests.support.servers import Redis


def test_a_window_grants_up_to_its_limit_and_then_opens_again(db, clock):
    ends = clock.ahead(seconds=60).timestamp()
    assert take("a", 5, 60, 3) == (3, 2, ends)
    clock.advance(seconds=59)
    assert take_many([("a", 5, 60, 3), ("a", 5, 60, 1), ("b", 5, 60, 1)]) == [
        (2, 0, ends),
        (0, 0, ends),
        (1, 4, ends + 59),
    ]
    clock.advance(seconds=1)
    assert take("a", 5, 60) == (1, 4, ends + 60)


def test_a_high_limit_is_taken_ahead_and_still_counted_one_by_one(db, clock):
    name, ends = f"caller {uuid4()}", clock.ahead(seconds=60).timestamp()
    take(name, 5000, 60, 4988)
    assert take_one(name, 5000, 60) == (1, 11, ends)
    assert take(name, 5000, 60, 0).remaining == 7
    assert [take_one(name, 5000, 60)[:2] for _ in range(12)] == [*((1, left) for left in range(10, -1, -1)), (0, 0)]


def test_what_was_taken_ahead_ends_with_its_window(db, clock):
    name = f"caller {uuid4()}"
    take_one(name, 5000, 60)
    clock.advance(seconds=60)
    assert take_one(name, 5000, 60) == (1, 4999, clock.ahead(seconds=60).timestamp())


def test_lowering_a_limit_grants_nothing_more(db):
    take("a", 10, 60, 8)
    assert take("a", 5, 60)[:2] == (0, 0)


def test_what_is_given_back_can_be_taken_again_in_the_same_window(db, clock):
    ends = take("a", 5, 60, 5).resets_at
    take("b", 5, 60, 1)
    clock.advance(seconds=30)
    give_back([("a", 2), ("b", 9), ("never taken", 3)])
    assert take("a", 5, 60, 9) == (2, 0, ends)
    assert (take("b", 5, 60, 9).granted, take("never taken", 5, 60, 9).granted) == (5, 5)
    clock.advance(seconds=30)
    give_back([("a", 2)])
    assert take("a", 5, 60, 9) == (5, 0, ends + 60)


def test_exactly_the_limit_passes_in_parallel(db):
    with ThreadPoolExecutor(10) as pool:
        assert sum(pool.map(lambda _: take("a", 10, 60).granted, range(50))) == 10


def test_ended_windows_are_forgotten():
    counters = LocalCounters()
    for second in range(5000):
        counters.take([(str(second), 1, 1, 1)], second * 1000)
    assert len(counters.windows) <= 1024


@pytest.mark.redis
def test_counting_is_shared_through_redis_and_goes_on_without_it(settings):
    with Redis() as server:
        settings.CACHES = {"default": {**settings.CACHES["default"], "LOCATION": server.url}}
        take("a", 2, 60)
        with server.client() as client:
            assert 0 < client.ttl("count:a") <= 60
        assert not local_counters.windows
    assert [take("b", 2, 60).granted for _ in range(3)] == [1, 1, 0]
    assert not redis_is_up()
