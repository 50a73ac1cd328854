"""Reading a table, writing a picture and a report, and starting the command."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import flashsom
from benchmarks import ours, peers
from benchmarks.table import at_most
from benchmarks.timing import in_turn


def python(*arguments):
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def compare(job, against, ours, theirs, target):
    return {
        "job": job,
        "ours": ours,
        "against": against,
        "theirs": theirs,
        "cost": ours / theirs,
        "target": at_most(ours / theirs, target),
    }


def records(frame, folder):
    """ESOM's and SOM_PAK's files, against pandas when it is told their layout."""
    import pandas as pd

    rows, width = frame.shape
    for suffix, separator, head in (
        (".lrn", "\t", f"% {rows}\n% {width + 1}\n% 9{' 1' * width}\n"),
        (".dat", " ", f"{width}\n"),
    ):
        lines = frame.to_csv(sep=separator, header=False, index=suffix == ".lrn")
        (path := Path(folder, f"a{suffix}")).write_text(head + lines)
        plain = partial(pd.read_csv, path, sep=separator, header=None, skiprows=head.count("\n"))
        times = in_turn([partial(flashsom.read, path), plain], 1)
        yield compare(f"read {suffix} of {rows:,} × {width}", "pandas.read_csv", *times, 2)


def files(workloads):
    """From a file to a picture, in seconds."""
    import matplotlib.pyplot as plt
    import pandas as pd

    for w in workloads("cells"):
        with tempfile.TemporaryDirectory() as folder:
            table, picture, page = (Path(folder, name) for name in ("a.csv", "a.png", "a.html"))
            rows = w.max_rows or 1_000_000
            block = pd.DataFrame(w.X[: min(rows, 100_000), :10]).add_prefix("marker")
            block["donor"] = np.resize(["first", "second", "third"], len(block))
            header, lines = block.to_csv(index=False).split("\n", 1)
            table.write_text(f"{header}\n{lines * (rows // len(block))}")
            times = in_turn([partial(flashsom.read, table), partial(pd.read_csv, table)])
            yield compare(f"read a CSV of {rows:,} × 11", "pandas.read_csv", *times, 1.3)
            yield from records(block.drop(columns="donor"), folder)

            som = flashsom.SOM((100, 100), lattice="hexagonal", epochs=3).fit(w.X[:10_000])
            mini = peers.minisom_with(som.weights_, topology="hexagonal")
            times = in_turn(
                [
                    lambda som=som, to=picture: flashsom.plot.umatrix(som).figure.savefig(to),
                    lambda som=mini, to=picture: peers.minisom_hexagons(som).savefig(to),
                ]
            )
            plt.close("all")
            yield compare("PNG of 10,000 hexagons", "MiniSom, a patch a unit", *times, 0.5)

            commands = (("-m", "flashsom", "--help"), ("-c", "import sklearn.base"))
            times = in_turn([partial(python, *command) for command in commands])
            yield compare("flashsom --help", "importing scikit-learn", *times, 1)

            flashsom.report(ours.default_map(w), w.X, page)
            size = page.stat().st_size / 1e6
            yield {"job": f"report of {len(w.X):,} cells", "MB": size, "target": at_most(size, 5)}
