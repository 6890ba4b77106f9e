"""Run the benchmarks, all or by name. Everything is started here, on loopback, and stops by itself."""

import argparse
import importlib
import pkgutil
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

missed = 0
for name in options.names or BENCHMARKS:
    print(f"\n{name}: {BENCHMARKS[name].__doc__.splitlines()[0]}", flush=True)
    for figure in BENCHMARKS[name](options.scale):
        value = f"{figure.value:,.0f}" if figure.value >= 100 else f"{figure.value:.3g}"
        verdict = "MISSED" if figure.missed else ""
        print(f"  {figure.measure:<58}{value:>10} {figure.unit:<11}{figure.target:<10}{verdict}".rstrip(), flush=True)
        missed += figure.missed
sys.exit(f"\n{missed} targets were missed." if missed else 0)
