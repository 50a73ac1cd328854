"""A number that stands for a missing cell takes a unit of its own, or is refused by name."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from flashsom import SOM, SOMClassifier, SOMClustering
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
@pytest.mark.parametrize("value", [-9999, -999.9, 99999])
@pytest.mark.too_long_to_emulate
def test_a_code_takes_a_unit_and_the_rest_is_mapped_as_usual(device, algorithm, params, value):
    som = SOM(algorithm=algorithm, random_state=0, device=device, **params)
    clean = error_of_the_others(som.fit(X))
    assert error_of_the_others(som.fit(filled(value))) < 1.2 * clean
    assert np.count_nonzero(som.labels_ == som.labels_[617]) == 1


@pytest.mark.parametrize("form", [np.asarray, np.float32, sparse.csr_array])
@pytest.mark.parametrize("where", [0, slice(None, None, 3)], ids=["one", "a third"])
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
        filled(1e20, rows=filled(-1e20, 800)),
        filled(1e20, rows=X * [1, 0, 1]),
        filled(-9999, rows=abs(X) * 1e-6),
        filled(np.finfo(float).max),
    ],
    ids=["both signs", "beside zeros", "beside tiny cells", "the largest float"],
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


def test_ordinary_columns_cost_no_pass(monkeypatch):
    monkeypatch.delattr(fill_values, "_other_cells")
    columns = [
        1e25 * X[:, 0],
        np.arange(1000),
        1999 + (X[:, 0] > 0),
        1e4 * RNG.lognormal(size=1000),
    ]
    assert np.isfinite(SOM((2, 2), scale="std").fit(np.column_stack(columns)).weights_).all()
