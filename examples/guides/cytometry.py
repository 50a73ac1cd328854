"""Metaclusters of cells from several FCS files, their abundances and their marker medians."""

import argparse
from pathlib import Path

import flowio
import numpy as np
import pandas as pd

import flashsom

MARKERS = ["CD3", "CD4", "CD8", "CD19", "CD14", "CD56"]
POSITIVE_FOR = {
    "CD4 T": ["CD3", "CD4"],
    "CD8 T": ["CD3", "CD8"],
    "B": ["CD19"],
    "monocyte": ["CD14"],
    "NK": ["CD56"],
}
SHARES = {
    "control-1": [0.40, 0.25, 0.10, 0.17, 0.08],
    "control-2": [0.43, 0.22, 0.10, 0.15, 0.10],
    "treated-1": [0.30, 0.18, 0.30, 0.14, 0.08],
    "treated-2": [0.32, 0.16, 0.30, 0.15, 0.07],
}


def simulate_blood(cells: int = 5_000) -> list[Path]:
    """Write four samples, of which the treated ones have three times the B cells."""
    rng = np.random.default_rng(0)
    positive = np.array([np.isin(MARKERS, markers) for markers in POSITIVE_FOR.values()])
    paths = [Path(f"{sample}.fcs") for sample in SHARES]
    for path, shares in zip(paths, SHARES.values(), strict=True):
        bright = positive[rng.choice(len(shares), cells, p=shares)]
        events = bright * rng.lognormal(8.3, 0.4, bright.shape) + rng.normal(0, 60, bright.shape)
        with path.open("wb") as file:
            flowio.create_fcs(file, events.ravel().tolist(), MARKERS)
    return paths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", help="FCS files (default: simulated)")
    parser.add_argument("--markers", nargs="+", help="the markers that tell cell types apart")
    parser.add_argument("--cofactor", type=float, default=150, help="5 for mass cytometry")
    parser.add_argument("--clusters", type=int, default=5)
    arguments = parser.parse_args()

    cells = flashsom.read(
        arguments.files or simulate_blood(), columns=arguments.markers, cofactor=arguments.cofactor
    )
    sample = cells.annotations.get("file", ["all"] * len(cells))
    som = flashsom.SOM((10, 10), lattice="hexagonal", random_state=0).fit(cells)
    metaclusters = flashsom.SOMClustering(som, arguments.clusters, prefit=True).fit(cells)

    counts = metaclusters.hits(cells, by=sample)
    abundances = 100 * counts.div(counts.sum(axis=1), axis=0)
    abundances.to_csv("cytometry-abundances.csv")
    print("Per cent of each sample's cells:", abundances.round(1), sep="\n")

    medians = pd.DataFrame(
        metaclusters.aggregate(cells, stat="median"), columns=cells.feature_names
    )
    medians.to_csv("cytometry-medians.csv", index_label="cluster")
    print("\nMarker medians, after arcsinh:", medians.round(2), sep="\n")

    flashsom.plot.components(som, borders=metaclusters).savefig("cytometry-markers.png")
    flashsom.plot.hits(som, cells, by=sample, borders=metaclusters).savefig("cytometry-samples.png")
    flashsom.report(som, cells, "cytometry.html", labels=sample, clusters=metaclusters)


if __name__ == "__main__":
    main()
