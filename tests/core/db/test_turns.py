"""Bulk work leaves other writers their turn."""

import pytest
from django.db import connection, transaction

from core.db.sqlite import turns
from core.db.transactions import give_way
from core.jobs import sizing


class Stopwatch:
    now = 0.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


@pytest.fixture
def stopwatch(monkeypatch):
    monkeypatch.setattr(turns, "time", watch := Stopwatch())
    monkeypatch.setattr(sizing, "time", watch)
    return watch


@pytest.mark.sqlite
def test_bulk_work_pauses_only_while_another_connection_writes_and_not_for_ever(transactional_db, stopwatch):
    other = turns.Writers(connection.settings_dict["NAME"])
    give_way()
    assert stopwatch.now == 0
    with transaction.atomic():
        other.give_way()
    assert stopwatch.now == pytest.approx(turns.LONGEST_PAUSE, abs=2 * turns.LULL)
    stopwatch.now = 0
    other.give_way()
    assert stopwatch.now == 0


@pytest.mark.parametrize(("seconds_each", "size"), [(0.00001, 1000), (0.005, 50), (1, sizing.SMALLEST)])
def test_batches_are_as_large_as_their_time_allows(db, stopwatch, monkeypatch, seconds_each, size):
    monkeypatch.setitem(sizing.TARGET, connection.vendor, 0.2501)
    batches = []
    for batch in sizing.BatchSizer(1000).batches(range(3250)):
        stopwatch.sleep(seconds_each * len(batch))
        batches.append(batch)
    assert [item for batch in batches for item in batch] == list(range(3250))
    assert {len(batch) for batch in batches[1:]} == {size}


def test_the_file_that_one_user_made_does_not_shut_out_another(tmp_path):
    turns.Writers(str(tmp_path / "db"))
    (tmp_path / "plain").touch()
    assert (tmp_path / "db-writers").stat().st_mode & 0o444 == (tmp_path / "plain").stat().st_mode & 0o444
