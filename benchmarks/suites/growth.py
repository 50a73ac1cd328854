"""How the time of ten batch epochs grows with rows, features and units."""

import dataclasses
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import ours, peers
from benchmarks.table import at_most
from benchmarks.timing import best
from benchmarks.workloads import sample

FIGURE = Path("build/growth.png")
PEERS = {"fastersom": peers.fastersom_fit, "faiss + SciPy": peers.faiss_loop_fit}
PEER_MAX_WORK = 2e10  # rows × units × features; past it a peer takes too long to wait for


def with_rows(w, factor):
    """Fewer rows are a sample; more are copies, moved by 5% of each column's spread."""
    X = sample(np.tile(w.X, (int(np.ceil(factor)), 1)), int(factor * len(w.X)))
    if factor > 1:
        X = X + np.random.default_rng(0).standard_normal(X.shape, np.float32) * X.std(axis=0) / 20
    return len(X), dataclasses.replace(w, load=lambda: X, max_rows=None)


def with_features(w, d):
    columns = np.random.default_rng(0).permutation(w.X.shape[1])[:d]
    return d, dataclasses.replace(w, load=lambda: sample(w.X, 20_000)[:, columns])


def with_side(w, side):
    return side * side, dataclasses.replace(w, shape=(side, side))


def times_of(w):
    job = (w.X, w.start, w.sigmas)
    times = {"flashsom": best(partial(ours.batch_fit, *job), 0.7).seconds}
    for peer, fit in PEERS.items():
        affordable = w.X.size * w.units <= PEER_MAX_WORK
        times[peer] = peers.ten_epochs_from_two(fit, *job) if affordable else np.nan
    return times


def draw(curves):
    from matplotlib.figure import Figure

    figure = Figure((3.6 * len(curves), 3.4), layout="constrained")
    panels = figure.subplots(1, len(curves), sharey=True, squeeze=False)[0]
    for ax, ((axis, title), points) in zip(panels, curves.items(), strict=True):
        for name, marker in zip(("flashsom", *PEERS), "os^", strict=True):
            ax.loglog(list(points), [t[name] for t in points.values()], marker=marker, label=name)
        ax.set(xlabel=axis, title=title)
        ax.grid(alpha=0.3)
    panels[0].set_ylabel("seconds for ten batch epochs")
    panels[0].legend()
    FIGURE.parent.mkdir(exist_ok=True)
    figure.savefig(FIGURE, dpi=130)


def growth(workloads):
    """Ten batch epochs against rows, features and units, in seconds; drawn in build/growth.png."""
    curves, checks = {}, []
    for axis, title, name, vary, values in (
        ("rows", "cells, 30×30", "cells", with_rows, (0.01, 0.1, 1, 10)),
        ("features", "20,000 images, 30×30", "fashion", with_features, (4, 16, 64, 256, 784)),
        ("units", "cells", "cells", with_side, (10, 30, 60, 100, 300)),
    ):
        for w in workloads(name):
            points = curves[axis, title] = {}
            for size, varied in (vary(w, value) for value in values):
                points[size] = times_of(varied)
                yield {axis: size} | {k: "" if np.isnan(t) else t for k, t in points[size].items()}
            sizes = list(points)
            if axis == "rows":
                checks += [(axis, points, *sizes[i : i + 2], 11) for i in (1, 2)]
            if axis == "units":
                checks.append((axis, points, 30 * 30, 300 * 300, 20))
    for axis, points, small, large, target in checks:
        cost = points[large]["flashsom"] / points[small]["flashsom"]
        yield {
            "from": f"{small:,} to {large:,} {axis}",
            "cost": cost,
            "target": at_most(cost, target),
        }
    if curves:
        draw(curves)
