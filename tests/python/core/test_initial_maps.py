"""The core's initial maps against their definitions in NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, load_iris

from flashsom import _core

INITS = ["pca", "corners", "uniform", "gaussian", "samples", "trials", "grid"]


@pytest.fixture
def start(device):
    def start(X, shape, init, *, weights=None, factors=None, metric="euclidean", seed=0, trials=4):
        core = _core.Device(device)
        space = _core.Space(metric, np.ones(X.shape[1]) if factors is None else factors)
        if sparse.issparse(X):
            rows = core.hold_sparse(X.data, X.indices, X.indptr, space, weights)
        else:
            rows = core.hold(X, space, weights)
        return core.initial_map(rows, core.summarize(rows), _core.Grid(*shape), init, seed, trials)

    return start


def stretched(n, d, seed=0):
    """Correlated rows whose principal spreads fall off."""
    rng = np.random.default_rng(seed)
    rotation = np.linalg.qr(rng.normal(size=(d, d)))[0]
    return rng.normal(size=(n, d)) / np.arange(1, d + 1) @ rotation + rng.normal(size=d)


def principal_steps(X, weights=None):
    covariance = np.atleast_2d(np.cov(X.T, aweights=weights, ddof=0))
    variances, axes = np.linalg.eigh(covariance)
    steps = (axes[:, -2:] * np.sqrt(variances[-2:])).T[::-1]
    return steps * np.sign(steps[[0, 1], np.abs(steps).argmax(1)])[:, None]


def principal_plane(X, shape, weights=None):
    steps = principal_steps(X, weights)
    across, down = steps if shape[1] >= shape[0] else steps[::-1]
    y, x = (np.linspace(-1, 1, side) if side > 1 else np.zeros(1) for side in shape)
    return np.average(X, 0, weights) + y[:, None, None] * down + x[:, None] * across


def farthest_rows(X):
    apart = cdist(X, X, "sqeuclidean")
    chosen = list(np.unravel_index(apart.argmax(), apart.shape))
    for _ in range(2):
        chosen.append(apart[chosen].min(0).argmax())
    return X[chosen]


def corners_of(weights):
    return weights[[-1, 0, 0, -1], [0, -1, 0, -1]]


@pytest.mark.parametrize("shape", [(4, 7), (7, 4), (5, 5), (1, 6), (6, 1), (1, 1)])
@pytest.mark.parametrize("d", [2, 32, 33, 150])
def test_pca_spans_one_deviation_with_the_first_axis_along_the_longer_side(start, shape, d):
    X = stretched(300, d)
    assert_allclose(start(X, shape, "pca"), principal_plane(X, shape), atol=1e-6)


def test_pca_works_in_scaled_space_on_weighted_rows_with_gaps_filled_by_means(start):
    rng = np.random.default_rng(1)
    X, weights, factors = stretched(200, 40), rng.random(200), rng.uniform(0.5, 2, 40)
    gaps = rng.random(X.shape) < 0.2
    means = np.average(X, 0, weights[:, None] * ~gaps)
    expected = principal_plane(np.where(gaps, means, X) * factors, (3, 4), weights) / factors
    X[gaps] = np.nan
    assert_allclose(start(X, (3, 4), "pca", weights=weights, factors=factors), expected, atol=1e-6)


def test_pca_finds_a_second_axis_far_smaller_than_the_first(start):
    X = np.random.default_rng(0).normal(size=(500, 3)) * [1e9, 1, 1e-3]
    assert start(X, (3, 3), "pca")[2, 1, 1] - X[:, 1].mean() == pytest.approx(X[:, 1].std(), 0.01)


def test_pca_of_rows_on_a_line_is_that_line(start):
    X = np.random.default_rng(0).normal(size=(50, 1)) * [0.3, 0.7, -1.1]
    weights = start(X, (3, 4), "pca")
    assert_array_equal(weights[0], weights[2])


def test_the_signs_of_two_standardised_columns_do_not_depend_on_rounding(start):
    X = stretched(100, 2)
    factors = 1 / X.std(0)
    maps = [start(X, (2, 3), "pca", factors=factors * [1, 1 + e]) for e in (-1e-9, 0, 1e-9)]
    assert_allclose(maps[0], maps[1], atol=1e-6)
    assert_allclose(maps[2], maps[1], atol=1e-6)


def test_pca_samples_sorted_and_periodic_rows_evenly(start):
    X = stretched(2**18, 3)
    X = X[X[:, 0].argsort()]
    X[::4, 1] += 5
    assert_allclose(start(X, (2, 3), "pca"), principal_plane(X, (2, 3)), atol=0.05)


def test_a_sampled_pca_takes_whole_weights_as_repeats_and_ignores_empty_rows(start):
    X = stretched(70_000, 4)
    counts = np.random.default_rng(0).integers(0, 4, len(X))
    expected = start(np.repeat(X[1000:], counts[1000:], 0), (2, 3), "pca")
    X[:1000] = np.nan
    assert_allclose(start(X, (2, 3), "pca", weights=counts), expected, atol=1e-10)


def test_a_sampled_pca_follows_fractional_weights(start):
    X = stretched(100_000, 4)
    weights = np.exp(X[:, 0]) / 1e7
    expected = principal_plane(X, (2, 3), weights)
    assert_allclose(start(X, (2, 3), "pca", weights=weights), expected, atol=0.02)


def test_main_spreads_are_the_deviations_along_the_principal_axes(device):
    X, core = load_iris().data, _core.Device(device)
    rows = core.hold(X, _core.Space("euclidean", [1, 2, 3, 0]))
    expected = np.linalg.norm(principal_steps(X[:, :3] * [1, 2, 3]), axis=1)
    assert_allclose(core.main_spreads(rows, core.summarize(rows)), expected)


@pytest.mark.parametrize(
    "X",
    [
        load_iris().data,
        load_digits().data,
        np.random.default_rng(0).normal(size=(3000, 30)),
        np.indices((9, 9), dtype=float).reshape(2, -1).T.copy(),
    ],
    ids=["iris", "digits", "noise", "lattice"],
)
def test_corners_are_the_farthest_rows_and_the_rest_lies_between_them(start, X):
    X = np.ascontiguousarray(X)
    weights = start(X, (4, 6), "corners")
    lower_left, upper_right, upper_left, lower_right = expected = farthest_rows(X)
    assert_array_equal(corners_of(weights), expected)
    sides = np.linspace(upper_left, lower_left, 4), np.linspace(upper_right, lower_right, 4)
    assert_allclose(weights, np.linspace(*sides, 6, axis=1), atol=1e-12)


def test_the_corner_map_of_iris_has_the_known_error(start):
    X = load_iris().data
    error = cdist(X, start(X, (15, 15), "corners").reshape(-1, 4)).min(1).mean()
    assert error == pytest.approx(0.449, abs=0.001)


def test_a_thin_corner_map_is_the_line_between_the_farthest_pair(start):
    X = stretched(60, 3)
    line = np.linspace(*farthest_rows(X)[:2], 5)
    assert_allclose(start(X, (1, 5), "corners")[0], line)
    assert_allclose(start(X, (5, 1), "corners")[::-1, 0], line)
    assert_allclose(start(X, (1, 1), "corners")[0, 0], line[2])


def test_the_farthest_pair_of_many_rows_is_found_among_the_outermost(start):
    X = np.random.default_rng(0).normal(size=(30_000, 12))
    outer = X[np.sort(np.linalg.norm(X, axis=1).argsort()[-2000:])]
    assert_array_equal(corners_of(start(X, (2, 2), "corners"))[:2], farthest_rows(outer)[:2])


def test_grid_cuts_the_bounding_box_along_the_two_widest_features(start):
    X = np.array([[0.0, 0, 10, 5], [1, 8, 12, 5], [0, 1, 11, 5]])
    weights = start(X, (4, 2), "grid", factors=[5, 1, 1, 1])
    assert_allclose(weights[:, 0, 1], [1, 3, 5, 7])
    assert_allclose(weights[0, :, 0], [0.25, 0.75])
    assert (weights[..., 2:] == [11, 5]).all()


def test_uniform_and_gaussian_follow_each_feature(start):
    X = np.random.default_rng(0).exponential(size=(500, 3)) * [1, 10, 0.1]
    uniform = start(X, (100, 100), "uniform").reshape(-1, 3)
    shares = np.sort((uniform - X.min(0)) / np.ptp(X, axis=0), axis=0)
    assert shares.min() >= 0
    assert shares.max() <= 1
    assert np.abs(shares.T - np.linspace(0, 1, len(shares))).max() < 0.02
    scores = (start(X, (100, 100), "gaussian").reshape(-1, 3) - X.mean(0)) / X.std(0)
    assert_allclose(scores.mean(0), 0, atol=0.04)
    assert_allclose(np.cov(scores.T), np.eye(3), atol=0.05)
    assert_allclose((np.abs(scores) > 1.96).mean(0), 0.05, atol=0.01)


def test_samples_prefer_heavy_rows_in_proportion(start):
    X = np.arange(20_000.0)[:, None]
    drawn = start(X, (30, 30), "samples", weights=np.tile([0, 1, 3, 0], 5000)).ravel()
    assert len(set(drawn)) == 900
    assert set(drawn % 4) == {1, 2}
    assert (drawn % 4 == 2).mean() == pytest.approx(0.75, abs=0.05)


def test_two_trials_keep_the_better_of_uniform_and_gaussian(start):
    X, kept = stretched(40, 2), set()
    for seed in range(20):
        maps = {init: start(X, (2, 2), init, seed=seed) for init in ("uniform", "gaussian")}
        errors = {init: cdist(X, w.reshape(-1, 2)).min(1).mean() for init, w in maps.items()}
        kept.add(best := min(errors, key=errors.get))
        assert_array_equal(start(X, (2, 2), "trials", seed=seed, trials=2), maps[best])
    assert len(kept) == 2


@pytest.mark.parametrize("init", INITS)
def test_only_the_random_starts_depend_on_the_seed(start, init):
    first, again, other = (start(stretched(50, 3), (3, 3), init, seed=seed) for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert (first == other).all() == (init in ("pca", "corners", "grid"))


@pytest.mark.parametrize("init", INITS)
def test_cosine_starts_from_rows_of_length_one(start, init):
    X = stretched(80, 5)
    expected = start(X / np.linalg.norm(X, axis=1, keepdims=True), (3, 4), init, trials=1)
    assert_allclose(start(X, (3, 4), init, metric="cosine", trials=1), expected, atol=1e-9)


@pytest.mark.parametrize("init", INITS)
@pytest.mark.parametrize("density", [0.01, 0.3])
def test_sparse_rows_start_as_dense_ones(start, init, density):
    X = sparse.random(150, 500, density, "csr", random_state=0)
    assert_allclose(start(X, (3, 4), init), start(X.toarray(), (3, 4), init), atol=1e-6)


@pytest.mark.parametrize("init", INITS)
@pytest.mark.parametrize(
    ("dtype", "size"),
    [
        (np.float32, 2.0**83),
        (np.float32, 2.0**-83),
        (np.float64, 2.0**498),
        (np.float64, 2.0**-498),
    ],
)
def test_the_size_of_the_values_only_scales_the_map(start, init, dtype, size):
    X = stretched(60, 40).astype(dtype)
    assert_allclose(start(X * dtype(size), (3, 4), init) / size, start(X, (3, 4), init), atol=1e-9)


@pytest.mark.parametrize("init", INITS)
def test_a_constant_column_keeps_its_value_and_an_empty_one_is_nan(start, init):
    X = np.c_[stretched(30, 2), np.full(30, 0.1), np.full(30, np.nan)]
    weights = start(X, (7, 9), init, factors=[1, 3, 7, 0])
    assert np.isfinite(weights[..., :2]).all()
    assert (weights[..., 2] == 0.1).all()
    assert np.isnan(weights[..., 3]).all()


def test_a_sample_of_the_rows_starts_from_the_summary_of_all(device):
    X, core = stretched(400, 3), _core.Device(device)
    space = _core.Space("euclidean", np.ones(3))
    summary, sample = core.summarize(core.hold(X, space)), core.hold(X[:100], space)
    weights = core.initial_map(sample, summary, _core.Grid(3, 3), "pca", 0)
    assert_allclose(weights[1, 1], X.mean(0))
    assert_allclose(weights, principal_plane(X, (3, 3)), atol=0.2)
