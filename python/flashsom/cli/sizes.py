"""The sizes of clusters, for the terminal."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import flashsom
from flashsom.cli.terminal import complain, show
from flashsom.clustering.graph import NEARLY_ALL


def show_sizes(clustering: "flashsom.SOMClustering", hits: NDArray[Any] | None = None) -> None:
    """Those in training, or those of later rows with these `hits` by unit beside them."""
    trained = clustering.som_.map_.hits
    table = pd.DataFrame(index=pd.Index(clustering.cluster_names_, name="cluster"))
    if (own := trained if hits is None else hits) is not None:
        rows = _by_cluster(clustering, own)
        table["rows"], table["share"] = [f"{count:,.0f}" for count in rows], _shares(rows)
    if hits is not None and trained is not None:
        table["in training"] = _shares(_by_cluster(clustering, trained))
    show(table)


def note_one_large_cluster(clustering: "flashsom.SOMClustering") -> None:
    rows = _by_cluster(clustering, np.asarray(clustering.som_.map_.hits))
    chosen = clustering.n_clusters != 1
    if chosen and clustering.method == "graph" and rows.max() > NEARLY_ALL * rows.sum():
        complain(
            "note",
            f"One cluster has {rows.max() / rows.sum():.0%} of the rows, as no gap divides them. "
            "Take the logarithm of any skewed column first. For even segments of rows that "
            "have no gaps, give --clusters N with --method kmeans.",
        )


def _by_cluster(clustering: "flashsom.SOMClustering", hits: NDArray[Any]) -> NDArray[Any]:
    return np.bincount(clustering.unit_codes_.ravel() + 1, hits, clustering.n_clusters_ + 1)[1:]


def _shares(rows: NDArray[Any]) -> list[str]:
    return [f"{share:.1%}" for share in rows / (rows.sum() or 1)]
