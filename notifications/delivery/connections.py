"""A channel's connections to its providers. Each is a thread that draws from its provider's queue."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from uuid import UUID

from core.jobs import processes
from notifications.channels import MANY_SERVERS, transport_class
from notifications.channels.base import Fault, Message, Outcome, SendError, Transport
from notifications.channels.server_slots import PATIENCE, full_share
from notifications.delivery.attempts import CLAIM_LASTS, Send
from notifications.models import Provider
from notifications.states import Priority

logger = logging.getLogger(__name__)

# Messages that have been handed to providers but not yet recorded. If the process is killed, these go again.
MAX_UNSETTLED = 100
# For each host, where a provider sets no limit. Enough for 600 messages a second if it takes 50 ms over each.
DEFAULT_CONNECTIONS = 32
# One connection for each so many seconds that a provider takes. More would only queue for the interpreter's lock.
LATENCY_PER_CONNECTION = 0.0005
STALLED_AFTER = 0.25
LINGER = 10.0  # How long an idle connection is kept.
CLOSE_TIMEOUT = 1.0
WIDEN_AFTER = 10.0  # After a provider has turned a connection away, how long until more are tried.
# Seconds from the claim. A send can take 40 s, so a later one might go while another worker takes the claim over.
# This goes by the wall clock, as the claim does: the monotonic one stands still while a host is suspended.
START_WITHIN = 15.0
HAND_OVER_WITHIN = CLAIM_LASTS - timedelta(seconds=5)  # For a transport that draws ahead, or was frozen after drawing.


@dataclass(eq=False)
class Pool:
    """One provider's queue, and how many connections serve it."""

    provider: Provider
    queue: deque[Send] = field(default_factory=deque)
    threads: list[threading.Thread] = field(default_factory=list)
    width: int = 0  # How many of the threads may draw.
    ceiling: int = 0  # How many connections the provider takes, if it has turned one away.
    widen_at: float = 0.0
    in_flight: int = 0
    fastest_send: float = 0.0  # The shortest recent send. The longer ones mostly measure our own load.
    last_send: float = 0.0
    addresses: set[str] = field(default_factory=set)  # Up to two of those that it has had since it was last idle.
    moved_at: float = 0.0
    closed: bool = False

    def wanted(self, allowed: int, now: float) -> int:
        """How many connections would be of use."""
        silence = now - self.moved_at
        is_stalled = silence > STALLED_AFTER and self.in_flight
        if self.provider.kind not in MANY_SERVERS:
            return math.ceil((silence if is_stalled else self.fastest_send) / LATENCY_PER_CONNECTION)
        # Beyond one prompt server's share, threads would only queue. At a slow one, they put its backlog off.
        return full_share() if len(self.addresses) == 1 and self.last_send < PATIENCE and not is_stalled else allowed


