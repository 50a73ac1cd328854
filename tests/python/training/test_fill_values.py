"""Rare, far cells leave the rest of the map as it was, or are refused. Common ones are data."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import make_blobs

from flashsom import SOM, SOMClassifier, SOMClustering, SOMRegressor
from flashsom.sources import sizes
from flashsom.training import fill_values

RNG = np.random.default_rng(0)
X = RNG.normal(size=(1000, 3)) + 3 * RNG.normal(size=(5, 3))[np.arange(1000) % 5]


def filled(value, where=617, rows=X):
    rows = rows.copy()
    rows[where, 1] = value
    return rows


def error_of_the_others(som):
    others = np.delete(X, 617, axis=0)
    return np.linalg.norm(others - som.map_.flat_weights[som.predict(others)], axis=1).mean()


@pytest.mark.parametrize("params", [{}, {"scale": "std"}, {"scale": "range"}], ids=str)
@pytest.mark.parametrize("algorithm", ["batch", "online"])
@pytest.mark.parametrize("value", [-9999, -999.9, 54321])
@pytest.mark.too_long_to_emulate
def test_a_code_takes_a_unit_and_the_rest_is_mapped_as_usual(device, algorithm, params, value):
    som = SOM(algorithm=algorithm, random_state=0, device=device, **params)
    clean = error_of_the_others(som.fit(X))
    assert error_of_the_others(som.fit(filled(value))) < 1.2 * clean
    assert np.count_nonzero(som.labels_ == som.labels_[617]) == 1


def test_many_rows_bear_a_cell_that_a_few_do_not():
    with pytest.raises(ValueError, match="at row 617"):
        SOM().fit(filled(999_999_999))
    many = np.random.default_rng(1).normal(np.tile(X, (30, 1)), 0.1)
    clean = error_of_the_others(SOM().fit(many))
    assert error_of_the_others(SOM().fit(filled(999_999_999, rows=many))) < 1.2 * clean


@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_array])
@pytest.mark.parametrize("where", [0, slice(None, None, 70)], ids=["one", "several"])
def test_the_scale_is_that_of_the_other_cells(form, where, monkeypatch):
    monkeypatch.setattr(sizes, "CHUNK_BYTES", 2000)
    som = SOM((2, 2), scale="std", epochs=0).fit(form(filled(-9999, where)))
    assert_allclose(som.scale_, np.nanstd(filled(np.nan, where), axis=0), rtol=1e-6)


@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_array])
@pytest.mark.parametrize("value", [1e20, 9.97e36, -3.4e38, -(2.0**31)])
@pytest.mark.parametrize("where", [617, slice(617, None)], ids=["one", "many"])
def test_a_huge_cell_is_refused_with_its_place(device, form, value, where):
    for params in ({}, {"scale": "std"}, {"algorithm": "online"}, {"init": X[:4].reshape(2, 2, 3)}):
        with pytest.raises(ValueError, match=r"at row 617, column 1.*NaN"):
            SOM(device=device, **params).fit(form(filled(value, where)))


@pytest.mark.parametrize(
    "rows",
    [
        filled(1e20, rows=filled(-1e19, 800)),
        filled(9.96921e36, rows=filled(1e36, 800)),
        filled(float(np.float32(9.96921e36)) * (1 + 1e-8), rows=filled(9.96921e36, 800)),
        filled(1e20, rows=X * [1, 0, 1]),
        filled(-9999, rows=abs(X) * 1e-6),
        filled(np.finfo(float).max),
    ],
    ids=[
        "both signs",
        "two sizes",
        "two roundings",
        "beside zeros",
        "beside tiny cells",
        "the largest float",
    ],
)
def test_other_fill_values_are_refused(rows):
    with pytest.raises(ValueError, match="at row 617, column 1"):
        SOM().fit(rows)


@pytest.mark.parametrize("Model", [SOM, SOMClustering, SOMClassifier])
def test_the_refusal_names_the_column_and_counts_rows_across_chunks(Model, monkeypatch):
    monkeypatch.setattr(sizes, "CHUNK_BYTES", 2000)
    monkeypatch.setattr(sizes, "HELD_BYTES", 2000)
    with pytest.raises(ValueError, match=r"X holds 9.97e\+36 at row 617, column 'b'"):
        Model().fit(pd.DataFrame(filled(9.97e36), columns=list("abc")), np.arange(1000) % 2)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
@pytest.mark.parametrize("piece", [slice(617, 618), slice(617, None)], ids=["a row", "many"])
def test_a_trained_map_refuses_one_and_stays_as_it_was(method, piece):
    som = SOM((3, 3), algorithm="online", warm_start=True).partial_fit(X)
    earlier = som.weights_
    with pytest.raises(ValueError, match="at row 0, column 1"):
        getattr(som, method)(filled(1e20)[piece])
    assert som.weights_ is earlier


def test_a_fill_value_in_a_row_without_weight_is_left_out():
    som, weights = SOM(scale="std", epochs=3), np.arange(1000) != 617
    expected = som.fit(X[weights]).weights_
    assert_allclose(som.fit(filled(1e20), sample_weight=weights).weights_, expected, atol=1e-9)


@pytest.mark.parametrize(
    "column",
    [5e9 * (X[:, 0] > 4), 1e12 * (X[:, 0] > 0) + X[:, 1], np.exp(3 * X[:, 0]), np.full(1000, 1e20)],
    ids=["two values", "two clusters", "a long tail", "constant"],
)
def test_large_numbers_that_are_data_keep_their_plain_scale(column):
    som = SOM((2, 2), scale="range", epochs=0).fit(np.column_stack([X, column]))
    assert som.scale_[3] == pytest.approx(np.ptp(column) or 1)


@pytest.mark.parametrize(
    "values", [[9, 19, 49, 998], [9, 19, 49, 999], [0, 1, 2, 50000], [0, 1.7e18]], ids=str
)
def test_common_cells_are_data_however_far(values):
    rows, y = make_blobs(2000, 3, centers=4, random_state=1)
    column = np.random.default_rng(0).choice(values, 2000)
    table = np.column_stack([rows, column])
    model = SOMClassifier(SOM(scale="std")).fit(table[:1000], y[:1000])
    assert model.som_.scale_[3] == pytest.approx(column[:1000].std())
    assert model.score(table[1000:], y[1000:]) > 0.98
    target = np.resize(values, 4)[y]
    assert SOMRegressor().fit(rows, target).score(rows, target) > 0.98


@pytest.mark.parametrize("values", [(-9999, -999), (-9999, 9999), (-999, -999)], ids=str)
@pytest.mark.parametrize("offset", [0, 1013])
def test_two_codes_in_a_column_do_not_set_its_scale(values, offset):
    rows = filled(values, [3, 7], X + offset)
    som = SOM((2, 2), scale="std", epochs=0).fit(rows)
    assert som.scale_[1] == pytest.approx(np.delete(rows[:, 1], [3, 7]).std())


@pytest.mark.parametrize("values", [[1e20], [9.97e36], [9.97e36, 1e36], [1e20, -1e20]], ids=str)
@pytest.mark.parametrize("scale", [None, "std"])
def test_a_field_with_a_third_of_its_cells_filled_is_refused(values, scale):
    rng = np.random.default_rng(0)
    field = rng.normal(280, 5, (200, 6, 8))
    field = np.where(rng.random(field.shape) < 0.3, rng.choice(values, field.shape), field)
    with pytest.raises(ValueError, match="replace it with NaN"):
        SOM(scale=scale).fit(field)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("value", [1e20, 9.97e36])
def test_filled_land_changes_no_distance_and_is_refused_in_an_angle(value, dtype):
    sea = X.astype(dtype)
    field, start = np.insert(sea, 1, value, axis=1), sea[:12].reshape(3, 4, 3)
    som = SOM(init=np.insert(start, 1, value, axis=2)).fit(field)
    assert som.quantization_error(field) == pytest.approx(
        -SOM(init=start).fit(sea).score(sea), 1e-3
    )
    with pytest.raises(ValueError, match="at row 0, column 1"):
        SOM(metric="correlation").fit(field)


def test_a_far_cell_is_judged_against_all_columns_after_scaling():
    rows = filled(2000, rows=X * [1, 1e-7, 1])
    assert len(np.unique(SOM().fit(rows).labels_)) > 100
    with pytest.raises(ValueError, match="at row 617, column 1"):
        SOM(scale=[1, 1e-7, 1]).fit(rows)


def test_ordinary_columns_cost_no_pass(monkeypatch):
    monkeypatch.delattr(fill_values, "_split_chunk")
    columns = [
        1e25 * X[:, 0],
        np.arange(1000),
        np.resize([9, 19, 49, 999], 1000),
        np.resize([0, 1, 2, 50000], 1000),
        1999 + (X[:, 0] > 0),
        1e4 * RNG.lognormal(size=1000),
    ]
    assert np.isfinite(SOM((2, 2), scale="std").fit(np.column_stack(columns)).weights_).all()
