"""The import and export commands, from the start of their process to its end, and the import page."""

import csv
import json
import os
import subprocess
import time
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.features import post_batch
from benchmarks.harness import HERE, Figure, against_release, benchmark, beside_release, create_users, installation
from tests.support.admin_pages import UploadPage, log_in
from tests.support.servers import wait_until

SIZE = 500_000
USUAL = 1000
WAYS = {"cluster": "PostgreSQL", "embedded": "SQLite"}
GSA = HERE.parents[1] / "shared" / "data" / "leases" / "gsa-iolp-leases-2025-05-23.xlsx"


def measure(duebell, *command):
    """A command's output, its seconds, and its peak memory in MB."""
    began = time.perf_counter()
    arguments = [*duebell.program, *map(str, command)]
    with subprocess.Popen(arguments, cwd=duebell.folder, env=duebell.env, stdout=subprocess.PIPE) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, f"{command} failed."
    return output, time.perf_counter() - began, usage.ru_maxrss / 1024


def day(ahead):
    return date.today() + timedelta(100 + ahead % 3000)  # noqa: DTZ011


def leases(numbers, later=0):
    """A later edition has renewed every tenth lease."""
    yield "Lease Number", "Property", "Tenant", "Start Date", "End Date", "Rent", "City"
    for n in numbers:
        end = day(n) + timedelta(365 * later * (n % 10 == 0))
        yield f"L{n}", f"Block {n // 10}", f"Tenant {n // 10}", "2020-01-01", end, f"{n}.50", "Leeds"


def users(numbers, later=0):
    yield "Employee ID", "Name", "Email", "Phone", "Team"
    for n in numbers:
        yield f"E{n}", f"User {n}", f"staff{n}@example.com", f"+1415555{(n + later) % 10_000:04}", "Sales"


def reminders(numbers, later=0):
    yield "Ref", "Email", "Title", "Date", "Time"
    for n in numbers:
        yield f"R{n}", f"staff{n}@example.com", f"Appointment {n}", day(n + later), "14:30"


def write(folder, rows):
    with (path := folder / "in.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return path


def export(duebell, kind, size):
    """Its seconds, and its peak memory in MB."""
    _, seconds, memory = measure(duebell, f"export_{kind}", "--output", "out.csv")
    with (duebell.folder / "out.csv").open("rb") as file:
        assert sum(1 for _ in file) == size + 1
    return seconds, memory


def import_twice(way, file, size, program):
    """Rows a second and peak MB of an import into an empty installation, and of the same file again."""
    with installation(way, program) as duebell:
        duebell.run("migrate")
        figures, one_row = [], write(duebell.folder, leases(range(1)))
        start = min(measure(duebell, "import_leases", one_row, "--dry-run")[1] for _ in range(2))
        for count in ("created", "unchanged"):
            output, seconds, memory = measure(duebell, "import_leases", file, "--json")
            assert json.loads(output)[count] == size
            figures += [size / (seconds - min(start, seconds / 2)), memory]
        return tuple(figures)


@benchmark
def importing(scale):
    """500,000 CSV rows with ten leases to each resource and holder, and the same file again, beside the last release.

    Each program's start, as timed with a file of one row, is taken off, so that a small scale gives the same rates.
    """
    size = int(SIZE * scale)
    with TemporaryDirectory() as folder:
        file = write(Path(folder), leases(range(size)))
        for way, database in WAYS.items():
            theirs, ours = beside_release(partial(import_twice, way, file, size))
            for name, at, ratio in (("CSV import", 0, 2), ("The same file again", 2, 4)):
                yield from against_release(f"{name}, {database}", theirs[at], ours[at], "rows/s", at_least=ratio)
                yield Figure(f"{name}, peak memory, {database}", ours[at + 1], "MB", at_most=400)


@benchmark
def exporting(scale):
    """An export of 500,000 leases, and then an import of the GSA workbook beside them."""
    size = int(SIZE * scale)
    for way, database in WAYS.items():
        with installation(way) as duebell:
            duebell.run("migrate")
            measure(duebell, "import_leases", write(duebell.folder, leases(range(size))))
            seconds, memory = export(duebell, "leases", size)
            yield Figure(f"Export, {database}", size / seconds, "rows/s")
            yield Figure(f"Export, peak memory, {database}", memory, "MB", at_most=400)

            if GSA.exists():
                output, seconds, _ = measure(duebell, "import_leases", GSA, "--json")
                assert json.loads(output)["created"] == 7473
                yield Figure(f"The GSA workbook, {database}", seconds, "s", at_most=5)
            else:
                print(f"  The GSA workbook is not at {GSA}, so it is not measured.")


def jobs(duebell, browser, numbers):
    """Each job's name, rows and seconds. `numbers` follows on from those of the last call, whose records stay."""
    size, total = len(numbers), numbers.stop
    renewed = sum(n % 10 == 0 for n in numbers)

    def by_command(rows, later, **counts):
        file = write(duebell.folder, rows(numbers, later))
        output, seconds, _ = measure(duebell, f"import_{rows.__name__}", file, "--source", total, "--json")
        assert json.loads(output).items() >= counts.items(), output
        return seconds

    for rows in (users, reminders):
        yield f"New {rows.__name__}", size, by_command(rows, 0, created=size)
        yield f"Changed {rows.__name__}", size, by_command(rows, 1, updated=size)

    data, began = write(duebell.folder, leases(numbers)).read_bytes(), time.perf_counter()
    page = UploadPage(browser, "leases", data)
    page.preview(new_source=total)
    page.confirm()
    assert page.counts() == {"New": size}
    yield "Leases from upload to result", size, time.perf_counter() - began
    yield "Next edition of leases", size, by_command(leases, 1, updated=renewed, unchanged=size - renewed)

    people = create_users(duebell.api, size)
    post_batch(duebell.api, people, "in_app", content="Number {{ n }}")
    wait_until(lambda: duebell.api.get(f"/users/{people[-1]}/inbox", expect=200)["results"], 300)
    for kind in ("leases", "reminders", "notifications"):
        yield f"Export of {kind}", total, export(duebell, kind, total)[0]


@benchmark
def files(scale):
    """Each other import and export, at a usual size and at ten times that. The rate must not fall as the job grows."""
    size = int(USUAL * scale)
    for way, database in WAYS.items():
        with installation(way) as duebell:
            duebell.start()
            browser, usual = log_in(duebell), {}
            for numbers in (range(size), range(size, 11 * size)):
                for name, rows, seconds in jobs(duebell, browser, numbers):
                    floor = round(0.8 * usual.get(name, 0)) or None
                    yield Figure(f"{name}, {rows:,}, {database}", rows / seconds, "rows/s", at_least=floor)
                    usual[name] = rows / seconds
