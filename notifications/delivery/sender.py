"""One channel's sending loop: claim a little ahead, keep the connections fed, and settle often."""

import time
from collections import deque
from collections.abc import Iterable
from datetime import datetime
from uuid import UUID

from django.db import connection
from django.utils import timezone

from core.jobs import batches, stopping, wake
from notifications.delivery.attempts import Attempt, Send
from notifications.delivery.claiming import claim, queue
from notifications.delivery.connections import Connections
from notifications.delivery.providers import breaker, pacing
from notifications.delivery.settling import conclude, settle
from notifications.outbox import reporting
from notifications.states import sender_duty

CLAIM_AHEAD = 0.2  # Seconds of work. It bounds how long an urgent message waits behind a backlog.
MIN_CLAIM_SIZE = 64
POLL = 0.05
# A claimed message that has not left by then goes back, so that no claim lapses and no decision grows old.
STALE_AFTER = 3.0
SETTLE_WITHIN = 30.0


class Sender:
    """It keeps what it has in hand between runs, so outcomes outlast a database that is away."""

    def __init__(self, channel: str) -> None:
        self.channel = channel
        self._connections = Connections()
        self._concluded: list[Attempt] = []
        self._recent: deque[tuple[float, int]] = deque()
        self._next_recall = 0.0
        self._held: set[UUID] = set()  # Providers whose limited connections this process has.
        self._troubled: set[UUID] = set()

    def next_due(self, horizon: datetime) -> datetime | None:
        if self._concluded or self._connections.busy:
            return timezone.now()
        return batches.next_due(queue(self.channel), horizon)

    def run(self) -> int:
        """Send until the connections have nothing left to do. Return how many messages were handled."""
        handled, next_claim = 0, 0.0
        while True:
            self._settle()
            size = self._claim_size()
            if not stopping.is_set() and self._connections.queued <= size // 4 and time.monotonic() >= next_claim:
                count, attempts = claim(self.channel, size)
                sends = [send for attempt in attempts for send in attempt.sends]
                self._connections.add(sends)
                self._held.update(send.provider.id for send in sends if send.provider.connections)
                self._recent.append((time.monotonic(), count - len(attempts)))
                handled += count
                if count < size:
                    next_claim = time.monotonic() + POLL
                else:
                    wake(sender_duty(self.channel), others_too=True)  # There is more, so they should join in.
            if not self._connections.busy and not self._concluded:
                self._let_go()
                return handled
            self._take(self._connections.collect(POLL))

    def close(self) -> None:
        # An outcome that is not recorded means a repeat, so a stop waits a while for a database that is away.
        deadline = time.monotonic() + SETTLE_WITHIN
        while stopping.is_set() and (self._concluded or self._connections.busy) and time.monotonic() < deadline:
            try:
                self.run()
            except batches.DATABASE_TROUBLE:
                connection.close()
                time.sleep(0.5)
        self._connections.close()

    def _let_go(self) -> None:
        """Close the connections to providers that limit them, so that another process may have its turn."""
        if self._held:
            self._connections.close(self._held)
            pacing.let_go(self._held)
            self._held = set()

    def _claim_size(self) -> int:
        while self._recent and self._recent[0][0] < time.monotonic() - CLAIM_AHEAD:
            self._recent.popleft()
        return min(batches.BATCH_SIZE, MIN_CLAIM_SIZE + sum(count for _, count in self._recent))

    def _take(self, sends: Iterable[Send]) -> None:
        now = timezone.now()
        for send in sends:
            attempt = send.attempt
            send.message.parts = ()  # Frees its files now, as settling may have to wait for the database.
            attempt.unanswered -= 1
            if not attempt.unanswered:
                conclude(attempt, now)
                self._concluded.append(attempt)

    def _settle(self) -> None:
        down: set[UUID] = set()
        if self._concluded:
            providers = settle(self._concluded, self._troubled)
            down = {provider.id for provider in providers if provider.probe_at and not provider.probes_passed}
            self._troubled = {provider.id for provider in providers if breaker.is_troubled(provider)}
        made = [send for attempt in self._concluded for send in attempt.sends if send.outcome is not None]
        for attempt in self._concluded:
            attempt.sends.clear()  # They point back at it, and a cycle would wait for the collector.
        sent, self._concluded = len(made), []
        reporting.attempted(made)
        now = time.monotonic()
        self._recent.append((now, sent))
        recall = down or stopping.is_set() or now >= self._next_recall
        if recall:
            self._next_recall = now + STALE_AFTER / 10

        def unwanted(send: Send) -> bool:
            return stopping.is_set() or send.since < now - STALE_AFTER or send.provider.id in down

        self._take(self._connections.make_room(sent, unwanted if recall else None))
