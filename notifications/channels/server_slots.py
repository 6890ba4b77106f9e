"""Shares a process's connections among users' servers, so that a slow or dead one cannot hold them all."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from time import monotonic, time

from core.jobs import processes
from core.semaphores import FairSemaphore
from notifications.channels.base import Fault, SendError

FIRST_SHARE = 2
MAX_SHARE = 16  # Half of a host's connections.
SLOW_SECONDS = 2.0  # An answer that takes longer puts a server back to its first share.
PATIENCE = 0.25  # The longest that a connection waits for its turn.
MAX_REST_SECONDS = 60.0  # A push service's Retry-After may concern one browser, and must not hold up the rest for long.

_lock = threading.Lock()


@dataclass
class _Server:
    share: FairSemaphore = field(default_factory=lambda: FairSemaphore(FIRST_SHARE))
    last_took: float = 0.0
    rests_until: float = 0.0  # It has asked us to wait.
    started: list[float] = field(default_factory=list)


def full_share() -> int:
    """How many of this process's connections one prompt server may have."""
    return max(FIRST_SHARE, MAX_SHARE // processes.sharing)


@lru_cache(maxsize=4096)
def _server(name: str) -> _Server:
    return _Server()


@contextmanager
def server_slot(name: str) -> Iterator[None]:
    """Hold one of a server's connections, or raise a `SendError` that costs the message no attempt."""
    with _lock:
        server = _server(name)
        if (rest := server.rests_until - time()) > 0:
            raise SendError(Fault.BUSY, "Its server had asked for a pause.", retry_after=rest)
        is_prompt = server.last_took < PATIENCE and all(monotonic() - each < PATIENCE for each in server.started)
    if not server.share.acquire(me := object(), PATIENCE if is_prompt else 0):
        raise SendError(Fault.BUSY, "Its server had not answered earlier messages yet.")
    with _lock:
        server.started.append(started := monotonic())
    is_throttled = False
    try:
        yield
    except SendError as error:
        if is_throttled := error.fault is Fault.THROTTLED:
            server.rests_until = time() + min(error.retry_after or 0, MAX_REST_SECONDS)
        raise
    finally:
        with _lock:
            server.started.remove(started)
            server.last_took = monotonic() - started
            grown = min(server.share.slots + 1, full_share())
            server.share.slots = grown if server.last_took < SLOW_SECONDS and not is_throttled else FIRST_SHARE
        server.share.release(me)
