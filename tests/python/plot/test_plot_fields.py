"""Patterns on their coordinates, transitions, and Sammon's mapping."""

import numpy as np
import pandas as pd
import pytest
import test_plot
from matplotlib import pyplot as plt
from matplotlib.patches import FancyArrowPatch
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from test_plot import colors_at, pixels, ruler, words

from flashsom import SOM, plot

xr = pytest.importorskip("xarray")
_close_figures = test_plot._close_figures

LAT, LON = np.arange(-20.0, 41, 10), np.arange(150.0, 231, 10)


def pacific():
    """A warm or a cold patch at 30°N 140°W, and land at 10°S 160°E."""
    values = np.zeros((8, len(LAT), len(LON)))
    values[:, 4:, 6:] = np.repeat([1, -1], [6, 2])[:, None, None]
    values[:, 1, 1] = np.nan
    coords = {"time": pd.date_range("2000", periods=8), "lat": LAT, "lon": LON}
    return xr.DataArray(values, coords, name="sst", attrs={"units": "$K^$"})


def two_units(field):
    return SOM((1, 2), sigma=0.01).fit(field)


def scale(figure):
    return figure.axes[0].collections[0].norm, figure.axes[0].collections[0].cmap.name


@pytest.mark.parametrize(
    "arrange",
    [
        lambda f: f,
        lambda f: f.sortby("lat", ascending=False),
        lambda f: f.transpose("lon", "lat", "time"),
        lambda f: f.assign_coords(lon=(f.lon + 180) % 360 - 180),
        lambda f: f.assign_coords(lon=(f.lon + 180) % 360 - 180).sortby("lon"),
        lambda f: f.isel(lat=[3, 0, 6, 1, 5, 2, 4]).expand_dims(level=[500], axis=1),
    ],
)
def test_a_field_is_the_right_way_up_and_whole_however_it_is_stored(arrange):
    field = arrange(pacific())
    som = two_units(field)
    figure = plot.fields(som)
    warm = int(som.predict(field)[0])
    ax = figure.axes[warm]
    assert (ax.get_xlim(), ax.get_ylim()) == ((145, 235), (-25, 45))
    patch, sea, land = colors_at(ax, [(220, 30), (220, -10), (160, -10)])[:, :3]
    assert patch[0] > 2 * patch[2]
    assert sea.min() > 0.9
    assert_allclose(land, 0.7, atol=0.02)
    assert (ax.get_title("left"), ax.get_title("right")) == (str(warm), "75.0%")
    assert {"180°", "20°N", "sst ($K^$)"} <= {*words(figure)}


def test_a_region_across_greenwich_is_whole_and_a_globe_keeps_its_start():
    for given, limits in (((LON - 190) % 360, (315, 405)), (np.arange(9) * 40 - 160, (-180, 180))):
        figure = plot.fields(two_units(pacific().assign_coords(lon=given).sortby("lon")))
        assert figure.axes[0].get_xlim() == limits


def test_the_scale_ignores_one_extreme_cell_and_diverges_only_for_anomalies():
    field = pacific()
    field[:, 0, 0] = 50
    norm, name = scale(plot.fields(two_units(field)))
    assert (norm.vmin, norm.vmax, name) == (pytest.approx(-1), pytest.approx(1), "RdBu_r")
    norm, name = scale(plot.fields(two_units(14 + 15 * pacific())))
    assert (norm.vmin, norm.vmax, name) == (pytest.approx(-1), pytest.approx(29), "viridis")


def test_a_composite_has_its_own_grid_and_the_frequencies_of_its_rows():
    field = pacific()
    som, later = two_units(field), field[4:]
    rain = (3 * later[:, 3:, 5:]).rename("rain")
    ax = plot.fields(som, later, values=rain).axes[som.predict(field)[0]]
    assert_allclose(ax.collections[0].get_array(), rain[0])
    assert (ax.get_xlim(), ax.get_title("right")) == ((195, 235), "50.0%")
    with pytest.raises(ValueError, match="values needs X"):
        plot.fields(som, values=rain)


def test_a_third_dimension_needs_a_slice():
    field = xr.concat([pacific(), 2 * pacific()], pd.Index([850, 500], name="level"))
    som = two_units(field)
    with pytest.raises(ValueError, match=r"select=\{'level': 850\}"):
        plot.fields(som)
    assert scale(plot.fields(som, select={"level": 500}))[0].vmax == pytest.approx(2)
    for wrong in (500.5, "high"):
        with pytest.raises(ValueError, match="'level' has no value"):
            plot.fields(som, select={"level": wrong})
    for several in ([850, 500], slice(850, 500)):
        with pytest.raises(ValueError, match="one value of 'level'"):
            plot.fields(som, select={"level": several})
    with pytest.raises(ValueError, match="select names 'lev'"):
        plot.fields(som, select={"lev": 500})


