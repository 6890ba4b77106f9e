"""Between the HTTP server and Django. All waiting for clients happens on the event loop, and never in a thread.

Django's own ASGI handler would start a thread and a database connection for each request, and put bodies on disk.
"""

import asyncio
import gc
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from io import BytesIO
from typing import Any, TypeVar

from django.db import connections
from granian.rsgi import RSGIProtocolClosed

from core.errors import Problem
from core.http.bodies import MAX_ANONYMOUS_BYTES, REFUSED_ABOVE
from core.http.receiving import MAX_PAUSE, Body, Budget
from core.http.responses import encode, problem_body

THREADS = 4  # Enough to overlap waits for the database. More only queue for the interpreter's lock.
SMALL_BODIES_BYTES = 32 * 1024 * 1024
LARGE_BODIES_BYTES = 256 * 1024 * 1024
LIVENESS_PATH = "/live"

T = TypeVar("T")
Environ = dict[str, Any]
Answer = tuple[int, list[tuple[str, str]], Any]  # A status, headers, and either bytes or a response to stream.


class Gateway:
    """An RSGI application that serves a WSGI one.

    `max_body_size` says how much a request may send. It is asked, in a thread, only for bodies over 1 MB.
    """

    def __init__(self, application: Callable[..., Any], max_body_size: Callable[[Environ], int]) -> None:
        self._application, self._max_body_size = application, max_body_size
        self._threads = ThreadPoolExecutor(THREADS, "web")
        self._large_thread = ThreadPoolExecutor(1, "web-large")  # Handling a body takes several times its size.
        self._liveness_thread = ThreadPoolExecutor(1, "web-live")  # The others can all be waiting for the database.
        self._small, self._large = Budget(SMALL_BODIES_BYTES), Budget(LARGE_BODIES_BYTES)
        self._event_streams: set[asyncio.Task[None]] = set()
        self.under_way = 0

    async def __rsgi__(self, scope: Any, protocol: Any) -> None:
        self.under_way += 1
        try:
            environ = _environ(scope)
            if environ.get("CONTENT_LENGTH", "0") == "0" and "HTTP_TRANSFER_ENCODING" not in environ:
                threads = self._liveness_thread if scope.path == LIVENESS_PATH else self._threads
                answer = await _run(threads, self._respond, environ, protocol)
            else:
                answer = await self._receive_and_respond(environ, protocol)
            if answer and isinstance(answer[2], bytes):
                protocol.write_bytes(*answer)  # From here, several answers can share one waking of the server's thread.
            elif answer:
                await (self._send_events if answer[2].is_async else _send_download)(protocol, *answer)
        except RSGIProtocolClosed:
            pass  # The client has gone.
        except Problem as problem:
            headers = {"Content-Type": "application/json", "Connection": "close", **problem.headers}
            protocol.write_bytes(problem.status, list(headers.items()), encode(problem_body(problem)))
        finally:
            self.under_way -= 1

    def drop_arriving_bodies(self) -> None:
        for body in [*self._small.arriving, *self._large.arriving]:
            body.drop("The server is stopping.")

    def end_event_streams(self) -> None:
        for task in self._event_streams:
            task.cancel()

    async def _send_events(self, protocol: Any, status: int, headers: list[tuple[str, str]], response: Any) -> None:
        """Pass on an asynchronous response until it ends or its reader leaves. It takes no thread."""
        sending = asyncio.create_task(_write_all(protocol.writer(status, headers), response))
        leaving = asyncio.ensure_future(protocol.watch())
        self._event_streams.add(sending)
        try:
            await asyncio.wait([sending, leaving], return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._event_streams.discard(sending)
            sending.cancel()
            leaving.cancel()

    async def _receive_and_respond(self, environ: Environ, protocol: Any) -> Answer | None:
        declared = 0 if environ.pop("HTTP_TRANSFER_ENCODING", None) else int(environ["CONTENT_LENGTH"])
        with closing(Body(protocol, self._small, declared)) as body:
            limit = MAX_ANONYMOUS_BYTES
            whole = declared <= limit and await body.receive(limit)
            if not whole:
                limit = await _run(self._threads, self._max_body_size, environ)
                if max(declared, body.size) <= limit:
                    body.move_to(self._large)
                    await body.receive(limit)
            size = max(declared, body.size)
            environ["CONTENT_LENGTH"] = str(size)
            if size > limit:  # The view words the refusal, as it may have a better one, such as a 401.
                return await _run(self._threads, self._respond, environ | {REFUSED_ABOVE: limit}, protocol)
            body.data.seek(0)
            environ["wsgi.input"] = body.data
            if whole:
                return await _run(self._threads, self._respond, environ, protocol)
            return await _run(self._large_thread, self._respond_and_collect, environ, protocol)

    def _respond(self, environ: Environ, protocol: Any) -> Answer | None:
        """Run the application, and return its answer. A file is handed to the server at once."""
        started: list[Any] = []
        response = self._application(environ, lambda status, headers: started.extend((int(status[:3]), headers)))
        status, headers = started
        file = getattr(response, "file_to_stream", None)
        if response.streaming and file is None:
            if response.is_async:
                response.close()  # Django is done with this thread. The events come from the loop.
            return status, headers, response
        with closing(response):
            if status == 200 and hasattr(file, "name"):
                protocol.write_file(status, headers, file.name)  # type: ignore[union-attr]
                return None
            return status, headers, b"".join(response)

    def _respond_and_collect(self, environ: Environ, protocol: Any) -> Answer | None:
        try:
            return self._respond(environ, protocol)
        finally:
            gc.collect()  # Requests lie in reference cycles, and a few long strings start no collection.


def _run(threads: ThreadPoolExecutor, function: Callable[..., T], *args: Any) -> "asyncio.Future[T]":
    return asyncio.get_running_loop().run_in_executor(threads, function, *args)


async def _send_download(protocol: Any, status: int, headers: list[tuple[str, str]], response: Any) -> None:
    """A download has a thread of its own, as its queries must keep to one connection and its reader may be slow."""
    thread, writer = ThreadPoolExecutor(1, "web-download"), protocol.writer(status, headers)
    pieces: Iterator[bytes] = iter(response)
    try:
        while (piece := await _run(thread, lambda: next(pieces, None))) is not None:
            await asyncio.wait_for(writer.write_bytes(piece), MAX_PAUSE)
    except (TimeoutError, RSGIProtocolClosed):
        writer.abort()
    except Exception:
        writer.abort()  # So that a part of a file is never taken for the whole.
        raise
    finally:
        thread.submit(response.close)
        thread.submit(connections.close_all)
        thread.shutdown(wait=False)


async def _write_all(writer: Any, response: Any) -> None:
    try:
        async for piece in response.streaming_content:
            async with asyncio.timeout(MAX_PAUSE):
                await writer.write_bytes(piece)
    except (TimeoutError, RSGIProtocolClosed):
        writer.abort()


def _environ(scope: Any) -> Environ:
    name, _, port = scope.server.rpartition(":")
    environ = {
        "REQUEST_METHOD": scope.method,
        "SCRIPT_NAME": "",
        "PATH_INFO": scope.path.encode().decode("latin-1"),
        "QUERY_STRING": scope.query_string,
        "SERVER_NAME": name,
        "SERVER_PORT": port,
        "SERVER_PROTOCOL": f"HTTP/{scope.http_version}",
        "REMOTE_ADDR": scope.client.rpartition(":")[0].strip("[]"),
        "wsgi.url_scheme": scope.scheme,
        "wsgi.input": BytesIO(),
        "wsgi.errors": sys.stderr,
    }
    for header, value in scope.headers.items():
        if "_" in header:  # It would pass for the one with a hyphen, which a proxy may have vouched for.
            continue
        key = header.upper().replace("-", "_")
        key = key if key in ("CONTENT_TYPE", "CONTENT_LENGTH") else f"HTTP_{key}"
        environ[key] = f"{environ[key]}{'; ' if header == 'cookie' else ','}{value}" if key in environ else value
    return environ
