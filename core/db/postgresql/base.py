"""Django's PostgreSQL backend, made to ride out a restart, a failover, a silent server and a pooler."""

import select
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from datetime import UTC, datetime
from typing import Any, ClassVar

import psycopg
from django.db import transaction
from django.db.backends.postgresql import base, operations
from django.db.utils import DatabaseError, DatabaseErrorWrapper, NotSupportedError, OperationalError
from django.utils.functional import cached_property
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.types.string import BytesBinaryDumper

from core.db.postgresql import overlap, watchdog
from core.db.postgresql.hosts import Address, address_of, each_host

REST_AFTER_TIMEOUT = 2.0  # Seconds. Without a rest, each request in the queue would wait out a timeout of its own.
# Seconds. A kept plan does not notice that its table has grown, and would go on reading every row of it.
PLANS_LAST = 1.0
PREPARE_AFTER = 2  # Runs. A rollback makes psycopg forget what is prepared, so preparing at once would not pay.

SESSION_DEFAULTS = {
    "lock_timeout": "10s",
    # Frees the locks of a process that is frozen. Long work goes on querying, so only a pause this long ends it.
    # A sweep's batch sets a shorter time for itself, which also holds behind PgBouncer.
    "idle_in_transaction_session_timeout": "2min",
    "jit": "off",  # Compiling takes longer than any of our queries.
    # A host that vanishes in mid-transaction keeps its row locks until the server notices: two hours, by default.
    "tcp_keepalives_idle": "15",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "3",
    "tcp_user_timeout": "30s",
}
# These are not sent as start-up options, which PgBouncer refuses. What the operator has set is left alone.
APPLY_DEFAULTS = """
    SELECT set_config(name, value, false)
    FROM unnest(%s::text[], %s::text[]) AS wanted(name, value) JOIN pg_settings USING (name)
    WHERE source = 'default'
"""


class UtcLoader(Loader):
    """Django's own loader parses times in Python, which is a fifth of the cost of a sweep."""

    timezone = UTC  # Django keeps a loader that has its connection's zone, and sets the session to that zone.

    def load(self, data: Buffer) -> datetime:
        return datetime.fromisoformat(str(data, "ascii"))


class ErrorWrapper(DatabaseErrorWrapper):
    def __exit__(self, exc_type: Any, exc_value: Any, traceback: Any) -> None:
        # psycopg calls this an internal error, but it is a lost connection, and the work should be tried again.
        if isinstance(exc_value, psycopg.errors.IdleInTransactionSessionTimeout):
            raise OperationalError(*exc_value.args) from exc_value
        super().__exit__(exc_type, exc_value, traceback)


class DatabaseOperations(operations.DatabaseOperations):
    def last_executed_query(self, cursor: Any, sql: Any, params: Any) -> Any:
        if isinstance(cursor, psycopg.ClientCursor | psycopg.ServerCursor):
            return super().last_executed_query(cursor, sql, params)
        return self.compose_sql(sql, params)  # The values were sent apart from the text.


