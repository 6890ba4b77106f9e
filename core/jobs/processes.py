"""Running one job in several processes, so that it can use every core."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from types import FrameType

from django.db import connections

from core.jobs.collector import exempt_loaded_objects
from core.observe import metrics, tracing

logger = logging.getLogger(__name__)

RESTART_PAUSE = 1.0
MAX_DEFAULT_PROCESSES = 4  # Each process holds database connections, and PostgreSQL allows 100 by default.

# How many processes on this host share the job. Limits on connections are divided by it.
sharing = 1


def default_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, MAX_DEFAULT_PROCESSES)


def run_observed(job: Callable[[], None]) -> None:
    """Run the job while metrics are stored and traces are exported."""
    with metrics.flushing(), tracing.exporting():
        job()


def supervise(job: Callable[[], None], count: int) -> None:
    """Run `job` in `count` processes until SIGTERM or SIGINT, and replace any that dies. `job` stops on SIGTERM."""
    global sharing
    sharing = count
    connections.close_all()
    exempt_loaded_objects()
    if count == 1:
        run_observed(job)
        return
    children: list[BaseProcess] = []
    stopping = False

    def stop(signum: int, frame: FrameType | None) -> None:
        nonlocal stopping
        stopping = True

    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGINT, stop)
    while not stopping:
        while len(children) < count:
            children.append(multiprocessing.get_context("fork").Process(target=_child, args=(job, os.getpid())))
            children[-1].start()
        if wait([child.sentinel for child in children], timeout=0.25) and not stopping:
            logger.error("A process ended unexpectedly; starting another")
            time.sleep(RESTART_PAUSE)
            children = [child for child in children if child.is_alive()]
    for child in children:
        child.terminate()
    for child in children:
        child.join()


def _child(job: Callable[[], None], parent: int) -> None:
    def stop_when_orphaned() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os.kill(os.getpid(), signal.SIGTERM)

    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=stop_when_orphaned, daemon=True).start()
    run_observed(job)
