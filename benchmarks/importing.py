"""The import and export commands, from the start of their process to its end."""

import csv
import json
import os
import subprocess
import time
from datetime import date, timedelta

from benchmarks.harness import HERE, Figure, benchmark, installation

SIZE = 500_000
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


def write_leases(path, size):
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["Lease Number", "Property", "Tenant", "Start Date", "End Date", "Rent", "City"])
        for n in range(size):
            end = date.today() + timedelta(100 + n % 3000)  # noqa: DTZ011
            writer.writerow([f"L{n}", f"Block {n // 10}", f"Tenant {n // 10}", "2020-01-01", end, f"{n}.50", "Leeds"])


@benchmark
def importing(scale):
    """The GSA workbook, and 500,000 CSV rows with ten leases to each resource and holder, in and out again."""
    size = int(SIZE * scale)
    for way, database in (("cluster", "PostgreSQL"), ("embedded", "SQLite")):
        with installation(way) as duebell:
            duebell.run("migrate")
            write_leases(duebell.folder / "in.csv", size)
            output, seconds, memory = measure(duebell, "import_leases", "in.csv", "--json")
            assert json.loads(output)["created"] == size
            yield Figure(f"CSV import, {database}", size / seconds, "rows/s", at_least=5000)
            yield Figure(f"CSV import, peak memory, {database}", memory, "MB", at_most=400)

            _, seconds, memory = measure(duebell, "export_leases", "--output", "out.csv")
            with (duebell.folder / "out.csv").open("rb") as file:
                assert sum(1 for _ in file) == size + 1
            yield Figure(f"Export, {database}", size / seconds, "rows/s")
            yield Figure(f"Export, peak memory, {database}", memory, "MB", at_most=400)

            if GSA.exists():
                output, seconds, _ = measure(duebell, "import_leases", GSA, "--json")
                assert json.loads(output)["created"] == 7473
                yield Figure(f"The GSA workbook, {database}", seconds, "s", at_most=5)
            else:
                print(f"  The GSA workbook is not at {GSA}, so it is not measured.")
