"""Places in the plane whose distances are like given ones."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from flashsom.plot.drawing.geometry import Floats

_MOST_STEPS = 300
# Steps times pairs.
_MOST_WORK = 30_000_000
_SETTLED = 1e-5
# Any step of less than twice the majorizing one lessens the stress too, and fewer are needed.
_STRIDE = 1.8


def least_stress(start: Floats, distances: Floats, power: int) -> Floats:
    """Places that lessen Σ (apart − distance)² / distance^power, by stress majorization.

    A power of 1 is Sammon's mapping, and one of 2 the layout of Kamada and Kawai.
    """
    size = distances.max()
    if not size:
        return start
    places, distances = (start - start.mean(axis=0)) / size, distances / size
    # Twins would have an infinite weight.
    weights = np.maximum(distances, 1e-4) ** -power
    np.fill_diagonal(weights, 0)
    inverse = np.linalg.inv(np.diag(weights.sum(axis=1)) - weights + 1)
    pulls, ratios = weights * distances, weights
    for _ in range(min(_MOST_STEPS, _MOST_WORK // distances.size)):
        # In place, since fresh arrays of this size take longer than the sums.
        cdist(places, places, out=ratios)
        np.divide(pulls, np.add(ratios, 1e-9, out=ratios), out=ratios)
        moved = inverse @ (ratios.sum(axis=1)[:, None] * places - ratios @ places)
        if np.abs(moved - places).max() < _SETTLED:
            break
        places = places + _STRIDE * (moved - places)
    return np.asarray(moved * size + start.mean(axis=0))


def parted(places: Floats, radii: Floats) -> Floats:
    """The discs, pushed apart where they overlap."""
    places = places.copy()
    for _ in range(int(np.clip(400_000 / len(places), 60, _MOST_STEPS))):
        a, b = KDTree(places).query_pairs(2 * radii.max(), output_type="ndarray").T
        steps = places[a] - places[b]
        apart = np.maximum(np.linalg.norm(steps, axis=1), 1e-9)
        overlap = np.maximum(radii[a] + radii[b] - apart, 0)
        if overlap.max(initial=0) < 0.01 * radii.max():
            break
        pushes = steps * (0.5 * overlap / apart)[:, None]
        np.add.at(places, a, pushes)
        np.add.at(places, b, -pushes)
    return places


def lying(places: Floats) -> Floats:
    """The same shape about the origin, turned so that it is wider than tall."""
    x, y = (places - places.mean(axis=0)).T
    turned = (x + 1j * y) * np.exp(-0.5j * np.arctan2(2 * x @ y, x @ x - y @ y))
    return np.column_stack([turned.real, turned.imag])


def placed_among(start: Floats, fixed: Floats, distances: Floats) -> Floats:
    """Places that lessen Sammon's stress of their `(places, fixed)` distances to fixed ones."""
    weights = 1 / np.maximum(distances, 1e-4 * distances.max() or 1)
    middles, totals, places = weights @ fixed, weights.sum(axis=1, keepdims=True), start
    for _ in range(int(np.clip(2 * _MOST_WORK // distances.size, 10, _MOST_STEPS))):
        ratios = weights * distances / np.maximum(cdist(places, fixed), 1e-9 * distances.max() or 1)
        places = (middles + ratios.sum(axis=1)[:, None] * places - ratios @ fixed) / totals
    return places
