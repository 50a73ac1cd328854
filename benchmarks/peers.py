"""Other packages, each called in the way that is fastest for it. They are imported on first use."""

import contextlib
import functools
import io
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import scipy.sparse

from benchmarks.timing import best, once


def fastersom_fit(X, start, sigmas, device="cpu", **options):
    """Batch epochs with a geometric `sigmas`. Like ours, it ends with a pass for `labels_`."""
    import fastersom

    # Its schedule reaches sigma_final one epoch after the last.
    final = sigmas[-1] * sigmas[1] / sigmas[0]
    som = fastersom.SOM(
        *start.shape[:2], len(sigmas), sigmas[0], final, init=start, device=device, **options
    )
    return som.fit(X).weights_.reshape(start.shape)


def faiss_loop_fit(X, start, sigmas):
    """Batch epochs as a user would write them: faiss searches, SciPy sums, NumPy smooths."""
    import faiss

    rows, cols, d = start.shape
    weights = start.reshape(-1, d)
    ones, starts = np.ones(len(X), X.dtype), np.arange(len(X) + 1)
    for sigma in sigmas:
        units = faiss.knn(X, weights, 1)[1].ravel()
        totals = scipy.sparse.csc_array((ones, units, starts), (rows * cols, len(X))) @ X
        sums = np.column_stack([totals, np.bincount(units, minlength=rows * cols)])
        down, across = (
            np.exp(-0.5 * (np.subtract.outer(np.arange(n), np.arange(n)) / sigma) ** 2)
            for n in (rows, cols)
        )
        sums = across @ (down @ sums.reshape(rows, -1)).reshape(rows, cols, -1)
        total, mass = np.split(sums.reshape(rows * cols, -1), [d], axis=1)
        weights = np.divide(total, mass, out=weights.copy(), where=mass > 0)
    faiss.knn(X, weights, 1)  # the closing pass that the others make for `labels_`
    return weights.reshape(start.shape)


def ten_epochs_from_two(fit, X, start, sigmas):
    """The seconds of ten epochs, from a run of two: every pass costs these peers the same."""
    fit(X[:100], start, sigmas[:2])  # imports and warms up
    return best(lambda: fit(X, start, sigmas[:2]), 0.5).seconds * 11 / 3


def fastersom_with(weights, device="cpu"):
    import fastersom

    return fastersom.SOM.from_weights(weights.copy(), *weights.shape[:2], device=device)


def faiss_index(weights):
    import faiss

    index = faiss.IndexFlatL2(weights.shape[-1])
    index.add(weights.reshape(-1, index.d))
    return index


def panorama_search(weights):
    """faiss's pruning search, after the rotation to principal axes that it needs to prune."""
    import faiss

    units = weights.reshape(-1, weights.shape[-1])
    axes = np.linalg.eigh(np.cov(units.T))[1][:, ::-1].astype(np.float32)
    mean = units.mean(axis=0)
    index = faiss.IndexFlatL2Panorama(len(axes), min(8, len(axes)), 512)
    index.add((units - mean) @ axes)
    shift = mean @ axes
    return lambda X: index.search(X @ axes - shift, 1)[1].ravel()


def super_kmeans(X, count):
    """The seconds of faiss's approximate k-means for an iteration on every row, and how many
    winners its search gets wrong in the tenth."""
    import faiss

    options, d = faiss.SuperKMeansParameters(), X.shape[1]
    options.max_points_per_centroid = len(X)

    def centres_after(iterations):
        options.niter = iterations
        kmeans = faiss.SuperKMeans(d, count, options)
        kmeans.train(X)
        return faiss.vector_to_array(kmeans.centroids).reshape(count, d)

    # The difference leaves out its set-up, and its first iteration, which prunes nothing.
    (short, _), (long, before) = (best(functools.partial(centres_after, n)) for n in (1, 9))
    centres = centres_after(10)
    # It keeps its winners to itself, so its search is run again, as `train` sets it up.
    rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((d, d)))[0].astype(X.dtype)
    winners = faiss.knn(X, before, 1)[1].ravel().astype(np.int32)
    faiss.super_kmeans_assign_iteration(
        X @ rotation,
        centres @ rotation,
        np.square(X - centres[winners]).sum(axis=1),
        winners,
        max(options.d_prime_min, int(d * options.d_prime_fraction)),
        faiss.vector_to_array(faiss.precompute_ad_thresholds(d, options.ad_epsilon_factor / d)),
        options,
    )
    exact = faiss.knn(X, centres, 1)[1].ravel()
    return (long - short) / 8, int(np.sum(winners != exact))


