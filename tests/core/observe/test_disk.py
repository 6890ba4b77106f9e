"""A database whose disk is full, or nearly so."""

import re
import shutil
from collections import namedtuple
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
from django.db import OperationalError, connection

from config.doctor import examine
from core.observe import disk
from core.observe.monitors import Status

Usage = namedtuple("Usage", "total free")
MB, GB = 1024**2, 1024**3


@pytest.fixture(autouse=True)
def _no_refusal_yet(monkeypatch):
    monkeypatch.setattr(disk, "_refused_at", None)


@contextmanager
def full_disk(*, but=None):
    """Every write raises what this database's driver raises, unless it is to the table `but`."""

    def refuse(execute, sql, *args):
        if not re.match(r"(WITH \w+ AS \()?(INSERT|UPDATE|DELETE)", sql) or (but and but in sql):
            return execute(sql, *args)
        if connection.vendor == "sqlite":
            raise OperationalError("database or disk is full")
        with connection.wrap_database_errors:
            raise psycopg.errors.DiskFull("could not extend file")

    with connection.execute_wrapper(refuse):
        yield


def test_reads_go_on_and_everything_names_the_disk(
    transactional_db, trouble, clock, api, api_as, owner, console, monitor, caplog
):
    console.raise_request_exception = False
    with full_disk():
        for client in (api, api_as(owner)):
            client.get(f"/users/{owner.id}", expect=200)
        assert "disk is full" in api.post("/users", {"name": "Ada"}, expect=503)["error"]["message"]
        assert "Nothing can be saved or sent" in trouble()["disk"]["message"]
        assert "\nduebell_disk_full 1.0" in monitor.get("/metrics").text
        assert "Nothing can be saved or sent" in console.get("/admin/").text
        page = console.post("/admin/accounts/category/add/", {"key": "news", "name": "News"})
        assert (page.status_code, "disk is full" in page.text) == (503, True)
    assert caplog.text.count("The database's disk is full") == 1
    clock.advance(seconds=30)
    assert trouble() == {}


def test_other_processes_learn_of_a_refusal_where_a_small_write_still_works(
    transactional_db, trouble, api, monkeypatch
):
    with full_disk(but="core_heartbeat"):
        api.post("/users", {"name": "Ada"}, expect=503)
    monkeypatch.setattr(disk, "_refused_at", None)
    assert set(trouble()) == {"disk"}


def test_doctor_tries_a_write(db):
    def status():
        return [finding.status for finding in examine() if finding.name == "disk"]

    assert status() == [Status.OK]
    with full_disk():
        assert status() == [Status.DOWN]


@pytest.mark.sqlite
@pytest.mark.parametrize(
    ("usage", "words", "status"),
    [
        (Usage(100 * MB, 11 * MB), "has 11.0 MB of 100.0 MB free", Status.OK),
        (Usage(1000 * GB, 3 * GB), "has 3.0 GB of 1000.0 GB free", Status.OK),
        (Usage(100 * MB, 9 * MB), "is nearly full: 9.0 MB of 100.0 MB is free", Status.DEGRADED),
        (Usage(1000 * GB, 1 * GB), "is nearly full", Status.DEGRADED),
        (Usage(100 * MB, 4096), "is full", Status.DOWN),
    ],
)
def test_the_disk_of_sqlite_is_measured(trouble, scrape, monkeypatch, usage, words, status):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    (finding,) = [finding for finding in examine() if finding.name == "disk"]
    folder = Path(connection.settings_dict["NAME"]).resolve().parent
    assert (finding.status, finding.message.startswith(f"The disk that holds {folder} {words}")) == (status, True)
    assert ("disk" in trouble()) == scrape()("duebell_disk_low") == (status is not Status.OK)
    assert scrape()("duebell_disk_free_bytes") == usage.free
