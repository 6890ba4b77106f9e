"""Django's SQLite backend, with a process's writers taking turns.

SQLite makes a waiting writer poll. A sweep that takes the lock again straight after each batch would win every time,
and requests would wait until its whole backlog was done.
"""

import sqlite3
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any

from django.db import OperationalError
from django.db.backends.sqlite3 import base, operations

from core.db.sqlite.turns import Writers
from core.semaphores import FairSemaphore

WRITES = ("INSERT", "UPDATE", "DELETE", "VACUUM", "PRAGMA wal_checkpoint")

write_lock = FairSemaphore()


@lru_cache(maxsize=1024)  # Rows that were written together share most of their times.
def _read_time(stored: bytes) -> datetime:
    return datetime.fromisoformat(f"{stored.decode()}Z")


# In place of Django's converter, whose two general parsers are a tenth of the cost of a sweep.
sqlite3.register_converter("datetime", _read_time)


class DatabaseOperations(operations.DatabaseOperations):
    def convert_datetimefield_value(self, value: Any, expression: Any, connection: Any) -> Any:
        if isinstance(value, str):  # The result of an expression, which has no declared type.
            return super().convert_datetimefield_value(value, expression, connection)
        return value


class DatabaseWrapper(base.DatabaseWrapper):
    ops_class = DatabaseOperations

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.execute_wrappers.append(self._in_turn)

    def _in_turn(self, execute: Callable[..., Any], sql: str, *args: Any) -> Any:
        if self.connection.in_transaction or not sql.startswith(("BEGIN", *WRITES)):
            return execute(sql, *args)
        self.writers.join()
        if not write_lock.acquire(self, self.settings_dict["OPTIONS"]["timeout"]):
            self.writers.leave()
            raise OperationalError("database is locked")
        try:
            return execute(sql, *args)
        finally:
            if not (sql.startswith("BEGIN") and self.connection.in_transaction):
                self._end_turn()

    def _end_turn(self) -> None:
        write_lock.release(self)
        if "writers" in vars(self):
            self.writers.leave()

    @cached_property
    def writers(self) -> Writers:
        return Writers(self.settings_dict["NAME"])

    def run_prepared(self, statement: str, params: Sequence[Any], *, keep_plan: bool = True) -> list[tuple[Any, ...]]:
        """As in the PostgreSQL backend. SQLite's driver keeps recent statements by itself."""
        with self.cursor() as cursor:
            cursor.execute(statement, params)
            with self.wrap_database_errors:
                return list(cursor.fetchall())

    def commit(self) -> None:
        super().commit()  # If this fails, a rollback follows.
        self._end_turn()

    def rollback(self) -> None:
        try:
            super().rollback()
        finally:
            self._end_turn()

    def close(self) -> None:
        try:
            super().close()
        finally:
            self._end_turn()
            vars(self).pop("writers", None)
