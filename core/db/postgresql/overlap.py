"""Sending a write and asking for its outcome later, so that Python and the server work at the same time.

The server stores the rows of a COPY only once it has them all. psycopg's own writers wait for that, and its pipeline
mode does not take COPY.
"""

import select
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from io import BytesIO
from typing import Any

import psycopg
from django.db import DatabaseError, transaction
from psycopg.copy import Copy, FileWriter, LibpqWriter
from psycopg.pq import DiagnosticField, ExecStatus

from core.db.postgresql.prepared import PreparingWrapper


class OverlappingWrapper(PreparingWrapper):
    _writing_behind = False
    _unfinished: ExitStack | None = None  # Closing it waits for the write that the server is working on.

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
            data = copy_data(self.connection, types, rows)
            statement = f"COPY {target} FROM STDIN (FORMAT BINARY)"
            # The cursor that Django uses while it logs queries takes no writer.
            with self.cursor() as cursor, cursor.debug_sql(statement) if self.queries_logged else nullcontext():
                writer = UnawaitedWriter(cursor.cursor)
                with cursor.cursor.copy(statement, writer=writer) as copy:
                    copy.write(data)
            self._unfinished = ExitStack()
            self._unfinished.callback(writer.wait)

    def write(self, statement: str, params: Sequence[Any]) -> None:
        """Run a statement whose result is not needed."""
        if not self._writing_behind:
            self.run_prepared(statement, params)
            return
        with self.cursor() as cursor, self.wrap_database_errors:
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


def copy_data(connection: "psycopg.Connection[Any]", types: Sequence[str], rows: Iterable[Sequence[Any]]) -> bytes:
    """The rows in COPY's binary format. The connection may be busy meanwhile."""
    data = BytesIO()
    with connection.cursor() as cursor, Copy(cursor, binary=True, writer=FileWriter(data)) as copy:
        copy.set_types(types)
        for row in rows:
            copy.write_row(row)
    return data.getvalue()


class UnawaitedWriter(LibpqWriter):
    """Ends a COPY without waiting for the server. Call `wait` before the connection is used again."""

    def finish(self, exc: BaseException | None = None) -> None:
        if exc:
            super().finish(exc)
            return
        pgconn = self.connection.pgconn
        while not pgconn.put_copy_end():
            self._until(select.POLLOUT)
        while pgconn.flush():
            self._until(select.POLLOUT)

    def wait(self) -> None:
        """Raise what the COPY would have raised."""
        pgconn, results = self.connection.pgconn, []
        while True:
            while pgconn.is_busy():
                self._until(select.POLLIN)
            if (result := pgconn.get_result()) is None:
                break
            results.append(result)
        for result in results:
            if result.status != ExecStatus.COMMAND_OK:
                state = result.error_field(DiagnosticField.SQLSTATE)
                kind = psycopg.errors.lookup(state.decode()) if state else psycopg.OperationalError
                raise kind(result.get_error_message(), info=result)

    def _until(self, ready: int) -> None:
        """What the server says is always read, as it may take no more until it has been heard."""
        socket = select.poll()
        socket.register(self.connection.fileno(), ready | select.POLLIN)
        socket.poll()
        self.connection.pgconn.consume_input()