class Connections:
    """All of one channel's pools. The sender's thread adds sends and collects them; the connections' threads send."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._work = threading.Condition(self._lock)
        self._progress = threading.Condition(self._lock)
        self._pools: list[Pool] = []
        self._finished: list[Send] = []
        self._room = MAX_UNSETTLED
        self._in_flight = 0
        self.queued = 0

    @property
    def busy(self) -> bool:
        with self._lock:
            return bool(self.queued or self._in_flight or self._finished)

    def add(self, sends: Sequence[Send]) -> None:
        now = time.monotonic()
        with self._lock:
            self._pools = [pool for pool in self._pools if pool.queue or pool.threads]
            pools = {provider.id: self._pool_of(provider, now) for provider in {send.provider for send in sends}}
            for send in sends:
                send.since, send.message.start_by = now, send.attempt.row.updated_at + HAND_OVER_WITHIN
                pool = pools[send.provider.id]
                (pool.queue.appendleft if send.attempt.row.priority == Priority.HIGH else pool.queue.append)(send)
                if len(pool.addresses) < 2:
                    pool.addresses.add(send.target.address)
            self.queued += len(sends)
            self._start_connections(now)

    def collect(self, timeout: float) -> list[Send]:
        """The sends that have finished, once there are enough to be worth a transaction or the time is up."""
        with self._lock:
            self._progress.wait_for(self._worth_settling, timeout)
            finished, self._finished = self._finished, []
        return finished

    def make_room(self, settled: int, unwanted: Callable[[Send], bool] | None) -> list[Send]:
        """Make room for as many sends as have been recorded. First, take back and return queued ones."""
        recalled: list[Send] = []
        with self._lock:
            for pool in self._pools if unwanted else ():
                queue, pool.queue = pool.queue, deque()
                for send in queue:
                    (recalled if unwanted(send) else pool.queue).append(send)  # type: ignore[misc]
            self.queued -= len(recalled)
            self._room += settled
            self._start_connections(time.monotonic())
        return recalled

    def close(self, provider_ids: Collection[UUID] | None = None) -> None:
        """Say goodbye on every idle connection, or on those to the given providers."""
        with self._lock:
            pools = [pool for pool in self._pools if provider_ids is None or pool.provider.id in provider_ids]
            self._pools = [pool for pool in self._pools if pool not in pools]
            threads = [thread for pool in pools for thread in pool.threads]
            for pool in pools:
                pool.closed = True
            self._work.notify_all()
        for thread in threads:
            thread.join(CLOSE_TIMEOUT)

    def _pool_of(self, provider: Provider, now: float) -> Pool:
        for pool in self._pools:
            if pool.provider.id == provider.id and pool.provider.config == provider.config:
                break
        else:
            self._pools.append(pool := Pool(provider))
        pool.provider = provider
        if not pool.queue and not pool.in_flight:
            pool.moved_at, pool.addresses = now, set()
        return pool

    def _worth_settling(self) -> bool:
        waiting = len(self._finished)
        return waiting > 2 * self._room or not (self._in_flight or (self.queued and self._room))

    def _start_connections(self, now: float) -> None:
        """Set how many connections each pool with a queue may use, start those that are missing, and wake them."""
        for pool in self._pools:
            if pool.queue:
                allowed = pool.provider.connections or max(1, DEFAULT_CONNECTIONS // processes.sharing)
                if pool.ceiling and now >= pool.widen_at:
                    pool.ceiling, pool.widen_at = min(allowed, 2 * pool.ceiling), now + WIDEN_AFTER
                pool.width = min(allowed, pool.ceiling or allowed, max(2, pool.wanted(allowed, now)))
                while len(pool.threads) < min(pool.width, len(pool.queue) + pool.in_flight):
                    thread = threading.Thread(target=self._run_connection, args=(pool,), name="connection", daemon=True)
                    thread.start()
                    pool.threads.append(thread)
                self._work.notify_all()

    def _run_connection(self, pool: Pool) -> None:
        transport: Transport | None = None
        taken: dict[int, Send] = {}
        me, is_new = threading.current_thread(), True
        while self._wait_for_work(pool, me):
            drawn = self._draw(pool, me, taken)
            try:
                transport = transport or transport_class(pool.provider.kind)(pool.provider.config)
                for message, outcome in transport.send_many(drawn):
                    send = taken.pop(id(message))
                    if not (is_new and self._drop_extra_connection(pool, me, send, outcome)):
                        self._finish(pool, send, message.judge(outcome))
                    is_new = False
            except Exception as error:
                logger.exception("The provider %s raised an error", pool.provider.name)
                fault = Fault.TRANSIENT if taken else Fault.PROVIDER
                if not taken:
                    next(drawn, None)  # It failed before taking anything, and would do so for ever.
                while taken:
                    self._finish(pool, taken.popitem()[1], SendError(fault, f"Duebell's own error: {error!r}"))
                _close(transport)
        _close(transport)

    def _wait_for_work(self, pool: Pool, me: threading.Thread) -> bool:
        with self._lock:
            if me not in pool.threads:
                return False
            if self._work.wait_for(lambda: pool.closed or self._may_draw(pool, me), LINGER) and not pool.closed:
                return True
            pool.threads.remove(me)
            return False

    def _may_draw(self, pool: Pool, me: threading.Thread) -> bool:
        return bool(pool.queue and self._room and me in pool.threads[: pool.width])

    def _draw(self, pool: Pool, me: threading.Thread, taken: dict[int, Send]) -> Iterator[Message]:
        while True:
            with self._lock:
                if not self._may_draw(pool, me):
                    return
                send = pool.queue.popleft()
                self.queued -= 1
                send.started_at = time.time()
                if send.started_at > send.attempt.claimed_at + START_WITHIN:
                    self._finished.append(send)
                    continue
                self._room -= 1
                self._in_flight += 1
                pool.in_flight += 1
            send.since = time.monotonic()
            taken[id(send.message)] = send
            yield send.message

    def _drop_extra_connection(self, pool: Pool, me: threading.Thread, send: Send, outcome: Outcome) -> bool:
        """Give up a new connection that was turned away while others are open, and leave its message to them.

        The provider may only limit connections. If it limits the rate, the others will hear of it.
        """
        is_turned_away = isinstance(outcome, SendError) and outcome.fault is Fault.THROTTLED and not outcome.retry_after
        if not is_turned_away or pool.provider.kind in MANY_SERVERS:
            return False
        with self._lock:
            if len(pool.threads) == 1:
                return False
            pool.threads.remove(me)
            pool.ceiling, pool.widen_at = len(pool.threads), time.monotonic() + WIDEN_AFTER
            pool.queue.appendleft(send)
            self.queued += 1
            self._room += 1
            self._in_flight -= 1
            pool.in_flight -= 1
            self._work.notify_all()
        return True

    def _finish(self, pool: Pool, send: Send, outcome: Outcome) -> None:
        send.outcome, send.answered_at = outcome, time.time()
        with self._lock:
            pool.moved_at = time.monotonic()
            took = send.took = pool.moved_at - send.since
            pool.fastest_send = min(pool.fastest_send * 1.02, took) if pool.fastest_send else took
            pool.in_flight -= 1
            self._in_flight -= 1
            self._finished.append(send)
            fault = send.fault
            if fault is not Fault.BUSY:
                pool.last_send = took
            if fault is Fault.THROTTLED:
                self._take_back(pool, send)
            if self._worth_settling():
                self._progress.notify()

    def _take_back(self, pool: Pool, throttled: Send) -> None:
        """What is queued for the same server would only be turned away as well."""
        queue, pool.queue = pool.queue, deque()
        for send in queue:
            is_spared = pool.provider.kind in MANY_SERVERS and send.target.address != throttled.target.address
            (pool.queue if is_spared else self._finished).append(send)
        self.queued -= len(queue) - len(pool.queue)


def _close(transport: Transport | None) -> None:
    if transport:
        with suppress(Exception):
            transport.close()
