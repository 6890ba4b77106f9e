"""An installation that release 0.1.0 left behind, migrated by today's code. Tests use only commands and HTTP."""

import json
import shutil
import sqlite3
from contextlib import ExitStack, closing
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path

import psycopg
import pytest

from tests.acceptance.steps import program_after
from tests.support.http import StandIn
from tests.support.installation import Installation
from tests.support.servers import PostgreSQL
from tests.support.smtp import MailServer

RELEASE = Path(__file__).parent / "v0_1_0"
KEY_FILES = ("secret_key", "encryption_keys")


class Release:
    """The files that 0.1.0 wrote on one kind of database."""

    def __init__(self, database):
        self.folder = RELEASE / database
        self.facts = json.loads((self.folder / "facts.json").read_text())
        self.dump = (self.folder / "database.sql").read_text(encoding="utf-8")

    def calls(self, name):
        return map(json.loads, (self.folder / f"{name}.jsonl").read_text(encoding="utf-8").splitlines())


class Upgraded(Installation):
    """Has the release's keys, and a clock that stands where the release's stopped until `move_clock`."""

    def __init__(self, release, mail, receiver, **env):
        super().__init__(ALLOWED_PRIVATE_NETWORKS="127.0.0.1", **env)
        self.release, self.mail, self.receiver = release, mail, receiver
        self.key = release.facts["keys"]["admin"]
        self.move_clock()

    def __enter__(self):
        super().__enter__()
        self.data_dir.mkdir(mode=0o700)
        for name in KEY_FILES:
            shutil.copyfile(self.release.folder / name, self.data_dir / name)
        return self

    def move_clock(self, **later):
        """For the processes that start from now on."""
        moment = datetime.fromisoformat(self.release.facts["now"]) + timedelta(**later)
        self.program = program_after(
            "from tests.upgrade import surroundings\n"
            f"surroundings.set_clock({moment.isoformat()!r}, tick={bool(later)})\n"
            f"surroundings.redirect_ports({self.mail.port}, {self.receiver.port})\n"
            f"surroundings.redirect_libcurl({self.receiver.port})"
        )

    def start_web(self):
        """No sweep runs, so only requests change the data."""
        self.launch("web", "web", "--processes", "1")


class OnSqlite:
    def __init__(self, folder):
        self.folder = folder

    def load(self, dump):
        with closing(sqlite3.connect(self.folder / "old")) as database:
            database.executescript(dump)
        return f"sqlite:///{self.folder / 'old'}"

    def copy(self, name):
        return f"sqlite:///{shutil.copyfile(self.folder / 'old', self.folder / name)}"

    def count_rows(self):
        with closing(sqlite3.connect(self.folder / "old")) as database:
            return row_counts(database, "SELECT name FROM sqlite_master WHERE type = 'table'")


class OnPostgresql:
    def __init__(self, server):
        self.server, self.url = server, server.create_database("old")

    def load(self, dump):
        with psycopg.connect(self.url) as database:
            database.execute(dump)
        return self.url

    def copy(self, name):
        with psycopg.connect(self.server.url, autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE old")
        return self.server.url_of(name)

    def count_rows(self):
        with psycopg.connect(self.url) as database:
            return row_counts(database, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'")


def row_counts(database, query_of_tables):
    tables = [name for (name,) in database.execute(query_of_tables).fetchall()]
    return {name: database.execute(f'SELECT count(*) FROM "{name}"').fetchone()[0] for name in tables}


@pytest.fixture(scope="package", params=["sqlite", pytest.param("postgresql", marks=pytest.mark.postgresql)])
def release(request):
    return Release(request.param)


@pytest.fixture(scope="package")
def database(release, tmp_path_factory):
    """Loaded and migrated once. Each test works on a copy."""
    with ExitStack() as stack:
        if release.folder.name == "sqlite":
            database = OnSqlite(tmp_path_factory.mktemp("upgrade"))
        else:
            database = OnPostgresql(stack.enter_context(PostgreSQL()))
        url = database.load(release.dump)
        database.rows_before, database.names = database.count_rows(), (f"copy_{number}" for number in count())
        with MailServer() as mail, StandIn() as receiver, Upgraded(release, mail, receiver, DATABASE_URL=url) as old:
            old.run("migrate")
        yield database


@pytest.fixture
def duebell(release, database):
    url = database.copy(next(database.names))
    with MailServer() as mail, StandIn() as receiver, Upgraded(release, mail, receiver, DATABASE_URL=url) as duebell:
        yield duebell
        print(duebell.logs())  # Shown only if the test fails.


@pytest.fixture
def facts(release):
    """The secrets, links and ids that `v0_1_0/history.py` noted."""
    return release.facts
