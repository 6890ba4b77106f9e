"""What the benchmarks share: the register, their figures, and Duebell and its peers as shipped."""

import os
import signal
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from pathlib import Path
from statistics import median

from tests.support.installation import CHECKOUT, Installation
from tests.support.servers import PostgreSQL

HERE = Path(__file__).parent
BENCHMARKS = {}
RELEASE, RELEASE_COMMIT = "0.1.0", "7dd0b79"
ROUNDS = int(os.environ.get("ROUNDS", "3"))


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


def installation(way, program=CHECKOUT, **env):
    """Duebell with default settings and durable commits, not yet started."""
    return Installation(way, program=program, postgresql=PostgreSQL(durable=True) if way == "cluster" else None, **env)


def interleaved(contenders):
    """Call each in turn, `ROUNDS` times over, so that all meet the same load on the host. Return their medians.

    `contenders` maps names to functions that return a number, or a tuple of numbers.
    """
    rounds = [{name: run() for name, run in contenders.items()} for _ in range(ROUNDS)]
    results = {name: [each[name] for each in rounds] for name in contenders}
    return {
        name: tuple(map(median, zip(*values, strict=True))) if isinstance(values[0], tuple) else median(values)
        for name, values in results.items()
    }


def beside_release(run):
    """The medians of `run(program)` for the last release and for this checkout."""
    return interleaved({RELEASE: partial(run, released()), "now": partial(run, CHECKOUT)}).values()


def against_release(measure, theirs, ours, unit, **target):
    """Both figures and their ratio, which is what `target` applies to."""
    yield Figure(f"{measure}, {RELEASE}", theirs, unit)
    yield Figure(measure, ours, unit)
    yield Figure(f"{measure}, against {RELEASE}", ours / theirs, "times", **target)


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


def environment(folder, requirements):
    """The Python of a virtual environment that has what the file lists."""
    python, installed = folder / "bin" / "python", folder / "installed.txt"
    if not installed.exists() or installed.read_text() != requirements.read_text():
        subprocess.run([sys.executable, "-m", "venv", folder.resolve()], check=True)
        subprocess.run([python, "-m", "pip", "install", "-qq", "-r", requirements], check=True)
        installed.write_text(requirements.read_text())
    return python


@cache
def peers_python():
    return environment(HERE / ".peers", HERE / "peers/requirements.txt")


@cache
def released():
    """The last release with its own locked dependencies, as the `program` of an installation."""
    source = HERE / ".released" / "source"
    if not source.exists():
        archive = subprocess.run(["git", "archive", RELEASE_COMMIT], cwd=HERE.parent, capture_output=True, check=True)
        source.mkdir(parents=True)
        subprocess.run(["tar", "-x", "-C", source], input=archive.stdout, check=True)
    return str(environment(source.parent / "venv", source / "requirements/base.txt")), str(source / "manage.py")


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
