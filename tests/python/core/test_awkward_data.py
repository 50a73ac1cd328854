"""The core's fast paths on awkward data, against the float64 definitions."""

import subprocess
import sys

import numpy as np
import pytest
import reference
from scipy import sparse

from flashsom import SOM, _core


def held(X, weights, metric="euclidean", sample_weight=None, geometry=(), **options):
    device = _core.Device(**options)
    space = _core.Space(metric, np.ones(X.shape[1]))
    codebook = device.upload(_core.Grid(*weights.shape[:2], *geometry), space, weights)
    return device, device.hold(X, space, sample_weight), codebook


def one_pass(X, weights, sigma, rate, trainer="cheapest", **options):
    device, rows, codebook = held(X, weights, **options)
    stages = [len(X)], [sigma], [rate]
    trained, _ = device.train_online(
        rows, codebook, "gaussian", *stages, shuffle=False, trainer=trainer
    )
    return trained.download()


def far_clusters(count, features):
    """Rows that alternate between two clusters 1e6 apart, and a map with a line in each."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(count, features))
    X[::2] += 1e6
    weights = rng.normal(size=(2, 8, features))
    weights[1] += 1e6
    return X, weights


def test_gaps_do_not_hide_how_tight_far_clusters_are():
    X, weights = far_clusters(600, 60)
    X[np.random.default_rng(1).random(X.shape) < 0.1] = np.nan
    expected = reference.train_online(X, weights, np.arange(len(X)), 0, 0.02)
    np.testing.assert_allclose(one_pass(X, weights, 0, 0.02), expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("size", [1, 2, 3])
@pytest.mark.parametrize("features", [5, 100])
def test_small_pieces_from_far_clusters_lose_no_update(features, size):
    X, weights = far_clusters(60, features)
    expected = reference.train_online(X, weights, np.arange(len(X)), 0, 0.02)
    for first in range(0, len(X), size):
        weights = one_pass(X[first : first + size], weights, 0, 0.02)
    np.testing.assert_allclose(weights, expected, rtol=0, atol=1e-4)


def test_complete_columns_carry_exactly_the_total_weight():
    """Online training reads any shortfall as a gap, which rules out the table trainer."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 3))
    for sample_weight in rng.random((50, len(X))):
        device, rows, _ = held(X, np.zeros((1, 1, 3)), sample_weight=sample_weight)
        summary = device.summarize(rows)
        np.testing.assert_array_equal(summary.weight, summary.total_weight)


@pytest.mark.parametrize(
    ("trainer", "count", "features"),
    [("direct", 60, 30), ("table", 60, 50), ("table", 6, 120)],
    ids=["direct", "streamed table", "whole table"],
)
@pytest.mark.parametrize(
    ("shape", "lattice", "boundary"),
    [
        ((44, 43), "hexagonal", "torus"),
        ((1, 1901), "rectangular", "cylinder"),
        ((1901, 1), "hexagonal", "planar"),
    ],
)
def test_a_map_shared_among_threads_follows_the_sequential_rule(
    shape, lattice, boundary, trainer, count, features
):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(count, features)), rng.normal(size=(*shape, features))
    sample_weight = rng.integers(4, size=count) * 0.7
    steps, sigma, rate = 120, 4.0, 0.05
    results = []
    for threads in (1, 4):
        device, rows, codebook = held(
            X, weights, sample_weight=sample_weight, geometry=(lattice, boundary), threads=threads
        )
        trained, errors = device.train_online(
            rows, codebook, "gaussian", [steps], [sigma], [rate], shuffle=False, trainer=trainer
        )
        results.append((trained.download(), errors))
    np.testing.assert_equal(*results)
    expected = reference.train_online(
        X,
        weights,
        np.arange(steps) % count,
        sigma,
        rate,
        lattice=lattice,
        boundary=boundary,
        sample_weight=sample_weight,
    )
    np.testing.assert_allclose(results[0][0], expected, rtol=0, atol=2e-5)


def sheet(rng, features):
    """A 20 by 21 map that is smooth, as a trained one is, so that bounds can prune it."""
    places = reference.positions((20, 21)) / 20
    return np.cos(places @ rng.normal(size=(2, 8)) * 3) @ rng.normal(size=(8, features))


