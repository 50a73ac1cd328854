"""How right the default clusters are, and what they cost."""

from functools import partial

import numpy as np
from sklearn.cluster import KMeans

from benchmarks import labelled
from benchmarks.labelled import matched_f1, rand_index
from benchmarks.table import at_least, verdict
from benchmarks.timing import in_turn
from benchmarks.workloads import HELD_OUT, LARGE
from flashsom import SOM, SOMClustering


def against_peers(workloads):
    """Agreement of `SOMClustering` with known classes, beside its peers, and its time."""
    yield from _agreement()
    yield from _without_rows()
    yield from _rare_cells()
    yield from _cost(workloads("faces", "iris", *LARGE, *HELD_OUT))


def _clusterings(X, count, shape=None):
    """Each contender's clusters. Ward's are of our map's units. The peers need a count."""
    from flowsom.models import FlowSOMEstimator
    from genieclust import Genie

    som = SOM(shape).fit(X)
    found = {
        "ours": SOMClustering(som, count, prefit=True),
        "Ward": SOMClustering(som, count, "ward", prefit=True),
        "k-means": count and KMeans(count, n_init=10, random_state=0),
        "Genie": count and Genie(count),
        "FlowSOM": count and FlowSOMEstimator(xdim=10, ydim=10, n_clusters=count, seed=0),
    }
    return {name: model and np.asarray(model.fit_predict(X)) for name, model in found.items()}


def _scores(sets, measure, count="true", shape=None):
    """For each set, each contender's score."""
    runs = (
        (y, _clusterings(X, int(y.max()) + 1 if count == "true" else count, shape)) for X, y in sets
    )
    return [
        {name: np.nan if found is None else measure(y, found) for name, found in each.items()}
        for y, each in runs
    ]


def _row(name, part, scores, target=None):
    means = {who: np.mean([each[who] for each in scores]) for who in scores[0]}
    shown = {who: "" if np.isnan(mean) else f"{mean:.3f}" for who, mean in means.items()}
    met = at_least(means["ours"], target) if target else ""
    return {"sets": name, "part": part, **shown, "target": met}


def _agreement():
    for group, count, target in (
        ("shapes", "true", 0.83),
        ("shapes", None, 0.68),
        ("tables", "true", 0.3),
    ):
        scores = _scores(labelled.collection(group), rand_index, count)
        name = f"{group}, {count or 'own'} count: ARI"
        yield _row(name, "tuning", scores[::2])
        yield _row(name, "held out", scores[1::2])
        yield _row(name, "all", scores, target)
    yield _row("penguins: ARI", "tuning", _scores([labelled.penguins()], rand_index), 0.9)
    for name, shape in (("10×10", (10, 10)), ("default shape", None)):
        yield from _gates(f"68983.fcs, {name}: F1", "tuning", labelled.gated_cells(), 0.93, shape)
    yield from _gates("hipc1228: F1", "held out", *labelled.collection("cells.hipc1228"), 0.57)


def _gates(name, part, cells, target, shape=None):
    """One run turns on a few merges, so ten more on subsamples show how far it can be trusted."""
    whole, *scores = _scores([cells, *labelled.subsamples(*cells)], matched_f1, 10, shape)
    yield _row(name, f"{part}, all cells", [whole], target)
    yield _row(name, "mean of ten 90% subsamples", scores, target)
    runs = {who: [each[who] for each in scores] for who in whole}
    ranges = {who: f"{min(run):.2f}–{max(run):.2f}" for who, run in runs.items()}
    yield {"sets": name, "part": "their range", **ranges, "target": ""}


def _without_rows():
    """What a plot draws when it is given a count and no rows."""
    for name, shape in (("10×10", (10, 10)), ("default shape", None)):
        scores = [
            matched_f1(y, SOMClustering(SOM(shape).fit(X), 10, prefit=True).fit(None).predict(X))
            for X, y in labelled.subsamples(*labelled.gated_cells())
        ]
        yield {"68983.fcs without rows": name, "mean F1 of ten subsamples": np.mean(scores)}


def _rare_cells():
    """The population is the 1% of cells with the most CD123. Its cluster is mostly of them."""
    X, markers = labelled.lineage_markers()
    cd123 = X[:, markers.index("CD123")]
    high = cd123 >= np.quantile(cd123, 0.99)
    found = {
        name: clusters == max(np.unique(clusters), key=lambda c: np.median(cd123[clusters == c]))
        for name, clusters in _clusterings(X, 20).items()
    }
    for name, own in found.items():
        purity, recall = high[own].mean(), own[high].mean()
        yield {
            "Bodenmiller, 20 clusters (tuning)": name,
            "highest median CD123": f"{np.median(cd123[own]):.2f}",
            "that cluster's share": f"{own.mean():.1%}",
            "CD123-high in it": f"{purity:.1%}",
            "of all CD123-high": f"{recall:.1%}",
            "target": f"over half of both: {verdict(min(purity, recall) > 0.5)}" * (name == "ours"),
        }
    own = found["ours"]
    for name, cells in {
        "CD123-high, in our cluster": own & high,
        "the others in our cluster": own & ~high,
        "CD123-high, outside it": ~own & high,
        "all other cells": ~own & ~high,
    }.items():
        medians = (f"{median:.1f}" for median in np.median(X[cells], axis=0))
        yield {
            "medians": name,
            "cells": int(cells.sum()),
            **dict(zip(markers, medians, strict=True)),
        }


def _cost(workloads):
    for w in workloads:
        som = SOM(w.shape).fit(w.X)
        model = SOMClustering(som, prefit=True)
        predict, cluster = in_turn([partial(som.predict, w.X), partial(model.fit, w.X)], 1)
        yield {
            "workload": w.name,
            "predict, s": predict,
            "clustering, s": cluster,
            "target": f"≤ 3 predicts or 1 s: {verdict(cluster <= max(3 * predict, 1))}",
        }
