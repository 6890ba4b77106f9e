"""One thread for each duty, so that waiting or stalled work never starves the rest."""

import logging
import threading
import time
from collections.abc import Callable
from pathlib import Path

from django.conf import settings
from django.db import connection
from django.utils import timezone

from core.jobs.batches import DATABASE_TROUBLE
from core.jobs.duties import DUTIES, LOOK_AHEAD, Duty, stopping
from core.models import Heartbeat
from core.observe import disk, tracing

logger = logging.getLogger(__name__)

HEARTBEAT_EVERY = 10.0
GATHER_FOR = 0.02  # Waiting this long at least lets a steady trickle of rows share batches.
BLOCKED_PAUSE = 0.1  # Rows are due, but another process holds them or a send rate is used up.
IDLE_DISCONNECT = 60.0
STOP_TIMEOUT = 45.0  # Longer than any send can take, and shorter than a claim.


class Runner:
    def __init__(self) -> None:
        self._threads: dict[str, DutyThread] = {}

    @property
    def running(self) -> bool:
        return bool(self._threads)

    def start(self, names: list[str], *, ticks_itself: Callable[[], bool]) -> None:
        """`ticks_itself` says whether a duty that has not been woken for its interval should run anyway."""
        stopping.clear()
        self._threads = {name: DutyThread(DUTIES[name], ticks_itself) for name in names}
        for thread in self._threads.values():
            thread.start()

    def wake(self, name: str) -> bool:
        """Return whether this process runs the duty."""
        if thread := self._threads.get(name):
            thread.woken.set()
        return thread is not None

    def stop(self) -> None:
        """Let each sweep finish its batch."""
        stopping.set()
        deadline = time.monotonic() + STOP_TIMEOUT
        for thread in self._threads.values():
            thread.woken.set()
        for thread in self._threads.values():
            thread.join(max(0, deadline - time.monotonic()))
        self._threads = {}


class DutyThread(threading.Thread):
    def __init__(self, duty: Duty, ticks_itself: Callable[[], bool]) -> None:
        super().__init__(name=duty.name, daemon=True)
        self.duty = duty
        self.ticks_itself = ticks_itself
        self.woken = threading.Event()
        self.woken.set()
        self._next_heartbeat = 0.0
        self._is_failing = False

    def run(self) -> None:
        every = self.duty.every
        while not stopping.is_set():
            if not self.woken.wait(every or IDLE_DISCONNECT) and not (every and self.ticks_itself()):
                if not every:
                    connection.close()
                continue
            try:
                self._work()
                self._is_failing = False
                self._beat()
            except Exception as error:
                self._recover(error)
                stopping.wait(1)
                self.woken.set()
            if every and every >= IDLE_DISCONNECT:
                connection.close()
        self.duty.close()
        connection.close()

    def _recover(self, error: Exception) -> None:
        self._is_failing = True
        if disk.note_refusal(error):
            return  # The connection stays open: on a full disk, SQLite may be unable to open another.
        if isinstance(error, DATABASE_TROUBLE):
            logger.warning("%s could not use the database (%s)", self.name, type(error).__name__)
        else:
            logger.exception("%s failed", self.name)
        connection.close()

    def _work(self) -> None:
        """Sweep until nothing is due before the next tick."""
        duty = self.duty
        while not stopping.is_set():
            self.woken.clear()
            self._beat()
            if duty.next_due is None:
                if not self._sweep():
                    return
                continue
            due = duty.next_due(timezone.now() + LOOK_AHEAD)
            now = timezone.now()  # Read afterwards, or a duty that answers "now" would always seem to be early.
            if due is None:
                return
            if due > now:
                self.woken.wait(max((due - now).total_seconds(), GATHER_FOR))
            elif not self._sweep():
                # A process that lost the race for some rows may be the only one that is told of the next.
                stopping.wait(GATHER_FOR)
                self.woken.wait(BLOCKED_PAUSE - GATHER_FOR)

    def _sweep(self) -> int:
        started = time.monotonic()
        rows = self.duty.sweep()
        self._is_failing = False
        if rows and self.duty.every:  # Senders report their batches themselves.
            seconds = time.monotonic() - started
            logger.info(
                "Swept a batch", extra={"facts": {"duty": self.name, "rows": rows, "seconds": round(seconds, 3)}}
            )
            tracing.record(self.name, seconds, {"rows": rows})
        return rows

    def _beat(self) -> None:
        # A duty that raises at every sweep does no work, and must not look as if it did.
        if self.duty.every and not self._is_failing and time.monotonic() >= self._next_heartbeat:
            record_heartbeat(self.duty.name)
            self._next_heartbeat = time.monotonic() + HEARTBEAT_EVERY


def record_heartbeat(name: str) -> None:
    Heartbeat.objects.bulk_create(
        [Heartbeat(name=name, at=timezone.now())], update_conflicts=True, update_fields=["at"], unique_fields=["name"]
    )
    if settings.HEARTBEAT_FILE:
        Path(settings.HEARTBEAT_FILE).touch()


runner = Runner()
