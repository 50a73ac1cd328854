"""Slow, plain float64 definitions, which share no code with the package.

Rows are (n, features) with NaN for a missing cell. Weights are (rows, cols, features), with NaN in
a feature that takes no part. `scale` is one divisor per feature.
"""

import numpy as np

ANGULAR = ("cosine", "correlation")


def positions(shape, lattice="rectangular"):
    """(units, 2): each unit's x, y."""
    row, col = np.divmod(np.arange(shape[0] * shape[1]), shape[1])
    if lattice == "hexagonal":
        return np.column_stack([col + 0.5 * (row % 2), row * np.sqrt(3) / 2])
    return np.column_stack([col, row]).astype(float)


def map_distances(shape, lattice="rectangular", boundary="planar"):
    """(units, units), by the shorter way round."""
    xy = positions(shape, lattice)
    dx, dy = np.abs(xy[:, None] - xy).transpose(2, 0, 1)
    if boundary != "planar":
        dx = np.minimum(dx, shape[1] - dx)
    if boundary == "torus":
        dy = np.minimum(dy, shape[0] * (np.sqrt(3) / 2 if lattice == "hexagonal" else 1) - dy)
    return np.sqrt(np.round(4 * (dx**2 + dy**2)) / 4)


def neighbors(shape, lattice="rectangular", boundary="planar"):
    """(units, units) booleans."""
    apart = map_distances(shape, lattice, boundary)
    return (apart > 0) & (apart < 1.5)


def pull(apart, sigma, neighborhood="gaussian"):
    if neighborhood == "triangle":
        return np.maximum(0, 1 - apart / (sigma + 1))
    inside = apart <= sigma * (1 + 1e-12)
    if neighborhood == "bubble" or sigma == 0:
        return inside.astype(float)
    gaussian = np.exp(-(apart**2) / (2 * sigma**2))
    gaussian[gaussian < 1e-100] = 0
    return gaussian if neighborhood == "gaussian" else gaussian * inside


def distances(X, weights, metric="euclidean", scale=None):
    """(n, units); NaN for a row that takes no part."""
    W, X = _flat(weights), np.asarray(X, float)
    scale = np.ones(W.shape[1]) if scale is None else np.asarray(scale, float)
    live = ~np.isnan(W[0])
    result = np.full((len(X), len(W)), np.nan)
    for i, row in enumerate(X):
        seen = live & ~np.isnan(row)
        if not seen.any():
            continue
        x, w, share = row[seen], W[:, seen], live.sum() / seen.sum()
        apart = np.abs(x - w) / scale[seen]
        if metric == "euclidean":
            result[i] = np.sqrt((apart**2).sum(axis=1) * share)
        elif metric == "manhattan":
            result[i] = apart.sum(axis=1) * share
        elif metric == "chebyshev":
            result[i] = apart.max(axis=1)
        elif (x := _direction(x / scale[seen], metric)).any():
            result[i] = [1 - x @ _direction(unit / scale[seen], metric) for unit in w]
    return result


def winners(X, weights, k=1, metric="euclidean", scale=None):
    """(distances, units), each (n, k); NaN and -1 for a row that takes no part."""
    table = distances(X, weights, metric, scale)
    units = np.argsort(table, axis=1, kind="stable")[:, :k]
    nearest = np.take_along_axis(table, units, axis=1)
    return nearest, np.where(np.isnan(nearest), -1, units)


def predict(X, weights, metric="euclidean", scale=None):
    return winners(X, weights, 1, metric, scale)[1][:, 0]


def prepare(X, metric="euclidean", scale=None, live=None):
    """The rows that training sees: under an angular metric, of length √(observed / live)."""
    X = np.array(X, float)
    live = np.ones(X.shape[1], bool) if live is None else live
    scale = np.ones(X.shape[1]) if scale is None else np.asarray(scale, float)
    X[:, ~live] = np.nan
    for row in X if metric in ANGULAR else []:
        if (seen := ~np.isnan(row)).any():
            direction = _direction(row[seen] / scale[seen], metric)
            length = np.sqrt(seen.sum() / live.sum()) if direction.any() else np.nan
            row[seen] = direction * length * scale[seen]
    return X


def train_batch(
    X,
    weights,
    sigmas,
    *,
    lattice="rectangular",
    boundary="planar",
    neighborhood="gaussian",
    metric="euclidean",
    scale=None,
    sample_weight=None,
):
    """The weights after one epoch for each of `sigmas`."""
    shape, W = np.shape(weights), _flat(weights)
    apart = map_distances(shape[:2], lattice, boundary)
    rows = prepare(X, metric, scale, ~np.isnan(W[0]))
    mass = ~np.isnan(rows) * (1.0 if sample_weight is None else np.asarray(sample_weight)[:, None])
    for sigma in sigmas:
        # A row that takes no part has no mass, so its unit -1 adds nothing.
        pulls = pull(apart, sigma, neighborhood)[:, predict(X, W, metric, scale)]
        above, below = pulls @ (mass * np.nan_to_num(rows)), pulls @ mass
        np.divide(above, below, out=W, where=below > 0)
    return W.reshape(shape)


def train_online(
    X,
    weights,
    order,
    sigmas,
    rates,
    *,
    lattice="rectangular",
    boundary="planar",
    neighborhood="gaussian",
    metric="euclidean",
    scale=None,
    sample_weight=None,
):
    """The weights after step s has taken row `order[s]` with `sigmas[s]` and `rates[s]`."""
    shape, W, X = np.shape(weights), _flat(weights), np.asarray(X, float)
    apart = map_distances(shape[:2], lattice, boundary)
    rows = prepare(X, metric, scale, ~np.isnan(W[0]))
    for i, sigma, rate in zip(*np.broadcast_arrays(order, sigmas, rates), strict=True):
        winner = predict(X[i : i + 1], W, metric, scale)[0]
        if winner >= 0:
            step = rate * pull(apart[winner], sigma, neighborhood)
            if sample_weight is not None:
                step = 1 - (1 - step) ** sample_weight[i]
            seen = ~np.isnan(rows[i])
            W[:, seen] += step[:, None] * (rows[i, seen] - W[:, seen])
    return W.reshape(shape)


def quantization_error(X, weights, metric="euclidean", scale=None):
    return np.nanmean(winners(X, weights, 1, metric, scale)[0])


def topographic_error(
    X, weights, lattice="rectangular", boundary="planar", metric="euclidean", scale=None
):
    units = winners(X, weights, 2, metric, scale)[1]
    if units.shape[1] == 1:
        return 0.0
    best, second = units[units[:, 0] >= 0].T
    return np.mean(~neighbors(np.shape(weights)[:2], lattice, boundary)[best, second])


def umatrix(weights, lattice="rectangular", boundary="planar", metric="euclidean", scale=None):
    shape = np.shape(weights)[:2]
    near = neighbors(shape, lattice, boundary)
    total = (distances(_flat(weights), weights, metric, scale) * near).sum(axis=1)
    return (total / np.maximum(1, near.sum(axis=1))).reshape(shape)


def _flat(weights):
    return np.array(weights, float).reshape(-1, np.shape(weights)[-1])


def _direction(vector, metric):
    """Unit length, or zero where there is no direction."""
    if metric == "correlation":
        vector = vector - vector.mean() if np.ptp(vector) else np.zeros(len(vector))
    return vector / np.linalg.norm(vector) if vector.any() else vector
