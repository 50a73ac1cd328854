"""`y`, `by` and `values` by name, against pandas and xarray."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import flashsom
from flashsom import SOM, SOMClassifier, SOMClustering, SOMRegressor


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.lognormal(3, size=(300, 4)), columns=["CD3", "CD4", "pS6", "pErk"])
    return table.assign(donor=rng.choice(["a", "b", "c"], 300), dose=rng.choice(["lo", "hi"], 300))


@pytest.fixture(params=["frame", "csv", "anndata", "sparse", "h5ad"])
def cells(request, frame, tmp_path):
    if request.param == "frame":
        return frame
    if request.param == "csv":
        frame.to_csv(tmp_path / "cells.csv", index=False)
        return tmp_path / "cells.csv"
    from scipy import sparse

    anndata = pytest.importorskip("anndata")
    X, notes = frame.iloc[:, :4].to_numpy(), frame.iloc[:, 4:].rename(index=str).astype("category")
    X = X if request.param == "anndata" else sparse.csr_matrix(X)
    adata = anndata.AnnData(X, notes, pd.DataFrame(index=frame.columns[:4].astype(object)))
    if request.param != "h5ad":
        return adata
    with anndata.settings.override(allow_write_nullable_strings=True):
        adata.write_h5ad(tmp_path / "cells.h5ad")
    return tmp_path / "cells.h5ad"


@pytest.fixture
def fields():
    xr = pytest.importorskip("xarray")
    rng = np.random.default_rng(0)
    coords = {
        "time": pd.date_range("2000-01-01", periods=48, freq="MS"),
        "lat": np.linspace(-30, 30, 4),
        "lon": np.arange(48.0),
    }
    sst, rain = (xr.DataArray(rng.normal(size=(48, 4, 48)), coords) for _ in range(2))
    return xr.Dataset({"sst": sst, "rain": rain.assign_attrs(units="mm"), "nino": sst[:, 0, 0]})


@pytest.mark.parametrize("options", [{}, {"cofactor": 5}])
def test_any_columns_are_summarised_by_several_groups(cells, frame, options):
    data = flashsom.read(cells, columns=["CD4", "CD3"], **options)
    clusters = SOMClustering(SOM((4, 4)), 3).fit(data)
    groups = frame.assign(cluster=clusters.labels_).groupby(["donor", "dose", "cluster"])
    table = clusters.aggregate(cells, ["pS6", "CD3"], "median", by=["donor", "dose"]).dropna()
    wanted = groups[["pS6", "CD3"]].median()
    assert table.index.names == wanted.index.names
    assert table.index.tolist() == wanted.index.tolist()
    assert_allclose(table, wanted)
    assert_array_equal(clusters.hits(cells, ["donor", "dose"]), groups.size().unstack(fill_value=0))
    means = frame.groupby(clusters.labels_).pErk.mean()
    assert_allclose(clusters.aggregate(cells, "pErk"), means)
    with pytest.raises(ValueError, match="no column 'pS7'"):
        clusters.aggregate(cells, "pS7")


@pytest.mark.parametrize("cells", ["anndata", "sparse"], indirect=True)
def test_an_anndata_serves_as_values(cells, frame):
    som = SOM((2, 2)).fit(flashsom.read(cells, columns=["CD3"]))
    wanted = frame.iloc[:, :4].groupby([frame.dose, som.labels_]).median()
    table = som.aggregate(cells, cells, "median", by="dose")
    assert list(table.columns) == list(wanted.columns)
    assert_allclose(table, wanted)
    with pytest.raises(TypeError, match="AnnData"):
        som.hits(cells, by=cells)
    with pytest.raises(ValueError, match="list of tables"):
        som.predict([cells, cells])


@pytest.mark.parametrize("cells", ["csv", "anndata", "h5ad"], indirect=True)
def test_a_target_may_be_a_measured_column(cells, frame):
    model = SOMRegressor(SOM((4, 4))).fit(cells, "pS6")
    plain = SOMRegressor(SOM((4, 4))).fit(frame[["CD3", "CD4", "pErk"]], frame.pS6)
    assert_allclose(model.unit_values_, plain.unit_values_)
    assert model.score(cells, "pS6") == pytest.approx(plain.score(frame, "pS6"))


def test_a_frame_may_have_more_columns_than_the_map(frame):
    model = SOMClassifier(SOM((4, 4))).fit(frame[["CD4", "CD3", "dose"]], "dose")
    assert_array_equal(model.predict(frame), model.predict(frame[["CD4", "CD3"]]))
    filled = model.som_.impute(frame.assign(CD3=frame.CD3.shift(), pS6=np.nan))
    assert filled.isna().any().tolist() == [name == "pS6" for name in frame]


def test_intervals_are_scored_and_saved(frame, tmp_path):
    X, y = frame[["CD3", "CD4"]], pd.qcut(frame.CD3, 3)
    model = SOMClassifier(SOM((4, 4))).fit(X, y)
    model.save(tmp_path / "model.som")
    loaded = flashsom.load(tmp_path / "model.som")
    assert loaded.predict(X).tolist() == [*map(str, model.predict(X))]
    assert loaded.score(X, y) == model.score(X, y) == np.mean(model.predict(X) == y.to_numpy())


@pytest.mark.parametrize("in_file", [False, True])
def test_a_field_names_its_seasons_and_other_variables(fields, in_file, tmp_path):
    som, X = SOM((2, 2)).fit(fields.sst), fields
    if in_file:
        pytest.importorskip("netCDF4")
        fields.to_netcdf(X := tmp_path / "fields.nc")
    assert_array_equal(som.hits(X, "time.season"), pd.crosstab(fields["time.season"], som.labels_))
    wanted = fields.assign_coords(unit=("time", som.labels_)).groupby("unit").mean()
    wet = som.aggregate(X, "rain")
    assert wet.dims == ("row", "col", "lat", "lon")
    assert_allclose(wet.values.reshape(wanted.rain.shape), wanted.rain)
    assert_allclose(som.aggregate(X, "nino").ravel(), wanted.nino)
    assert wet.units == "mm"
    assert not som.aggregate(X, "rain", "count").attrs
    # As many longitudes as times are still no labels of the rows.
    with pytest.raises(ValueError, match="no column 'lon'"):
        som.hits(X, "lon")


@pytest.mark.parametrize("as_series", [False, True])
def test_labels_at_other_times_are_refused(fields, as_series):
    som, nino = SOM((2, 2)).fit(fields.sst), fields.nino.to_series() if as_series else fields.nino
    for call in (som.hits, som.aggregate, SOMRegressor(SOM((2, 2))).fit):
        with pytest.raises(ValueError, match="differ in the coordinate 'time': row 0"):
            call(fields.sst, nino[::-1])
    assert_allclose(som.aggregate(fields.sst, nino), som.aggregate(fields.sst, nino.values))


def test_the_same_dates_agree_across_calendars(fields):
    pytest.importorskip("cftime")
    som = SOM((2, 2)).fit(fields.sst)
    other = fields.sst.convert_calendar("noleap")
    assert som.aggregate(other, fields.rain).identical(som.aggregate(fields.sst, fields.rain))


def test_names_are_told_from_as_many_labels(frame):
    som = SOM((2, 2)).fit(frame[["CD3", "CD4"]])
    assert som.hits(frame[:2], ["donor", "dose"]).index.names == ["donor", "dose"]
    assert som.hits(frame[:2], ["x", "y"]).index.tolist() == ["x", "y"]
