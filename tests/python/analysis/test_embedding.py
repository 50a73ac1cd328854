import numpy as np
import pytest
import reference
from sklearn.datasets import load_digits
from sklearn.manifold import trustworthiness

from flashsom import SOM


def definition(X, weights, lattice, boundary, metric):
    shape = weights.shape[:2]
    sites = reference.positions(shape, lattice)
    height = shape[0] * (np.sqrt(0.75) if lattice == "hexagonal" else 1)
    periods = np.array([shape[1], height])
    wraps = np.array([boundary != "planar", boundary == "torus"])
    points = []
    for distances, units in zip(*reference.winners(X, weights, 9, metric), strict=True):
        steps = sites[units] - sites[units[0]]
        steps -= wraps * periods * np.round(steps / periods)
        pulls = (1 - (distances / distances[-1]) ** 2) ** 2 / distances
        pulls[np.hypot(*steps.T) > 3 + 1e-9] = 0
        points.append(sites[units[0]] + np.average(steps, axis=0, weights=pulls))
    low = (sites.max(axis=0) - periods) / 2
    return np.where(wraps, (points - low) % periods + low, points)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("boundary", ["planar", "cylinder", "torus"])
@pytest.mark.parametrize("lattice", ["rectangular", "hexagonal"])
def test_positions_match_the_definition(lattice, boundary, metric):
    rng = np.random.default_rng(0)
    weights, X = rng.normal(size=(8, 9, 5)), rng.normal(size=(60, 5))
    X[::3, 2] = np.nan
    som = SOM.from_weights(weights, lattice=lattice, boundary=boundary, metric=metric)
    expected = definition(X, weights, lattice, boundary, metric)
    np.testing.assert_allclose(som.embed(X), expected, atol=1e-3)


def flat_map(shape):
    return SOM.from_weights(reference.positions(shape).reshape(*shape, 2))


def test_a_flat_map_gives_back_the_coordinates_without_jumps():
    path = np.linspace([1, 1.2], [6, 5.5], 5000)
    points = flat_map((8, 8)).embed(path)
    assert np.abs(points - path).max() < 0.15
    assert np.abs(np.diff(points, axis=0)).max() < 0.005
    assert (np.diff(points, axis=0) @ (path[1] - path[0])).min() > 0


@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (1, 12), (12, 1), (2, 2), (5, 8)])
def test_a_row_that_equals_a_unit_lies_on_it(shape):
    sites = reference.positions(shape)
    np.testing.assert_allclose(flat_map(shape).embed(sites), sites, atol=1e-6)


@pytest.mark.parametrize("units", [2, 3, 20])
def test_a_line_of_units_keeps_the_order_of_a_line_of_rows(units):
    x = np.linspace(0, units - 1, 2000)
    steps = np.diff(flat_map((1, units)).embed(np.column_stack([x, 0 * x]))[:, 0])
    assert steps.min() > 0
    assert steps.max() < 0.03


def test_a_row_on_the_seam_of_a_torus_stays_at_the_seam():
    def on_torus(xy):
        return np.concatenate([np.cos(xy * np.pi / 5), np.sin(xy * np.pi / 5)], axis=-1)

    weights = on_torus(reference.positions((10, 10))).reshape(10, 10, 4)
    points = SOM.from_weights(weights, boundary="torus").embed(on_torus(np.array([[9.4, 9.6]])))
    np.testing.assert_allclose(points, [[9.4, -0.4]], atol=0.1)


def test_a_row_with_nothing_observed_has_no_position():
    points = flat_map((4, 4)).embed([[np.nan, np.nan], [1.5, 1.5]])
    np.testing.assert_allclose(points, [[np.nan, np.nan], [1.5, 1.5]])


def test_a_collapsed_map_puts_rows_on_their_winner():
    points = SOM.from_weights(np.ones((4, 4, 2))).embed([[1, 1], [3, 0]])
    np.testing.assert_array_equal(points, 0)


def test_positions_keep_neighbors_better_than_the_winners_do():
    X = load_digits().data[:600]
    som = SOM((8, 8)).fit(X)
    assert trustworthiness(X, som.embed(X)) > trustworthiness(X, som.transform(X)) + 0.005
