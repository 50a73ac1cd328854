import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import flashsom
from flashsom import SOM, SOMClassifier, SOMClustering, SOMRegressor, annotate

X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 3)), columns=["a", "b", "c"])
LATER = X.mask(X.index.to_series() == 4, axis=0)
KINDS = np.where(X["a"] > 0, "high", "low")


@pytest.fixture(scope="module")
def numbered():
    return SOMClustering(SOM((3, 3)), 3).fit(X)


@pytest.fixture(scope="module")
def named(numbered):
    return numbered.relabel({0: "T", 1: "B", 2: "T"})


def test_a_frame_is_copied_with_its_index_and_other_columns(named):
    frame = LATER[["c", "b", "a"]].assign(id="007").set_axis([7] * 60)
    before, found = frame.copy(), annotate(frame, named)
    pd.testing.assert_frame_equal(frame, before)
    pd.testing.assert_frame_equal(found[list(frame)], before)
    assert list(found)[4:] == ["unit", "distance", "cluster"]
    plain = np.linalg.norm(X.to_numpy()[:, None] - named.som_.weights_.reshape(9, 3), axis=2)
    assert_array_equal(found["unit"], np.where(X.index == 4, -1, plain.argmin(axis=1)))
    assert_allclose(found["distance"], np.where(X.index == 4, np.nan, plain.min(axis=1)))
    assert found["cluster"].astype(object).replace(np.nan, None).tolist() == [*named.predict(LATER)]
    found.iloc[0, 0] = 99
    assert frame.iloc[0, 0] != 99


@pytest.mark.parametrize(
    ("kind", "y", "names"),
    [
        (SOMClassifier, KINDS, ["prediction"]),
        (SOMClassifier, X["a"] > 0, ["prediction"]),
        (SOMRegressor, X["a"], ["prediction"]),
        (SOMRegressor, X[["a", "b"]], ["prediction_0", "prediction_1"]),
    ],
)
def test_predictions_are_those_of_predict(kind, y, names):
    model = kind(SOM((3, 3))).fit(X, y)
    found = annotate(LATER, model)
    assert list(found)[5:] == names
    assert_array_equal(found[names].to_numpy(), model.predict(LATER).reshape(60, -1))


def test_a_users_column_gives_way_aloud_and_our_own_does_not(numbered, named):
    frame = X.assign(unit="kg", data_unit="g")
    with pytest.warns(UserWarning, match="own unit will be called data_data_unit"):
        found = annotate(frame, numbered)
    assert found.loc[0, ["data_data_unit", "data_unit"]].tolist() == ["kg", "g"]
    pd.testing.assert_frame_equal(annotate(found, numbered), found)
    with pytest.warns(UserWarning, match="own cluster will be called data_cluster"):
        assert_array_equal(annotate(found, named)["data_cluster"], numbered.labels_)
    assert list(annotate(frame, named.som_, prefix="som_"))[3:6] == [*frame.columns[3:], "som_unit"]


def test_an_anndata_is_changed_in_place(numbered, named, tmp_path):
    anndata = pytest.importorskip("anndata")
    adata = anndata.AnnData(X.set_axis(X.index.astype(str)).assign(d=1.0))
    assert annotate(adata, numbered) is adata
    assert list(adata.obs["cluster"].cat.categories) == [0, 1, 2]
    assert_array_equal(adata.obs["cluster"], numbered.labels_)
    annotate(adata, named, prefix="named_")
    assert_array_equal(adata.obs["named_cluster"], named.labels_)
    adata.X[4] = np.nan
    assert annotate(adata, numbered, prefix="gap_").obs["gap_cluster"].iloc[4] == -1


def test_a_field_gets_coordinates_along_its_time():
    xr = pytest.importorskip("xarray")
    values = np.random.default_rng(0).normal(size=(2, 3, 30))
    field = xr.DataArray(values, {"lat": [0, 5], "lon": [1, 2, 3], "time": np.arange(30)})
    model = SOMClustering(SOM((2, 2)), 2).fit(field).relabel({0: "wet", 1: "dry"})
    found = annotate(field, model)
    assert "unit" not in field.coords
    assert (found["cluster"].dims, found.dims) == (("time",), field.dims)
    assert_array_equal(found["cluster"], model.labels_)
    assert annotate(field.isel(time=3), model)["unit"].item() == model.som_.labels_[3]
    with pytest.warns(UserWarning, match="data_unit"):
        assert annotate(field.assign_coords(unit="K"), model)["data_unit"] == "K"


def test_arrays_datasets_and_files(tmp_path):
    X.assign(id=[f"{n:03}" for n in range(60)]).to_csv(path := tmp_path / "t.csv", index=False)
    data = flashsom.read(path, log=["a"])
    som = SOM((3, 3)).fit(data)
    found = annotate(path, som)
    assert list(found) == ["a", "b", "c", "id", "unit", "distance"]
    assert_allclose(found["a"], X["a"])
    assert found["id"][7] == "007"
    assert_array_equal(found["unit"], som.labels_)
    assert_array_equal(annotate(data, som).annotations["unit"], som.labels_)
    assert "unit" not in data.annotations
    plain = SOM((3, 3)).fit(X.to_numpy())
    assert_array_equal(annotate(X.to_numpy(), plain)["unit"], plain.labels_)


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_other_tables_keep_their_kind(named, library):
    module = pytest.importorskip(library)
    columns = {"id": list(range(60))} | LATER.to_dict("list")
    table = module.DataFrame(columns) if library == "polars" else module.table(columns)
    found = annotate(table, named)
    assert type(found) is type(table)
    names = found["cluster"].to_list() if library == "polars" else found["cluster"].to_pylist()
    assert names == named.predict(LATER).tolist()
