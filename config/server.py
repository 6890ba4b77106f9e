"""The HTTP server, shared by `serve` and `web`."""

import asyncio
import resource
import signal
import socket
from argparse import ArgumentParser
from collections.abc import Callable
from contextlib import suppress

from django.conf import settings
from django.core.management import CommandError
from django.db import connection
from django.urls import get_resolver
from granian.constants import HTTPModes
from granian.http import HTTP1Settings
from granian.log import LogLevels
from granian.server.embed.asyncio import Server

from core.api.checks import check_api
from core.crypto.keys import keep_announcing_key
from core.db.redis import require_plain_redis
from core.http.gateway import Gateway

HEADERS_WITHIN = 30  # Seconds. It is also how long an idle connection is kept.
MAX_HEADER_BYTES = 128 * 1024
MAX_REQUESTS = 10_000  # Under way at once. Each that waits for its client costs a few kilobytes, and no thread.
GRACE = 2.0  # Seconds that a stop gives a client to finish sending.
STOP_WITHIN = 60.0


def add_address_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    parser.add_argument("--port", type=int, default=8000, help="the port to listen on (default: 8000)")


def prepare(host: str, port: int) -> str:
    """Load the application, make sure that the port is free, and return the IP address to listen on."""
    require_plain_redis()
    # Granian shares a port with any other Granian, which would split requests between two installations.
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        socket.create_server(address, family=family).close()
    except (OSError, OverflowError) as error:
        raise CommandError(f"Cannot listen on {host}:{port} ({error}). Choose another with --port.") from error
    if not settings.PUBLIC_URL_IS_SET:
        name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)  # noqa: S104
        settings.PUBLIC_URL = f"http://[{name}]:{port}" if ":" in name else f"http://{name}:{port}"
    import config.wsgi  # noqa: F401

    get_resolver().resolve("/live")
    if errors := check_api():  # Only this one, as all of Django's checks would slow every start.
        raise CommandError("\n".join(map(str, errors)))
    return str(address[0])


def serve_http(address: str, port: int, on_start: Callable[[], None]) -> None:
    """Serve in this process until SIGTERM or SIGINT, and let requests under way finish."""
    from config.body_sizes import max_body_size
    from config.wsgi import application

    with suppress(ValueError, OSError):  # The usual soft limit of 1,024 files is soon spent on idle connections.
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    if connection.vendor == "postgresql":
        from core.db.postgresql import watchdog

        watchdog.start()
    gateway = Gateway(application, max_body_size)
    server = Server(
        gateway,
        address=address,
        port=port,
        http=HTTPModes.http1,
        websockets=False,
        backlog=1024,
        backpressure=MAX_REQUESTS,
        http1_settings=HTTP1Settings(header_read_timeout=HEADERS_WITHIN * 1000, max_buffer_size=MAX_HEADER_BYTES),
        log_level=LogLevels.error,
        log_dictconfig={"handlers": {}, "loggers": {"_granian": {"propagate": True}}},
    )
    server.on_startup(on_start)
    keep_announcing_key()
    asyncio.run(_serve(server, gateway))


async def _serve(server: Server, gateway: Gateway) -> None:
    loop, serving = asyncio.get_running_loop(), asyncio.create_task(server.serve())
    stopping = asyncio.Event()
    for signum in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(signum, stopping.set)
    serving.add_done_callback(lambda task: stopping.set())
    await stopping.wait()
    server.stop()  # type: ignore[no-untyped-call]
    gateway.end_event_streams()
    # Granian would wait for every connection, also one that has stalled in its headers.
    deadline = loop.time() + STOP_WITHIN
    while not (await asyncio.wait([serving], timeout=GRACE))[0]:
        if not gateway.under_way or loop.time() > deadline:
            return
        gateway.drop_arriving_bodies()
        gateway.end_event_streams()
    await serving
    while gateway.under_way and loop.time() < deadline:  # Their clients have left, but a thread still has their bodies.
        gateway.end_event_streams()
        await asyncio.sleep(0.01)
