"""Run the benchmarks, all or by name. Everything is started here, on loopback, and stops by itself.

A comparison is the median of three interleaved runs. The environment variable ROUNDS sets another number.
"""

import argparse
import importlib
import pkgutil
import subprocess
import sys

from benchmarks.harness import BENCHMARKS, HERE

for module in pkgutil.iter_modules([str(HERE)]):
    if not module.name.startswith("_"):
        importlib.import_module(f"benchmarks.{module.name}")

parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
parser.add_argument("--scale", type=float, default=1, help="multiplies every size (default: 1)")
options = parser.parse_args()
if unknown := set(options.names) - set(BENCHMARKS):
    parser.error(f"no such benchmark: {', '.join(unknown)}")


def run_one(name):
    print(f"\n{name}: {BENCHMARKS[name].__doc__.splitlines()[0]}", flush=True)
    missed = False
    for figure in BENCHMARKS[name](options.scale):
        value = f"{figure.value:,.0f}" if figure.value >= 100 else f"{figure.value:.3g}"
        verdict = "MISSED" if figure.missed else ""
        print(f"  {figure.measure:<58}{value:>10} {figure.unit:<11}{figure.target:<10}{verdict}".rstrip(), flush=True)
        missed |= figure.missed
    return int(missed)


def run_each(names):
    """Each has a process of its own, so that neither its failure nor its peak memory passes to the next."""
    command = [sys.executable, "-m", "benchmarks", f"--scale={options.scale}"]
    short = [name for name in names if subprocess.run([*command, name], check=False).returncode]
    return f"\nThese failed or missed a target: {', '.join(short)}." if short else 0


sys.exit(run_one(*options.names) if len(options.names) == 1 else run_each(options.names or BENCHMARKS))
