"""From FCS files to named clusters, their figures and tables, and the cells written back."""

import argparse
from pathlib import Path

import numpy as np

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
    import flowio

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
    parser.add_argument("--name", nargs=2, action="append", default=[], metavar=("NUMBER", "NAME"))
    arguments = parser.parse_args()
    files = arguments.files or simulate_blood()

    cells = flashsom.read(files, columns=arguments.markers, cofactor=arguments.cofactor)
    som = flashsom.SOM((10, 10), lattice="hexagonal", random_state=0)
    clusters = flashsom.SOMClustering(som, arguments.clusters).fit(cells)
    clusters = clusters.relabel(dict(arguments.name))
    clusters.save("cytometry.som")

    print(clusters.describe(cells).round(2).to_string())
    flashsom.plot.profiles(clusters, cells).figure.savefig("cytometry-profiles.png")
    flashsom.plot.tree(clusters, cells).figure.savefig("cytometry-tree.png")
    if len(files) > 1:
        clusters.hits(cells, by="file").to_csv("cytometry-counts.csv")
        clusters.aggregate(cells, stat="median", by="file").to_csv("cytometry-medians.csv")
    flashsom.export(files, clusters, "{name}-clustered.fcs")


if __name__ == "__main__":
    main()
