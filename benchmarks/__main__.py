"""`python -m benchmarks [suite ...] [--only workload ...]`"""

import argparse
import dataclasses
import os
import time

# These slow the peers' NumPy, and are read when it is first imported.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

import flashsom
from benchmarks.suites import SUITES
from benchmarks.table import print_tables
from benchmarks.workloads import WORKLOADS


def main():
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="suites:\n" + "\n".join(f"  {name:9} {s.__doc__}" for name, s in SUITES.items()),
    )
    parser.add_argument("suites", nargs="*", metavar="suite", help="default: all")
    parser.add_argument("--only", nargs="+", choices=[w.name for w in WORKLOADS])
    parser.add_argument("--rows", type=int, help="cut each data set to this size, for a trial run")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"no suite {min(unknown)!r}; choose from {', '.join(SUITES)}")
    chosen = {
        w.name: dataclasses.replace(w, max_rows=options.rows)
        for w in WORKLOADS
        if not options.only or w.name in options.only
    }

    print(flashsom.info())
    for name in options.suites or SUITES:
        began = time.perf_counter()
        print(f"\n## {name}\n\n{SUITES[name].__doc__}", flush=True)
        print_tables(SUITES[name](lambda *names: [chosen[n] for n in names if n in chosen]))
        print(f"\nThis suite took {time.perf_counter() - began:.0f} s.")


if __name__ == "__main__":
    main()
