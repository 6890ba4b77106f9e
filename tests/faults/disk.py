"""A database that can write nothing more. Filling a real disk would take a mount, which needs privileges."""

from contextlib import contextmanager

import psutil

from tests.support.servers import wait_until

# While `faults.disk_is_full` has a row, whatever would add a row version gets the error of a table that cannot grow.
TRIGGERS = """
    CREATE SCHEMA faults;
    CREATE TABLE faults.disk_is_full ();
    CREATE FUNCTION faults.refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        IF EXISTS (SELECT FROM faults.disk_is_full) THEN
            RAISE disk_full USING MESSAGE = 'could not extend file: No space left on device';
        END IF;
        RETURN NULL;
    END $$;
    DO $$ DECLARE name text; BEGIN
        FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'public' LOOP
            EXECUTE format('CREATE TRIGGER cap BEFORE INSERT OR UPDATE ON %I EXECUTE FUNCTION faults.refuse()', name);
        END LOOP;
    END $$;
"""


def prepare_disk(duebell):
    """Call it before anything runs, as adding triggers locks every table."""
    if duebell.postgresql:
        duebell.postgresql.run(TRIGGERS)


def full_disk(duebell):
    return _no_table_may_grow(duebell.postgresql) if duebell.postgresql else _no_file_may_grow(duebell.family())


@contextmanager
def read_only(postgresql):
    """What hosted servers do when their disk is full."""
    try:
        _set_read_only(postgresql, "on")
        yield
    finally:
        _set_read_only(postgresql, "off")


@contextmanager
def _no_file_may_grow(processes):
    """The kernel refuses every write to a file, the log's included, as it does when a quota is used up."""
    limits = {process: process.rlimit(psutil.RLIMIT_FSIZE) for process in processes}
    try:
        for process, (_, hard) in limits.items():
            process.rlimit(psutil.RLIMIT_FSIZE, (0, hard))
        yield
    finally:
        for process, limit in limits.items():
            process.rlimit(psutil.RLIMIT_FSIZE, limit)


@contextmanager
def _no_table_may_grow(postgresql):
    """A limit on its files would stop PostgreSQL's own log first. That is a crash, which is another fault."""
    postgresql.run("INSERT INTO faults.disk_is_full DEFAULT VALUES")
    try:
        yield
    finally:
        postgresql.run("DELETE FROM faults.disk_is_full")


def _set_read_only(postgresql, value):
    postgresql.run(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
    postgresql.run("SELECT pg_reload_conf()")
    wait_until(lambda: postgresql.ask("SHOW default_transaction_read_only") == value, what="the new setting")
