"""Sending a write and asking for its outcome later, so that Python and the server work at the same time.

The server stores the rows of a COPY only once it has them all. psycopg's own writers wait for that, and its pipeline
mode does not take COPY.
"""

import select
from collections.abc import Iterable, Sequence
from io import BytesIO
from typing import Any

import psycopg
from psycopg.copy import Copy, FileWriter, LibpqWriter
from psycopg.pq import DiagnosticField, ExecStatus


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
