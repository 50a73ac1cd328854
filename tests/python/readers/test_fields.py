"""xarray's fields and netCDF files."""

import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import flashsom
from flashsom import SOM, SOMRegressor, read

xr = pytest.importorskip("xarray")


@pytest.fixture
def sst():
    values = np.random.default_rng(0).normal(size=(40, 4, 6))
    values[:, 0, 0] = np.nan
    coords = {
        "time": pd.date_range("2001-01-01", periods=40, freq="MS"),
        "lat": ("lat", [-30.1, -10.1, 10.1, 30.1], {"units": "degrees_north"}),
        "lon": np.arange(6) * 60 + 0.3,
    }
    return xr.DataArray(values, coords, ("time", "lat", "lon"), "sst", {"units": "K"})


LAYOUTS = {
    "flipped": lambda f: f.isel(lat=slice(None, None, -1)),
    "transposed": lambda f: f.transpose("lon", "time", "lat"),
    "western": lambda f: f.assign_coords(lon=(f.lon + 180) % 360 - 180).sortby("lon"),
    "float32": lambda f: f.assign_coords(lat=f.lat.astype("f4"), lon=f.lon.astype("f4")),
    "wider": lambda f: f.reindex(lat=[50, *f.lat.values]),
    "one level": lambda f: f.expand_dims(level=[500], axis=1),
    "renamed time": lambda f: f.rename(time="valid_time"),
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_later_fields_are_aligned_by_their_coordinates(sst, layout):
    som, later = SOM((2, 3)).fit(sst), layout(sst)
    assert_array_equal(som.predict(later), som.labels_)
    assert_array_equal(som.predict(layout(sst).isel({read(later).key: 5})), som.labels_[[5]])
    gappy = sst.copy()
    gappy[3, 1, 4] = np.nan
    expected = gappy.copy()
    expected[3, 1, 4] = som.weights_.reshape(6, 4, 6)[som.predict(gappy)[3], 1, 4]
    xr.testing.assert_identical(som.impute(layout(gappy)), layout(expected))
    assert np.isnan(gappy[3, 1, 4])
    xr.testing.assert_identical(som.quantize(later), layout(som.quantize(sst)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda f: f.assign_coords(lat=f.lat + 0.5), "lat = -30.1"),
        (lambda f: f.isel(lon=slice(1, None)), "lon = 0.3"),
        (lambda f: f.rename(lat="latitude"), "latitude"),
        (lambda f: f.isel(lat=0), "dimension 'lat'"),
    ],
)
def test_other_grids_are_refused_by_name(sst, change, message):
    with pytest.raises(ValueError, match=message):
        SOM((2, 2)).fit(sst).predict(change(sst))


def test_stacked_cells_and_datasets_are_checked_too(sst):
    flipped, som = LAYOUTS["flipped"](sst), SOM((2, 2)).fit(sst)
    assert_array_equal(som.predict(read(flipped)), som.labels_)
    with pytest.raises(ValueError, match="coordinate 'lat'"):
        som.fit(sst.stack(cell=("lat", "lon"))).predict(flipped.stack(cell=("lat", "lon")))


@pytest.mark.parametrize("name", ["time", "TIME", "month"])
def test_rows_run_along_time_wherever_it_is(sst, name):
    som = SOM((2, 2)).fit(sst.transpose("lat", "lon", "time").rename(time=name))
    assert_allclose(som.weights_, SOM((2, 2)).fit(sst.values).weights_)
    assert som.hits(sst, by="time.season").sum(axis=1)["DJF"] == 11


def test_a_scale_broadcasts_by_name_and_is_saved(sst, tmp_path, monkeypatch):
    scale = (2 + sst.lat / 100)[::-1]
    som = SOM((2, 2), scale=scale).fit(sst, checkpoint=tmp_path / "run")
    assert_allclose(som.scale_.reshape(4, 6)[:, 3], 2 + sst.lat / 100)
    som.save(tmp_path / "m.som")
    loaded = flashsom.load(tmp_path / "m.som")
    for twin in (clone(som).fit(sst), clone(loaded).fit(sst), pickle.loads(pickle.dumps(som))):
        xr.testing.assert_allclose(twin.to_xarray(), som.to_xarray())
    weights = loaded.to_xarray()
    assert weights.dims == ("row", "col", "lat", "lon")
    assert (weights.name, weights.units, weights.lat.units) == ("sst", "K", "degrees_north")
    assert_array_equal(weights.values.reshape(2, 2, -1), som.weights_)
    monkeypatch.setitem(sys.modules, "xarray", None)
    assert_array_equal(flashsom.load(tmp_path / "m.som").predict(sst.values), som.labels_)
    with pytest.raises(ImportError, match="extra 'xarray'"):
        loaded.to_xarray()


def test_a_table_has_its_features_as_a_coordinate():
    som = SOM((2, 2)).fit(pd.DataFrame(np.eye(3), columns=[*"abc"]))
    assert_array_equal(som.to_xarray().sel(feature="b"), som.weights_[..., 1])


def test_composites_keep_their_coordinates_and_check_the_times(sst):
    som, rain = SOM((2, 2)).fit(sst), sst.mean("lon").rename("rain").T
    result = som.aggregate(sst, rain)
    assert (result.dims, result.name) == (("row", "col", "lat"), "rain")
    assert_allclose(result[1, 0], rain[:, som.labels_ == 2].mean("time"))
    index = som.aggregate(sst, rain.mean("lat"))
    assert_allclose(index, result.mean("lat"))
    with pytest.raises(ValueError, match="coordinate 'time': row 0"):
        som.aggregate(sst, rain[:, ::-1])


