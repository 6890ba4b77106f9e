import json
import socket
from datetime import timedelta
from itertools import count
from queue import SimpleQueue

import pytest
from django.db import OperationalError, transaction
from django.utils import timezone
from django_celery_beat.models import PeriodicTask
from kombu.exceptions import OperationalError as BrokerError
from redis import Redis

from config.celery import app
from core.db.redis import redis_is_up, with_redis
from core.jobs import DUTIES, Duty, stopping, wake
from core.jobs.beat import Scheduler, install_entries
from core.jobs.celery_tasks import MAX_WAITING
from core.jobs.runner import runner
from core.models import Heartbeat
from tests.support.servers import wait_until


@pytest.fixture
def start(transactional_db):
    def start(*duties):
        for duty in duties:
            patch.setitem(DUTIES, duty.name, duty)
        runner.start([duty.name for duty in duties], ticks_itself=lambda: True)

    # Undone before the database is emptied, which installs a beat entry for every duty.
    with pytest.MonkeyPatch.context() as patch:
        yield start
        runner.stop()
    stopping.clear()


class Sweeps(SimpleQueue):
    """A sweep that finds nothing, and notes when it ran."""

    def __call__(self):
        self.put(timezone.now())
        return 0

    def next(self):
        return self.get(timeout=20)


def test_a_duty_waits_for_its_row_and_is_never_early(start):
    sweeps, due = Sweeps(), timezone.now() + timedelta(seconds=0.3)
    start(Duty("timed", "", sweeps, next_due=lambda horizon: due))
    assert sweeps.next() >= due
    assert Heartbeat.objects.filter(name="timed").exists()


def test_a_write_wakes_a_duty_after_its_commit(start):
    sweeps = Sweeps()
    start(Duty("woken", "", sweeps, every=None))
    sweeps.next()
    with transaction.atomic():
        wake("woken")
        before_commit = timezone.now()
    assert sweeps.next() > before_commit


def test_a_wake_up_goes_through_redis_only_where_another_process_is_needed(start, settings, monkeypatch):
    published = []
    monkeypatch.setattr("core.jobs.waking.publisher.add", published.append)
    start(Duty("here", "", Sweeps(), every=None))
    settings.REDIS_URL = "redis://127.0.0.1/0"
    wake("here")
    wake("elsewhere")
    assert published == ["elsewhere"]
    wake("here", others_too=True)
    assert published == ["elsewhere", "here"]


def test_duties_that_fail_or_stall_are_no_harm_to_the_others(start):
    def failing_once(error):
        sweeps, errors = Sweeps(), [error]

        def sweep():
            if errors:
                raise errors.pop()
            return sweeps()

        return sweeps, Duty(type(error).__name__, "", sweep, every=None)

    recorders, duties = zip(*map(failing_once, [OperationalError(), ValueError()]), strict=True)
    start(Duty("stalled", "", stopping.wait, every=None), *duties)
    assert all(sweeps.next() for sweeps in recorders)


def test_a_duty_that_raises_gives_no_heartbeat_until_it_works_again(start, monkeypatch):
    monkeypatch.setattr("core.jobs.runner.HEARTBEAT_EVERY", 0)
    beats = SimpleQueue()

    def raise_once():
        beats.put(Heartbeat.objects.filter(name="broken").delete()[0])
        if next(tries) == 0:
            raise ValueError
        return 0

    tries = count()
    start(Duty("broken", "", raise_once))
    assert [beats.get(timeout=20) for _ in range(3)] == [1, 0, 1]


def test_beat_entries_are_installed_once_and_stay_switched_off(db):
    PeriodicTask.objects.filter(name="core.prune").update(enabled=False)
    install_entries()
    entries = PeriodicTask.objects.values_list("task", "interval__every")
    assert sorted(entries) == sorted((duty.name, duty.every) for duty in DUTIES.values() if duty.every)
    assert not PeriodicTask.objects.get(name="core.prune").enabled


@pytest.mark.redis
def test_ticks_do_not_pile_up_while_workers_are_away():
    for _ in range(3 * MAX_WAITING):
        app.tasks["core.prune"].apply_async()
    assert with_redis(lambda client: client.llen("core.prune")) == MAX_WAITING


def test_a_duty_that_says_it_is_due_right_now_is_swept(start):
    """So says a sender that still holds outcomes, after the database was away."""
    sweeps = Sweeps()
    start(Duty("test.holding", "", sweeps, lambda horizon: timezone.now(), every=None))
    assert sweeps.next()


def test_beat_goes_on_ticking_after_the_clock_is_set_back(transactional_db, clock, monkeypatch):
    install_entries()
    PeriodicTask.objects.update(last_run_at=clock.ahead(days=1))
    sent = []
    monkeypatch.setattr(Scheduler, "apply_async", lambda self, entry, **options: sent.append(entry.name))
    scheduler = Scheduler(app)
    try:
        scheduler.tick()
        clock.advance(seconds=2)
        for _ in DUTIES:
            scheduler.tick()
    finally:
        scheduler._finalize.cancel()
    assert sorted(sent) == sorted(duty.name for duty in DUTIES.values() if duty.every == 1)


@pytest.mark.redis
def test_a_tick_has_no_expiry_for_a_worker_with_a_fast_clock_to_discard_it_by():
    app.tasks["core.prune"].apply_async()
    assert json.loads(with_redis(lambda client: client.lpop("core.prune")))["headers"]["expires"] is None


@pytest.mark.redis
def test_connections_to_a_redis_that_has_become_a_replica_are_given_up(settings, monkeypatch):
    monkeypatch.setattr("core.db.redis.REST_AFTER_FAILURE", 0)
    tick = app.tasks["core.prune"].apply_async
    with Redis.from_url(settings.REDIS_URL) as server, socket.create_server(("127.0.0.1", 0)) as primary:

        def last_commands():
            return {client["cmd"] for client in server.client_list()}

        server.client_kill_filter(_type="normal")  # Those that other tests left open.
        tick()
        assert {"lpush", "llen"} <= last_commands()
        server.replicaof(*primary.getsockname())
        try:
            with pytest.raises(BrokerError):
                tick()
            assert not redis_is_up()
            wait_until(lambda: last_commands().isdisjoint({"lpush", "llen", "set"}), 5)
        finally:
            server.replicaof("NO", "ONE")
        tick()
        assert server.llen("core.prune") == 2


def test_a_duty_whose_rows_another_process_holds_can_still_be_woken(start, monkeypatch):
    monkeypatch.setattr("core.jobs.runner.BLOCKED_PAUSE", 3600)
    sweeps = Sweeps()
    start(Duty("blocked", "", sweeps, next_due=lambda horizon: timezone.now()))
    first = sweeps.next()
    wake("blocked")
    assert sweeps.next() > first