FLAWS = {
    "none": lambda W: W,
    "far clusters": lambda W: W + 1e4 * (np.arange(len(W)) % 210 < 100)[:, None],
    "outlying units": lambda W: W * np.where(np.arange(len(W)) % 150, 1, 1e8)[:, None],
    "duplicate units": lambda W: W[np.arange(len(W)) // 7 * 7],
    "whole numbers": np.round,
    "one huge column": lambda W: W * np.where(np.arange(W.shape[1]), 1, 1e6),
    "heavy tails": lambda W: W * np.geomspace(1e-4, 1e4, len(W))[:, None],
    "unordered": lambda W: np.random.default_rng(1).permutation(W),
}


@pytest.mark.parametrize("flaw", FLAWS)
@pytest.mark.parametrize("metric", ["euclidean", "correlation"])
@pytest.mark.parametrize(("features", "forced"), [(5, "ball_tree"), (100, "projection")])
def test_pruning_keeps_the_winners_of_rows_midway_between_units(features, forced, metric, flaw):
    rng = np.random.default_rng(0)
    units = FLAWS[flaw](sheet(rng, features))
    first = rng.integers(len(units) - 1, size=1100)
    X = (units[first] + units[first + 1]) / 2 + 1e-7 * rng.normal(size=(len(first), features))
    weights = units.reshape(20, 21, features)
    device, rows, codebook = held(X, weights, metric, filter=forced)
    # Last winners that point to the wrong side of the map.
    device.sum_by_winner(rows, held(X, weights[::-1], metric)[2])
    distances, winners = device.winners(rows, codebook, 2)
    np.testing.assert_array_equal(device.predict(rows, codebook), winners[:, 0])

    exact, *handles = held(X[:200], weights, metric, filter="exact_scan")
    np.testing.assert_equal((distances[:200], winners[:200]), exact.winners(*handles, 2))
    expected = reference.winners(X[:5], weights, 2, metric)[0]
    np.testing.assert_allclose(distances[:5], expected, rtol=1e-6, atol=1e-14)


@pytest.mark.parametrize("flaw", FLAWS)
@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation"])
def test_rows_with_gaps_keep_their_winners_midway_between_units(metric, flaw):
    rng = np.random.default_rng(0)
    units = FLAWS[flaw](sheet(rng, 9))
    first = rng.integers(len(units) - 1, size=100)
    X = (units[first] + units[first + 1]) / 2
    X[rng.random(X.shape) < 0.3] = np.nan
    device, rows, codebook = held(X, units.reshape(20, 21, -1), metric)
    every_distance, every_unit = device.winners(rows, codebook, 65)
    np.testing.assert_equal(
        device.winners(rows, codebook, 3), (every_distance[:, :3], every_unit[:, :3])
    )
    np.testing.assert_array_equal(device.predict(rows, codebook), every_unit[:, 0])


@pytest.mark.parametrize("level", [0, 5, 1e8])
@pytest.mark.parametrize("last", [4, np.nan])
def test_a_constant_unit_is_at_a_right_angle_under_correlation(last, level):
    weights = np.array([[[3, 2, 1, 0], [level] * 4, [3, 1, 1, 1]]], float)
    device, rows, codebook = held(np.array([[1.0, 2, 3, last]]), weights, "correlation")
    np.testing.assert_equal(device.winners(rows, codebook, 1), ([[1]], [[1]]))


LEAVE_WHILE_TRAINING = """
import threading, time
import numpy as np
from flashsom import SOM, _core

(held := threading.Lock()).acquire()

class SlowToFinalize:
    def __del__(self, wait=held.acquire):  # On Windows, time.sleep fails this late.
        wait(timeout=0.3)

device, space = _core.Device(), _core.Space("euclidean", np.ones(4))
rows = device.hold(np.eye(4), space)
start = device.upload(_core.Grid(2, 2), space, np.eye(4))
plan = "gaussian", [10**12], [1.0], [0.1]
call = (rows, start, *plan), dict(on_progress={report})
threading.Thread(None, device.train_online, None, *call, daemon=True).start()
time.sleep(0.1)
slow = SlowToFinalize()
"""


@pytest.mark.parametrize("report", ["None", "abs"])
def test_python_exits_cleanly_while_a_daemon_thread_trains(report):
    command = [sys.executable, "-c", LEAVE_WHILE_TRAINING.format(report=report)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
def test_sparse_rows_with_a_column_far_from_zero_give_the_dense_map(metric):
    rng = np.random.default_rng(0)
    X = rng.random((300, 400)) * (rng.random((300, 400)) < 0.03)
    X[:, 7] = 20_260_101 + 2 * rng.random(300)
    som = SOM((4, 5), metric=metric, init=X[:20].reshape(4, 5, -1), epochs=3)
    dense = som.fit(X).weights_
    np.testing.assert_allclose(som.fit(sparse.csr_array(X)).weights_, dense, rtol=0, atol=1e-6)
    X[:5, 7] = 0
    found, expected = som.winners(sparse.csr_array(X), 2), som.winners(X, 2)
    np.testing.assert_allclose(found[0], expected[0], rtol=1e-9)
    np.testing.assert_array_equal(found[1][5:], expected[1][5:])


def test_an_unknown_filter_is_refused():
    with pytest.raises(ValueError, match="no candidate filter called 'unknown'"):
        _core.Device(filter="unknown")


def assert_exact(X, weights, space, k, forced=None):
    grid, found = _core.Grid(*weights.shape[:2], "hexagonal"), []
    for device in (_core.Device(filter=forced), _core.Device(filter="exact_scan")):
        found.append(device.winners(device.hold(X, space), device.upload(grid, space, weights), k))
    np.testing.assert_equal(*found)


def test_ties_beside_far_units_go_to_the_lowest_index_in_the_ball_tree():
    # With this seed a row's first radius reaches a far unit, and its rounding outweighs a tie.
    rng = np.random.default_rng(319)
    X, units = rng.choice([-1.0, 1.0], (1100, 5)), rng.choice([-1.0, 1.0], (156, 5))
    units[rng.choice(156, 4), 0] *= 1e9
    space = _core.Space("euclidean", [1.0, 1, 1, 0, 1])
    assert_exact(X, units.reshape(12, 13, 5), space, 2, "ball_tree")


def test_cosine_with_gaps_holds_on_rows_whose_squares_nearly_vanish():
    rng = np.random.default_rng(0)
    X = 1e-161 * rng.normal(size=(1100, 5))
    X[rng.random(X.shape) < 0.1] = np.nan
    assert_exact(X, rng.normal(size=(12, 13, 5)), _core.Space("cosine", np.ones(5)), 1)
