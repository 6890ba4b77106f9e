"""Waking a duty when a write gives it work. A wake-up that is lost costs at most one tick."""

import logging
import threading
import time
from collections.abc import Iterable
from datetime import datetime
from functools import partial
from queue import SimpleQueue

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from core.jobs.duties import LOOK_AHEAD
from core.jobs.runner import runner

logger = logging.getLogger(__name__)

PUBLISH_GAP = 0.02  # Wake-ups that arrive within this many seconds go out as one.


def wake(name: str, *, others_too: bool = False) -> None:
    """Wake the duty once the current transaction has committed. This never blocks and never fails.

    A process that runs the duty wakes only its own, unless `others_too`. A second one would race it for the same rows.
    """
    transaction.on_commit(partial(_wake_now, name, others_too))


def wake_for(name: str, due_times: Iterable[datetime | None]) -> None:
    """Wake the duty if any of these times is too near for its next tick to see coming."""
    horizon = timezone.now() + LOOK_AHEAD
    if any(due is not None and due <= horizon for due in due_times):
        wake(name)


def _wake_now(name: str, others_too: bool) -> None:
    runs_here = runner.wake(name)
    if settings.REDIS_URL and (others_too or not runs_here):
        publisher.add(name)


class Publisher:
    """Passes wake-ups to the workers from a thread of its own, so that no request waits for Redis."""

    def __init__(self) -> None:
        self.enabled = False  # Only in the cluster's long-lived processes: a command's work waits for the next tick.
        self._names: SimpleQueue[str] = SimpleQueue()

    def start(self) -> None:
        self.enabled = True
        threading.Thread(target=self._run, name="wake-ups", daemon=True).start()

    def add(self, name: str) -> None:
        if self.enabled:
            self._names.put(name)

    def _run(self) -> None:
        from celery import current_app

        while True:
            names = {self._names.get()}
            while not self._names.empty():
                names.add(self._names.get())
            for name in names:
                try:
                    current_app.tasks[name].apply_async()
                except Exception as error:
                    logger.warning("Could not wake %s (%s)", name, type(error).__name__)
            time.sleep(PUBLISH_GAP)


publisher = Publisher()
