"""Prepared statements for the queries that come up most often, where no pooler stands in the way."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg
from django.db.backends.postgresql import base, operations
from django.db.utils import NotSupportedError

# Seconds. A kept plan does not notice that its table has grown, and would go on reading every row of it.
PLANS_LAST = 1.0
PREPARE_AFTER = 2  # Runs. A rollback makes psycopg forget what is prepared, so preparing at once would not pay.


class DatabaseOperations(operations.DatabaseOperations):
    def last_executed_query(self, cursor: Any, sql: Any, params: Any) -> Any:
        if isinstance(cursor, psycopg.ClientCursor | psycopg.ServerCursor):
            return super().last_executed_query(cursor, sql, params)
        return self.compose_sql(sql, params)  # The values were sent apart from the text.


class PreparingWrapper(base.DatabaseWrapper):
    ops_class = DatabaseOperations

    _held_inserts: list[tuple[str, Sequence[Any]]] | None = None

    def init_connection_state(self) -> None:
        super().init_connection_state()
        # A pooler greets with a process id of its own making, and may give each transaction to another server process.
        greeted_as = self.connection.info.backend_pid
        self._keeps_plans = self.connection.execute("SELECT pg_backend_pid()").fetchone() == (greeted_as,)
        self._plans_since = time.monotonic()
        self._cursors: dict[str, psycopg.Cursor[Any]] = {}

    @contextmanager
    def inserts_together(self) -> Iterator[None]:
        """Hold back the block's prepared INSERTs, and send them as one statement at its end."""
        held = self._held_inserts = []
        try:
            yield
        finally:
            self._held_inserts = None
        if held:
            *first, last = (statement for statement, _ in held)
            steps = ", ".join(f"step{number} AS ({statement})" for number, statement in enumerate(first))
            self.run_prepared(f"WITH {steps} {last}" if first else last, [each for _, row in held for each in row])

    def run_prepared(self, statement: str, params: Sequence[Any], *, keep_plan: bool = True) -> list[tuple[Any, ...]]:
        """Run a statement whose text comes up often, and return its rows. They come in the cheaper, binary format."""
        if self._held_inserts is not None and statement.startswith("INSERT"):
            self._held_inserts.append((statement, params))
            return []
        self.close_if_health_check_failed()
        self.ensure_connection()
        self.validate_thread_sharing()
        connection = self.connection
        wrap: Any = self.make_debug_cursor if self.queries_logged else self.make_cursor
        with self.wrap_database_errors:
            if self._keeps_plans and time.monotonic() > self._plans_since + PLANS_LAST:
                self.validate_no_broken_transaction()
                connection.execute("DISCARD PLANS")
                self._plans_since = time.monotonic()
            cursor = self._cursors.get(statement) or psycopg.Cursor(connection)
            cursor.format = psycopg.pq.Format.BINARY
            # Only for this call, or psycopg would also hold on to the text of the ORM's last hundred queries.
            connection.prepare_threshold = PREPARE_AFTER if self._keeps_plans and keep_plan else None
            try:
                wrap(cursor).execute(statement, params)
            except NotSupportedError:
                self.close_at = 0  # A migration has changed a column's type. Only a new connection gets over that.
                raise
            finally:
                connection.prepare_threshold = None
            result: Any = cursor.pgresult
            if not result.nfields:
                return []
            # A cursor that runs the same text again keeps its converters, which take longer to set up than to use.
            self._cursors[statement], rows = cursor, cursor.fetchall()
            result.clear()
            return rows
