"""The long form of the fault suite: python -m tests.faults"""

import argparse
import random
import sys
import time
from functools import partial

from tests.faults.faults import KINDS
from tests.faults.trial import run_trial


def plan(way, count, seed):
    """Each kind of fault comes once before any comes again."""
    order, kinds, names = random.Random(seed), KINDS[way], []
    while len(names) < count:
        names += order.sample(kinds, len(kinds))
    return names[:count]


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults", description="Break Duebell under load, and count.")
    parser.add_argument("--way", choices=KINDS, default="cluster")
    parser.add_argument("--messages", type=int, default=100_000, help="the least to send (default: 100000)")
    parser.add_argument("--faults", type=int, default=50, help="default: 50")
    parser.add_argument("--rate", type=int, default=200, help="messages a second (default: 200)")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.faults < 1 or not 1 <= options.rate <= 2000:
        parser.error("Give at least one fault, and a rate from 1 to 2000.")
    began, names = time.monotonic(), plan(options.way, options.faults, options.seed)
    say = partial(print, flush=True)
    ledger = run_trial(options.way, names, rate=options.rate, messages=options.messages, seed=options.seed, say=say)
    print(f"\n{options.way}, {len(names)} faults, seed {options.seed}, {time.monotonic() - began:.0f} s")
    for name, value in ledger.figures().items():
        print(f"{name:56}{value!s:>10}")
    broken = ledger.broken_promises()
    print("\n".join(broken) or "Every promise was kept.")
    return 1 if broken else 0


if __name__ == "__main__":
    sys.exit(main())
