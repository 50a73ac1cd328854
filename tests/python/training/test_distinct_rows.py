"""Each of a few distinct rows gets a unit of its own."""

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from flashsom import SOM
from flashsom.choices import CHOICES
from flashsom.sources import sizes
from flashsom.training import distinct_rows

ONE_HOT = np.eye(50)[np.arange(5000) % 50]


def used(som):
    return len(np.unique(som.labels_[som.labels_ >= 0]))


@pytest.mark.parametrize("metric", CHOICES["metric"])
@pytest.mark.parametrize("form", [np.float32, sparse.csr_array])
@pytest.mark.parametrize("shape", [None, (5, 10)])
@pytest.mark.too_long_to_emulate
def test_each_one_hot_category_gets_a_unit(device, metric, form, shape):
    som = SOM(shape, metric=metric, device=device).fit(form(ONE_HOT))
    assert used(som) == 50
    assert_array_equal(som.labels_, som.predict(form(ONE_HOT)))


def test_one_hot_rows_need_no_repeats():
    assert used(SOM((10, 10)).fit(np.eye(50))) == 50


@pytest.mark.parametrize("seed", range(25))
def test_random_rows_with_uneven_repeats_each_get_a_unit(device, seed):
    rng = np.random.default_rng(seed)
    rows = np.unique(rng.integers(0, 3, (rng.integers(2, 37), rng.integers(1, 6))), axis=0)
    rows = rows * rng.lognormal(0, 2, rows.shape[1])
    names = ("lattice", "boundary", "neighborhood", "algorithm", "init", "scale")
    params = {name: str(rng.choice(CHOICES[name])) for name in names}
    X = rows.repeat(rng.choice([4, 10, 200], len(rows)), axis=0)
    X = np.vstack([X, np.full(rows.shape[1], np.nan)])
    assert used(SOM((6, 6), random_state=seed, device=device, **params).fit(X)) == len(rows)


def test_rows_with_gaps_are_parted_and_leave_no_gap_in_the_map():
    rows = np.column_stack([ONE_HOT, np.where(np.arange(5000) % 2, np.nan, 1)])
    som = SOM().fit(rows)
    assert used(som) == 50
    assert np.isfinite(som.weights_).all()


def test_order_chunks_and_counts_as_weights_give_the_same_map(monkeypatch):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(12, 3))
    rows, counts = np.vstack([rows, rows + 0.01]), np.arange(24) % 8
    som, repeated = SOM((7, 7)), rng.permutation(rows.repeat(counts, axis=0))
    expected = som.fit(rows, sample_weight=counts).weights_
    assert_allclose(som.fit(repeated).weights_, expected, atol=1e-9)
    monkeypatch.setattr(sizes, "CHUNK_ROWS", 20)
    monkeypatch.setattr(sizes, "HELD_BYTES", 500)
    assert_allclose(som.fit(np.asfortranarray(repeated)).weights_, expected, atol=1e-9)
    assert used(som) == 21


def test_a_given_start_and_radius_keep_the_plain_rule():
    rows, start, sigmas = ONE_HOT[:200], np.random.default_rng(0).random((10, 10, 50)), [2, 0.7]
    som = SOM(init=start, sigma=sigmas).fit(rows)
    assert_allclose(som.weights_, reference.train_batch(rows, start, sigmas), atol=1e-9)
    assert used(som) < 50


@pytest.mark.parametrize(
    "params", [{"sigma": 3}, {"shape": (7, 7)}], ids=["a wide radius", "too few units"]
)
def test_no_unit_is_moved(params):
    maps = []
    som = SOM(**params).fit(ONE_HOT, callback=lambda _, weights: maps.append(weights))
    assert_array_equal(som.weights_, maps[-1])


@pytest.mark.parametrize(("count", "shape"), [(150, None), (150, (13, 12)), (600, (40, 40))])
def test_ordinary_rows_cost_no_pass(monkeypatch, count, shape):
    monkeypatch.delattr(distinct_rows, "_distinct_in_chunk")
    assert used(SOM(shape).fit(np.random.default_rng(0).normal(size=(count, 3)))) < count