def test_netcdf_files_are_joined_by_their_coordinates(sst, tmp_path):
    pytest.importorskip("netCDF4")
    both, paths = xr.Dataset({"sst": sst, "wind": -sst}), [tmp_path / "a.nc", tmp_path / "b.cdf"]
    both.isel(time=slice(25)).to_netcdf(paths[0])
    LAYOUTS["flipped"](both.isel(time=slice(25, None))).to_netcdf(paths[1])
    with pytest.raises(ValueError, match="variables sst, wind"):
        read(paths)
    data = read(paths, variable="wind")
    assert_array_equal(data.X, -sst.values.reshape(40, -1))
    assert_array_equal(data.annotations["time"], sst.time)
    assert data.file_starts == (0, 25)
    for variable in ("wind", ["wind", "sst"]):
        som = SOM((2, 2)).fit(flashsom.readers.open_rows(paths, variable=variable))
        assert_array_equal(som.predict(paths), som.labels_)
        assert_array_equal(som.predict(both), som.labels_)
    assert som.to_xarray()["variable"].values.tolist() == ["wind", "sst"]
    assert som.impute(both).sizes["variable"] == 2


def test_times_from_year_zero_are_still_the_rows(sst, tmp_path):
    pytest.importorskip("netCDF4")
    hours = ("T", np.arange(40.0), {"units": "hour since 0000-01-01 00:00:00"})
    sst.rename(time="T").assign_coords(T=hours).transpose(..., "T").to_netcdf(tmp_path / "a.nc")
    assert_array_equal(read(tmp_path / "a.nc").X, sst.values.reshape(40, -1))


def test_a_dask_field_stays_lazy(sst):
    pytest.importorskip("dask.array")
    sst[3, 1, 4] = np.nan
    lazy = sst.chunk(time=15, lat=2)
    model = SOMRegressor(SOM((2, 2))).fit(lazy, np.arange(40.0))
    assert_allclose(model.predict(LAYOUTS["western"](lazy)), model.predict(sst))
    filled = model.som_.impute(lazy)
    assert filled.chunks
    assert not read(lazy).X.in_memory
    xr.testing.assert_identical(filled.compute(), model.som_.impute(sst))


def test_time_is_found_on_a_stacked_dimension(sst):
    runs = xr.concat([sst, -sst], pd.Index([1, 2], name="member"))
    stacked = runs.stack(sample=["member", "time"])
    assert stacked.dims[0] == "lat"
    assert_array_equal(read(stacked).X[:], runs.values.reshape(80, 24))
    som = SOM((2, 2)).fit(stacked)
    assert som.hits(stacked, "member").sum(axis=1).tolist() == [40, 40]
    with pytest.raises(ValueError, match="row 0 has"):
        som.aggregate(stacked, stacked[..., ::-1])


def test_files_of_one_time_each_are_a_row_each(sst, tmp_path):
    pytest.importorskip("netCDF4")
    paths = [tmp_path / f"{month}.nc" for month in range(3)]
    for field, path in zip(sst, paths, strict=False):
        field.to_netcdf(path)
    data = read(paths)
    assert_array_equal(data.X, sst[:3].values.reshape(3, 24))
    assert_array_equal(data.annotations["time"], sst.time[:3])


def test_rows_along_latitudes_are_pointed_out(sst):
    years = sst.groupby("time.year").mean()
    with pytest.warns(UserWarning, match="'lat', is a row"):
        assert len(read(years.transpose("lat", ...))) == 4


def test_labelled_weights_make_a_map_that_aligns(sst):
    som = SOM((2, 3)).fit(sst)
    twin = SOM.from_weights(som.to_xarray())
    assert_array_equal(twin.predict(LAYOUTS["flipped"](sst)), som.labels_)
    with pytest.raises(ValueError, match=r"xarray\.concat"):
        twin.predict(list(sst))
    table = SOM((2, 2)).fit(sst[:, 1].to_pandas().rename(columns=str))
    assert_array_equal(
        SOM.from_weights(table.to_xarray()).feature_names_in_, table.feature_names_in_
    )


def test_a_dataset_scales_each_variable(sst):
    both = xr.Dataset({"a": sst, "b": 100 * sst})
    som = SOM((2, 2), scale=both.std()[["b", "a"]]).fit(read(both, variable=["a", "b"]))
    assert_allclose(som.scale_[[1, -1]], [both.a.std(), both.b.std()])


@pytest.mark.parametrize("kind", ["f4", "i2"])
def test_cells_that_a_file_never_wrote_are_missing(sst, kind, tmp_path):
    netcdf = pytest.importorskip("netCDF4")
    values = (sst * 100).round()
    with netcdf.Dataset(tmp_path / "sst.nc", "w") as file:
        for name, size in sst.sizes.items():
            file.createDimension(name, size)
        masked = np.ma.array(values.fillna(0), kind, mask=values.isnull())
        file.createVariable("sst", kind, sst.dims)[:] = masked
    assert_array_equal(read(tmp_path / "sst.nc").X, values.values.reshape(40, 24))


@pytest.mark.parametrize("layout", ["NETCDF3_CLASSIC", "NETCDF3_64BIT", "NETCDF4"])
def test_a_download_that_broke_off_is_refused(sst, layout, tmp_path):
    pytest.importorskip("netCDF4")
    sst.to_netcdf(path := tmp_path / "sst.nc", format=layout, unlimited_dims=["time"])
    assert_array_equal(read(path).X, sst.values.reshape(40, 24))
    path.write_bytes(path.read_bytes()[:-3000])
    with pytest.raises(ValueError, match=r"sst\.nc: it is (cut short|damaged)"):
        read(path)
