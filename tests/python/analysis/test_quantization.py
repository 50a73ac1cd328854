import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import flashsom
from flashsom import SOM

X = np.random.default_rng(0).normal(size=(50, 6)).astype(np.float32)
X[3] = X[4, 1] = np.nan


def expected(som):
    rows = som.weights_.reshape(-1, 6)[som.labels_]
    rows[3] = np.nan
    return rows


@pytest.mark.parametrize("rows", [X, X.reshape(50, 2, 3), sparse.csr_array(X)])
def test_rows_become_their_winners_in_their_own_shape(rows):
    som = SOM((3, 3)).fit(rows)
    assert_array_equal(som.quantize(rows), expected(som).reshape(rows.shape), strict=True)


@pytest.mark.parametrize("columns", [None, list("abcdef"), range(400, 406)])
def test_a_frame_keeps_its_index_and_columns(columns):
    frame = pd.DataFrame(X, np.arange(50)[::-1], columns)
    som = SOM((3, 3)).fit(frame)
    wanted = pd.DataFrame(expected(som), frame.index, frame.columns)
    pd.testing.assert_frame_equal(som.quantize(frame), wanted)


def test_polars_gives_polars():
    frame = pytest.importorskip("polars").DataFrame(X, list("abcdef"))
    som = SOM((3, 3)).fit(frame)
    result = som.quantize(frame)
    assert result.schema == frame.schema
    assert_array_equal(result.drop_nulls().to_numpy(), np.delete(expected(som), 3, axis=0))


def test_a_file_gives_a_dataset(tmp_path):
    np.save(tmp_path / "rows.npy", X)
    som = SOM((3, 3)).fit(X)
    data = som.quantize(tmp_path / "rows.npy")
    assert isinstance(data, flashsom.Dataset)
    assert_array_equal(data.X, expected(som))


def test_dask_rows_stay_lazy():
    rows, som = pytest.importorskip("dask.array").from_array(X, (20, 6)), SOM((3, 3)).fit(X)
    assert_array_equal(som.quantize(rows).compute(), expected(som))


def test_a_field_keeps_its_own_order_of_cells():
    xr = pytest.importorskip("xarray")
    field = xr.DataArray(X.reshape(50, 2, 3), {"lat": [10, 20]}, ["time", "lat", "lon"])
    som = SOM((3, 3)).fit(field)
    wanted = field.copy(data=expected(som).reshape(field.shape))
    turned, wanted_turned = (f.isel(lat=[1, 0]).transpose() for f in (field, wanted))
    xr.testing.assert_identical(som.quantize(turned), wanted_turned)
    xr.testing.assert_identical(SOM((3, 3)).fit(X).quantize(field), wanted)


def test_a_category_comes_back_by_name():
    frame = pd.DataFrame({"size": [0.0, 0, 9, 9], "kind": pd.Categorical(list("aabb"))})
    pd.testing.assert_frame_equal(SOM((1, 2)).fit(frame).quantize(frame), frame, atol=1e-3)
