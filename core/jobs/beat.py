"""The ticks of the cluster: django-celery-beat's entries, and the scheduler that sends them."""

import logging
import time
from typing import Any

from django.db import connection
from django.utils import timezone
from django_celery_beat.models import IntervalSchedule, PeriodicTask
from django_celery_beat.schedulers import DatabaseScheduler

from core.jobs.batches import DATABASE_TROUBLE
from core.jobs.duties import DUTIES
from core.jobs.runner import HEARTBEAT_EVERY, record_heartbeat
from core.observe import disk

logger = logging.getLogger(__name__)

CHECK_FOR_CHANGES_EVERY = 5.0
OVERSLEEP = 0.02  # Celery wakes 10 ms before an entry is due, and would spin until it is.


def install_entries() -> None:
    for duty in DUTIES.values():
        if duty.every:
            interval, _ = IntervalSchedule.objects.get_or_create(every=duty.every, period=IntervalSchedule.SECONDS)
            PeriodicTask.objects.update_or_create(
                name=duty.name,
                defaults={"task": duty.name, "queue": duty.name, "interval": interval, "description": duty.description},
            )


class Scheduler(DatabaseScheduler):  # type: ignore[misc]
    """Goes on ticking while the database is away, and asks it for changes less often than several times a tick."""

    _next_check = 0.0
    _next_heartbeat = 0.0
    _has_sent = False

    def schedule_changed(self) -> bool:
        if time.monotonic() < self._next_check:
            return False
        self._next_check = time.monotonic() + CHECK_FOR_CHANGES_EVERY
        return bool(super().schedule_changed())

    def tick(self, *args: Any, **kwargs: Any) -> float:
        self._has_sent = False
        try:
            wait = float(super().tick(*args, **kwargs))
            if time.monotonic() >= self._next_heartbeat:
                self._next_heartbeat = time.monotonic() + HEARTBEAT_EVERY
                self._follow_the_clock_back()
                record_heartbeat("beat")
        except DATABASE_TROUBLE as error:
            logger.warning("Beat could not use the database (%s)", type(error).__name__)
            if not disk.note_refusal(error):
                connection.close()
            return 1.0
        return 0.0 if self._has_sent else max(wait, 0.0) + OVERSLEEP

    def _follow_the_clock_back(self) -> None:
        """Celery counts from each entry's last run, so after the clock is set back it would wait to get there again."""
        now = timezone.now()
        for entry in self.schedule.values():
            if max(entry.last_run_at, entry.model.last_run_at) > now:
                entry.last_run_at = entry.model.last_run_at = now
                self.populate_heap()

    def apply_entry(self, entry: Any, producer: Any = None) -> None:
        self._has_sent = True
        try:
            self.apply_async(entry, advance=False)
        except Exception as error:
            logger.warning("Could not tick %s (%s)", entry.name, type(error).__name__)

    @property
    def producer(self) -> None:
        return None  # Beat's own producer would block until Redis is back; the app's pool fails and is tried again.