class DatabaseWrapper(base.DatabaseWrapper):
    ops_class = DatabaseOperations

    # Both are shared by the process's threads.
    _resting_until: ClassVar[dict[Address, float]] = {}
    _last_used: ClassVar[dict[str, Address]] = {}  # By alias.

    _held_inserts: list[tuple[str, Sequence[Any]]] | None = None
    _writing_behind = False
    _unfinished: ExitStack | None = None  # Closing it waits for the write that the server is working on.

    @cached_property
    def wrap_database_errors(self) -> DatabaseErrorWrapper:
        return ErrorWrapper(self)

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        """Of several hosts, the last that worked is tried first. psycopg would wait for a lost one every time."""
        last, errors = self._last_used.get(self.alias), []
        for params in sorted(each_host(conn_params), key=lambda params: address_of(params) != last):
            try:
                connection = self._connect_to(params)
            except psycopg.OperationalError as error:
                errors.append(error)
            else:
                self._last_used[self.alias] = address_of(params)
                watchdog.watch(connection, params)
                return connection
        if len(errors) == 1:
            raise errors[0]
        raise psycopg.OperationalError("; ".join(str(error).partition("\n")[0] for error in errors))

    def _connect_to(self, params: dict[str, Any]) -> Any:
        address = address_of(params)
        if address in watchdog.frozen or time.monotonic() < self._resting_until.get(address, 0):
            raise psycopg.OperationalError("The server did not answer a moment ago.")
        try:
            return super().get_new_connection(params)
        except psycopg.errors.ConnectionTimeout:
            self._resting_until[address] = time.monotonic() + REST_AFTER_TIMEOUT
            raise

    def init_connection_state(self) -> None:
        super().init_connection_state()
        self.connection.adapters.register_loader("timestamptz", UtcLoader)
        self.connection.adapters.register_dumper(None, BytesBinaryDumper)  # COPY would take one written in Python.
        self.connection.execute(APPLY_DEFAULTS, [list(SESSION_DEFAULTS), list(SESSION_DEFAULTS.values())])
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

    @contextmanager
    def writing_behind(self) -> Iterator[None]:
        """Let the block go on during `copy_rows` and `write`. The next statement waits, and so does the block's end."""
        if self._writing_behind:
            yield
            return
        with nullcontext() if self.in_atomic_block else transaction.atomic(self.alias):
            self._writing_behind = True
            try:
                yield
                self._finish_write()
            finally:
                self._writing_behind = False
                with suppress(DatabaseError):  # A write is left only if the block has raised, and that error says more.
                    self._finish_write()

    def copy_rows(self, target: str, types: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        """`target` is a table with its columns. The rows are read while the server finishes the last write."""
        super().ensure_connection()
        with self.writing_behind(), self.wrap_database_errors:
            data = overlap.copy_data(self.connection, types, rows)
            statement = f"COPY {target} FROM STDIN (FORMAT BINARY)"
            # The cursor that Django uses while it logs queries takes no writer.
            with self.cursor() as cursor, cursor.debug_sql(statement) if self.queries_logged else nullcontext():
                writer = overlap.UnawaitedWriter(cursor.cursor)
                with cursor.cursor.copy(statement, writer=writer) as copy:
                    copy.write(data)
            self._unfinished = ExitStack()
            self._unfinished.callback(writer.wait)

    def write(self, statement: str, params: Sequence[Any]) -> None:
        """Run a statement whose result is not needed."""
        with self.cursor() as cursor, self.wrap_database_errors:
            if self._writing_behind:
                self._unfinished = ExitStack()
                self._unfinished.enter_context(self.connection.pipeline())
            cursor.execute(statement, params)

    def ensure_connection(self) -> None:
        """Django calls this before each statement."""
        self._finish_write()
        super().ensure_connection()

    def _finish_write(self) -> None:
        if unfinished := self._unfinished:
            self._unfinished = None
            with self.wrap_database_errors:
                unfinished.close()

    def run_prepared(self, statement: str, params: Sequence[Any]) -> list[tuple[Any, ...]]:
        """Run a statement whose text comes up often, and return its rows. The server keeps its plan."""
        if self._held_inserts is not None and statement.startswith("INSERT"):
            self._held_inserts.append((statement, params))
            return []
        self.close_if_health_check_failed()
        self.ensure_connection()
        connection = self.connection
        with self.wrap_database_errors:
            if self._keeps_plans and time.monotonic() > self._plans_since + PLANS_LAST:
                self.validate_no_broken_transaction()
                connection.execute("DISCARD PLANS")
                self._plans_since = time.monotonic()
            cursor = self._cursors.get(statement) or psycopg.Cursor(connection)
            # Only for this call, or psycopg would also hold on to the text of the ORM's last hundred queries.
            connection.prepare_threshold = PREPARE_AFTER if self._keeps_plans else None
            try:
                self._prepare_cursor(cursor).execute(statement, params)  # type: ignore[attr-defined]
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

    def is_usable(self) -> bool:
        """Asked before each request. A server that has gone has hung up, so a quiet socket needs no round trip."""
        if self.connection is None or self.connection.closed:
            return False
        news = select.poll()
        news.register(self.connection.fileno(), select.POLLIN)
        return not (self.errors_occurred or news.poll(0)) or super().is_usable()
