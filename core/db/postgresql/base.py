"""Django's PostgreSQL backend, made to ride out a restart, a failover, a silent server and a pooler."""

import select
import time
from datetime import UTC, datetime
from typing import Any, ClassVar

import psycopg
from django.db.utils import DatabaseErrorWrapper, OperationalError
from django.utils.functional import cached_property
from psycopg.abc import Buffer
from psycopg.adapt import Loader
from psycopg.types.string import BytesBinaryDumper

from core.db.postgresql import watchdog
from core.db.postgresql.hosts import Address, address_of, each_host
from core.db.postgresql.overlap import OverlappingWrapper

REST_AFTER_TIMEOUT = 2.0  # Seconds. Without a rest, each request in the queue would wait out a timeout of its own.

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


class DatabaseWrapper(OverlappingWrapper):
    # Both are shared by the process's threads.
    _resting_until: ClassVar[dict[Address, float]] = {}
    _last_used: ClassVar[dict[str, Address]] = {}  # By alias.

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

    def is_usable(self) -> bool:
        """Asked before each request. A server that has gone has hung up, so a quiet socket needs no round trip."""
        if self.connection is None or self.connection.closed:
            return False
        news = select.poll()
        news.register(self.connection.fileno(), select.POLLIN)
        return not (self.errors_occurred or news.poll(0)) or super().is_usable()
