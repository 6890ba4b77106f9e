import logging
import os
import signal
import sys
import threading
import time
from argparse import ArgumentParser
from importlib import import_module
from typing import Any

from celery import bootsteps, signals
from django.core.management import CommandError

from config.celery import app
from config.cluster import ClusterCommand, leave_frozen_hosts
from core.crypto.keys import keep_announcing_key
from core.db.redis import redis_is_up
from core.jobs import DUTIES, processes, stopping
from core.jobs.runner import runner
from core.jobs.waking import publisher
from notifications.services.providers import sync_environment_provider

RECONNECT_PAUSE = 1.0  # Where Redis takes connections but refuses commands, Celery tries again with no pause.


class Command(ClusterCommand):
    help = "Run the sweeps as a Celery worker, as part of a cluster."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--queues", help=f"comma-separated (default: all of {', '.join(DUTIES)})")
        parser.add_argument("--processes", type=int, help="default: one for each core, up to 4")

    def handle(self, *args: Any, queues: str | None, **options: Any) -> None:
        names = queues.split(",") if queues else list(DUTIES)
        if unknown := set(names) - set(DUTIES):
            raise CommandError(f"No such queue: {', '.join(sorted(unknown))}. There are: {', '.join(DUTIES)}.")
        sync_environment_provider()
        os.environ["CELERY_SKIP_CHECKS"] = "1"  # They would load the whole web application into each worker.
        _preload()
        processes.supervise(lambda: work(names), options["processes"] or processes.default_count())


def _preload() -> None:
    """Import what Celery would import in each process, before they fork, so that they share its pages."""
    for name in ("apps.worker", "concurrency.solo", "worker.components", "worker.consumer", "worker.strategy"):
        import_module(f"celery.{name}")
    import_module("kombu.transport.redis")


class Listening(bootsteps.StartStopStep):
    """Knows whether ticks can arrive. After an outage Celery may wait half a minute before it connects again."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    connected = threading.Event()

    def start(self, parent: Any) -> None:
        self.connected.set()

    def stop(self, parent: Any) -> None:
        self.connected.clear()
        if not stopping.is_set():
            time.sleep(RECONNECT_PAUSE)


def work(names: list[str]) -> None:
    signal.signal(signal.SIGTERM, lambda *args: sys.exit())  # Until Celery has put in its own handler.
    signals.worker_shutting_down.connect(lambda **kwargs: stopping.set(), weak=False)
    signals.worker_ready.connect(lambda **kwargs: print("Worker is ready", flush=True), weak=False)
    logging.captureWarnings(True)  # Celery's would be lines of plain text among the JSON.
    app.steps["consumer"].add(Listening)
    leave_frozen_hosts()
    publisher.start()
    keep_announcing_key()
    # Ticks come through Redis. While they cannot, the duties keep time themselves.
    runner.start(names, ticks_itself=lambda: not (Listening.connected.is_set() and redis_is_up()))
    try:
        app.Worker(
            pool_cls="solo",
            queues=names,
            quiet=True,
            prefetch_multiplier=0,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()
    finally:
        runner.stop()