def test_depth_runs_down_a_profile_and_wavelengths_along_a_spectrum():
    values, places = np.random.default_rng(0).random((20, 3)), [0, 400, 50]
    som = two_units(xr.DataArray(values, {"cast": range(20), "depth": places}))
    ax = plot.fields(som).axes[1]
    assert ax.get_ylim() == (400, 0)
    assert_allclose(ax.lines[-1].get_data(), [som.weights_[0, 1, [0, 2, 1]], [0, 50, 400]])
    som = two_units(pd.DataFrame(values, columns=list(map(str, places))))
    line = plot.fields(som).axes[1].lines[-1]
    assert_allclose(line.get_data(), [[0, 50, 400], som.weights_[0, 1, [0, 2, 1]]])


def test_stations_are_dots_at_their_places_and_a_curved_grid_has_north_up():
    field = pacific().stack(station=("lon", "lat"))
    som = two_units(field)
    dots = plot.fields(som).axes[0].collections[0]
    sea = ~np.isnan(som.weights_[0, 0])
    assert_allclose(dots.get_offsets()[sea], np.column_stack([field.lon, field.lat])[sea])
    lat = (("j", "i"), np.tile(LAT[::-1, None], 9))
    curved = xr.DataArray(pacific().values, {"nav_lat": (*lat, {"units": "degrees_N"})}, [*"tji"])
    assert plot.fields(two_units(curved)).axes[0].yaxis_inverted()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1,), (5,), (1, 1), (1, 4), (3, 4)])
def test_plain_arrays_and_tables_fit_the_page_or_the_axes_given(shape):
    X = np.random.default_rng(0).normal(size=(30, *shape))
    X = pd.DataFrame(X, columns=[*test_plot.NAMES, "a long name" * 4]) if shape == (5,) else X
    som = SOM((2, 2), lattice="hexagonal").fit(X)
    figure = plot.fields(som, X)
    assert pixels(figure).min() < 1
    drawn, page = figure.get_tightbbox(), figure.bbox_inches.padded(0.02)
    assert page.contains(*drawn.min)
    assert page.contains(*drawn.max)
    own, axes = plt.subplots(2, 2)
    assert plot.fields(som, ax=axes) is own
    assert all(ax.has_data() for ax in axes.flat)


def test_transitions_are_shares_of_each_unit_s_rows():
    X = np.array([0, 0, 0, 1, 0, 2, 2.0])[:, None]
    ax = plot.transitions(ruler(4), X)
    expected = [[50, 25, 25, 0], [100, 0, 0, 0], [0, 0, 100, 0], [np.nan] * 4]
    assert_allclose(ax.collections[0].get_array().filled(np.nan), expected)
    assert ax.yaxis_inverted()
    ax = plot.transitions(ruler(4), X, kind="arrows")
    assert_allclose(ax.collections[0].get_array().filled(np.nan), [50, 0, 100, np.nan])
    widths = {
        tuple(end[0] for end in arrow._posA_posB): arrow.get_linewidth()
        for arrow in ax.findobj(FancyArrowPatch)
    }
    assert widths == {(0, 1): 1, (0, 2): 1, (1, 0): 4}
    with pytest.raises(ValueError, match="followed by another at lag=9"):
        plot.transitions(ruler(4), X, lag=9)


def sammon_stress(ax, weights):
    wanted, drawn = pdist(weights), pdist(np.column_stack(ax.lines[0].get_data()))
    return ((drawn - wanted) ** 2 / wanted).sum() / wanted.sum()


@pytest.mark.parametrize("side", [4, 26])
def test_sammon_keeps_distances_better_than_the_principal_plane(side):
    x, y = np.meshgrid(*2 * [np.linspace(-1, 1, side)])
    bowl = np.dstack([x, y, 0.8 * x**2, 0.8 * y**2])
    som, weights = SOM.from_weights(bowl * (1, 1, 1, 9), scale=[1, 1, 1, 9]), bowl.reshape(-1, 4)
    ax = plot.mesh(som, som.map_.flat_weights, projection="sammon")
    assert sammon_stress(ax, weights) < 0.7 * sammon_stress(plot.mesh(som), weights)
    nodes = np.column_stack(ax.lines[0].get_data())
    assert nodes[0, 0] < nodes[-1, 0]
    assert nodes[0, 1] > nodes[-1, 1]
    rows = np.asarray(ax.collections[0].get_offsets())
    assert_allclose(np.sort(rows, axis=0), np.sort(nodes, axis=0), atol=1e-9)
    assert [text.get_text() for text in ax.texts] == [str(i) for i in range(16 * (side == 4))]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 2, 3), (1, 4, 1)])
def test_sammon_takes_units_that_coincide(shape):
    for weights in (np.ones(shape), np.arange(np.prod(shape)).reshape(shape) // 7.0):
        ax = plot.mesh(SOM.from_weights(weights), projection="sammon")
        assert np.isfinite(ax.lines[0].get_data()).all()


def test_a_long_name_stays_on_the_page_beside_one_line_of_flat_panels():
    field = pacific()[:, :3].assign_attrs(long_name="Sea surface temperature anomaly", units="K")
    figure = plot.fields(SOM((1, 4)).fit(field))
    pixels(figure)
    label = figure.axes[-1].yaxis.label
    assert label.get_text().split() == ["Sea", "surface", "temperature", "anomaly", "(K)"]
    assert all(figure.bbox.contains(*corner) for corner in label.get_window_extent().corners())