def searches(weights):
    """By peer, a function from rows to their winners, with its index already built."""
    from sklearn.metrics import pairwise_distances_argmin

    index = faiss_index(weights)
    return {
        "faiss": lambda X: index.search(X, 1)[1].ravel(),
        "faiss Panorama": panorama_search(weights),
        "scikit-learn": lambda X: pairwise_distances_argmin(X, weights.reshape(-1, index.d)),
        "fastersom": fastersom_with(weights).predict,
    }


def minisom_with(weights, **options):
    """A MiniSom that holds these weights."""
    from minisom import MiniSom

    som = MiniSom(*weights.shape, **options)
    som.get_weights()[:] = weights
    return som


def minisom_hexagons(som):
    """A figure of the U-matrix with a patch for each unit, as MiniSom's documentation advises."""
    import matplotlib.pyplot as plt
    from matplotlib.patches import RegularPolygon

    figure, ax = plt.subplots(subplot_kw={"aspect": "equal"})
    xs, ys = som.get_euclidean_coordinates()
    for x, y, height in zip(xs.flat, ys.flat, som.distance_map().flat, strict=True):
        ax.add_patch(RegularPolygon((x, y), 6, radius=3**-0.5, facecolor=plt.cm.Blues(height)))
    ax.autoscale()
    return figure


# An online peer runs its default schedule, from first to last radius, squeezed into about `steps`
# steps. It gives (seconds per step, weights); conversions and set-up stay outside the timing.


def numbasom_online(X, shape, steps):
    import numbasom

    X, som = X.astype(np.float64), numbasom.SOM(shape)
    with contextlib.redirect_stdout(io.StringIO()):
        som.train(X, 1)  # compiles
        seconds, weights = once(lambda: som.train(X, steps))
    return seconds / steps, weights


def minisom_online(X, shape, steps):
    from minisom import MiniSom

    som = MiniSom(*shape, X.shape[1], random_seed=0)
    X = X.astype(np.float64)
    return once(lambda: som.train(X, steps, random_order=True))[0] / steps, som.get_weights()


def whole_passes(X, shape, steps):
    """Rows, a number of passes over them, and a start, for the peers that count in passes."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(X))[:steps]
    start = X[rng.integers(len(X), size=shape[0] * shape[1])]
    return np.asfortranarray(X[rows], float), steps // len(rows), np.asfortranarray(start, float)


@functools.cache
def flowsom_table(shape):
    """pyFlowSOM's table of map distances, and the first radius that it takes from it."""
    row, col = np.divmod(np.arange(shape[0] * shape[1], dtype=np.int16), shape[1])
    table = np.maximum(abs(row[:, None] - row), abs(col[:, None] - col))
    return table.astype(float).T, np.percentile(table, 67)


def pyflowsom_online(X, shape, steps):
    from pyFlowSOM import cyFlowSOM

    rows, passes, start = whole_passes(X, shape, steps)
    table, radius = flowsom_table(shape)
    # Building the units × units table in each call would outweigh a short run.
    with mock.patch.object(cyFlowSOM, "neighborhood_distance", return_value=table):
        seconds, weights = once(
            lambda: cyFlowSOM.som(rows, *shape[::-1], passes, radius_range=(radius, 0), nodes=start)
        )
    return seconds / (passes * len(rows)), weights.reshape(*shape, -1)


def flowsom_fit(X, shape):
    """FlowSOM's own C code at its defaults, which are ten passes, and then each row's unit."""
    import pyFlowSOM

    X = np.asfortranarray(X, float)
    weights = pyFlowSOM.som(X, *shape[::-1], seed=0)
    pyFlowSOM.map_data_to_nodes(weights, X)
    return weights.reshape(*shape, -1)


def kohonen_online(X, shape, steps):
    rows, passes, start = whole_passes(X, shape, steps)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "numbers")
        np.concatenate([rows.ravel("F"), start.ravel("F")]).tofile(path)
        script = Path(__file__).with_name("kohonen.R")
        arguments = map(str, [path, *rows.shape, *shape, passes])
        seconds = float(subprocess.check_output(["Rscript", script, *arguments]))
        weights = np.fromfile(path).reshape(start.shape, order="F")
    return seconds / (passes * len(rows)), weights.reshape(*shape, -1)


ONLINE = {
    "numbasom": numbasom_online,
    "pyFlowSOM": pyflowsom_online,
    "R kohonen": kohonen_online,
    "MiniSom": minisom_online,
}
