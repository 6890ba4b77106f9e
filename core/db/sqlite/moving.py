"""Copying the SQLite database into an empty PostgreSQL one.

The schema, the rows and their check are one transaction there, so a move that fails or is killed leaves nothing behind.
Values go as they are stored: nothing is decrypted.
"""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

import psycopg
from django.db import DEFAULT_DB_ALIAS, Error, connection, connections, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.utils import ConnectionHandler
from psycopg.conninfo import conninfo_to_dict

from core.db.sqlite.copying import Table, indexes_put_off, read_tables
from core.errors import Conflict, Invalid

IN_USE = "The database is in use. Stop Duebell, and any other program that has it open, and run this again."
WAIT_FOR_SOURCE = 2  # Seconds.
BOOKKEEPING = {"django_migrations", "sqlite_sequence", "sqlite_stat1", "sqlite_stat4"}


@dataclass
class Move:
    rows: dict[str, int]  # By table.
    foreign_tables: list[str]  # Those in the source that are not Duebell's, and were left there.


def move_database(url: str, *, say: Callable[[str], None], progress: Callable[[int, int], None]) -> Move:
    try:
        with _source_alone() as source, _as_default(url) as target, transaction.atomic():
            _require_empty(target)
            say("Creating the tables.")
            executor = MigrationExecutor(connections[DEFAULT_DB_ALIAS])
            executor.migrate(executor.loader.graph.leaf_nodes())
            tables = [table for table in read_tables(target) if table.name not in BOOKKEEPING]
            rows = _copy(tables, source, target, say, progress)
            names = {name for (name,) in source.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    except (Error, psycopg.Error, sqlite3.Error) as error:
        raise Conflict(f"Nothing was moved. {str(error).strip()}") from error
    return Move(rows, sorted(names - rows.keys() - BOOKKEEPING))


def _copy(
    tables: list[Table],
    source: sqlite3.Connection,
    target: psycopg.Connection,
    say: Callable[[str], None],
    progress: Callable[[int, int], None],
) -> dict[str, int]:
    rows = {table.name: table.count(source) for table in tables}
    done, total = 0, sum(rows.values())
    with indexes_put_off(tables, target):
        for table in tables:
            if rows[table.name]:
                say(f"Copying {table.name}: {rows[table.name]:,}")
            for copied in table.copy(source, target):
                done += copied
                progress(done, total)
        say("Building the indexes.")
    for table in tables:
        table.continue_ids(source, target)
        target.execute(f"ANALYZE {table.quoted}")  # Or the first queries would be planned for empty tables.
    return rows


@contextmanager
def _source_alone() -> Iterator[sqlite3.Connection]:
    """SQLite grants this lock only if nobody else has the file open, and then keeps everyone out."""
    connection.close()
    with closing(sqlite3.connect(connection.settings_dict["NAME"], WAIT_FOR_SOURCE, isolation_level=None)) as source:
        try:
            source.execute("PRAGMA locking_mode=EXCLUSIVE")
            source.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise Conflict(IN_USE) from None
            raise
        yield source


@contextmanager
def _as_default(url: str) -> Iterator[psycopg.Connection]:
    """Make the target this thread's default database, which is the one that data migrations query."""
    try:
        options = conninfo_to_dict(url) if url.startswith(("postgres://", "postgresql://")) else {}
    except psycopg.ProgrammingError:  # Its text can quote the password.
        options = {}
    if not (name := options.pop("dbname", None)):
        raise Invalid("Give the target as postgres://user:password@host:5432/duebell, with the password URL-encoded.")
    config = {"ENGINE": "django.db.backends.postgresql", "NAME": name, "OPTIONS": {"connect_timeout": 10, **options}}
    source, target = connections[DEFAULT_DB_ALIAS], ConnectionHandler({DEFAULT_DB_ALIAS: config})[DEFAULT_DB_ALIAS]
    connections[DEFAULT_DB_ALIAS] = target
    try:
        target.ensure_connection()
        yield target.connection
    finally:
        connections[DEFAULT_DB_ALIAS] = source
        target.close()


def _require_empty(target: psycopg.Connection) -> None:
    if found := connection.introspection.table_names(include_views=True):
        raise Conflict(
            f"The target is not empty: it has the table {found[0]}. Create a new database, and do not migrate it."
        )
    if (encoding := target.info.parameter_status("server_encoding")) != "UTF8":
        raise Invalid(f"The target's encoding is {encoding}. Create it with ENCODING 'UTF8' TEMPLATE template0.")
    # Limits that are meant for requests would end a long copy.
    target.execute("SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0")
