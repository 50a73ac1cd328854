"""From a table to a map, pictures and an explorer page, with the command line alone."""

import argparse
import shlex
import subprocess
import sys

from sklearn.datasets import load_wine


def write_wines(path: str) -> None:
    wines = load_wine(as_frame=True)
    cultivars = wines.target.map({0: "first", 1: "second", 2: "third"})
    wines.data.assign(cultivar=cultivars).to_csv(path, index=False)


def flashsom(*words: str) -> None:
    print("\n$ flashsom", shlex.join(words), flush=True)
    subprocess.run([sys.executable, "-m", "flashsom", *words], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", nargs="?", help="your table (default: scikit-learn's wines)")
    parser.add_argument("--label", help="a text column to colour the page by")
    arguments = parser.parse_args()
    table, label = arguments.table, arguments.label
    if table is None:
        table, label = "wines.csv", "cultivar"
        write_wines(table)

    flashsom("train", table, "-o", "table.som", "--lattice", "hexagonal")
    flashsom("plot", "table.som", "--kind", "components", "-o", "table-components.png")
    flashsom("map", "table.som", table, "--clusters", "3", "-o", "table-units.csv")
    colouring = ["--label", label] if label else []
    flashsom("report", "table.som", table, *colouring, "--clusters", "3", "-o", "table.html")


if __name__ == "__main__":
    main()
