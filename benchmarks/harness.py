"""What the benchmarks share: the register, their figures, and Duebell and its peers as shipped."""

import os
import signal
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path

from tests.support.installation import Installation
from tests.support.servers import PostgreSQL

HERE = Path(__file__).parent
BENCHMARKS = {}


def benchmark(function):
    """Register a generator of figures. It takes `scale`, by which it multiplies its sizes."""
    BENCHMARKS[function.__name__] = function
    return function


@dataclass
class Figure:
    measure: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None

    @property
    def target(self):
        return f"≥ {self.at_least:,}" if self.at_least else f"≤ {self.at_most:,}" if self.at_most else ""

    @property
    def missed(self):
        return self.value < (self.at_least or 0) or self.value > (self.at_most or float("inf"))


def installation(way, **env):
    """Duebell with default settings and durable commits, not yet started."""
    return Installation(way, postgresql=PostgreSQL(durable=True) if way == "cluster" else None, **env)


def create_all(api, route, items):
    """Create through the bulk route, and return the ids."""
    ids, items = [], iter(items)
    while batch := list(islice(items, 1000)):
        results = api.post(f"/{route}/bulk", {"items": batch}, expect=200)["results"]
        assert {result["status"] for result in results} == {201}, results[:3]
        ids += [result["id"] for result in results]
    return ids


def create_users(api, count, **fields):
    return create_all(
        api, "users", ({"name": f"User {n}", "email": f"user{n}@example.com", **fields} for n in range(count))
    )


def exactly_once(sink, subjects):
    """The arrivals, having checked that they are these subjects and no others."""
    arrivals = sink.arrivals()
    assert Counter(arrival.subject for arrival in arrivals) == Counter(subjects), "Emails were lost or repeated."
    return arrivals


def percentile(values, share):
    return sorted(values)[min(len(values) - 1, int(len(values) * share))]


@cache
def peers_python():
    """The peers have an environment of their own."""
    python = HERE / ".peers" / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", HERE / ".peers"], check=True)
    install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r", HERE / "peers/requirements.txt"]
    subprocess.run([python, *install], check=True)
    return python


@contextmanager
def peer(*arguments, **env):
    """Run Python in the peers' project, and end it and its children afterwards."""
    with subprocess.Popen(
        [peers_python(), *arguments],
        cwd=HERE / "peers",
        env={"PATH": os.environ["PATH"], "C_FORCE_ROOT": "1", **env},
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
