"""What a picture's heights, colours and words say is what the numbers say."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import test_plot
from matplotlib.colors import to_rgba
from sklearn.datasets import load_wine
from test_plot import colors_at, legend, pixels, ruler, words

from flashsom import SOM, Dataset, plot
from flashsom.plot.drawing.colors import UNLABELLED
from flashsom.plot.drawing.text import format_numbers

_close_figures = test_plot._close_figures


def falling(steps):
    """A standardised map of series that all fall, some faster than others."""
    rng = np.random.default_rng(0)
    X = rng.normal(100, 5, (200, 1)) - rng.uniform(20, 80, (200, 1)) * np.linspace(0, 1, steps)
    return SOM((3, 4), scale="std").fit(pd.DataFrame(X).add_prefix("hour "))


def radii(ax, som):
    """(units, features): how far each wedge reaches."""
    corners = np.array([path.vertices[:2] for path in ax.collections[-1].get_paths()])
    return np.linalg.norm(corners[:, 1] - corners[:, 0], axis=1).reshape(som.map_.grid.units, -1)


def test_falling_series_fall_and_the_axes_of_a_cell_give_their_values():
    som = falling(24)
    ax = plot.codes(som)
    lines = np.array(ax.collections[-1].get_segments()) - som.positions_.reshape(-1, 1, 2)
    low, high, first, last = ax.texts
    corner = som.positions_[-1, 0]
    heights = [tick.xy[1] - corner[1] for tick in (high, low)]
    read_off = np.interp(lines[..., 1], heights, [float(t.get_text()) for t in (high, low)])
    np.testing.assert_allclose(read_off, som.map_.flat_weights, atol=0.06)
    assert (first.get_text(), last.get_text()) == ("hour 0", "hour 23")


def test_the_wedges_of_a_short_falling_series_shrink():
    som = falling(8)
    assert (np.diff(radii(plot.codes(som), som)) < 0).all()


@pytest.mark.parametrize("steps", [6, 12])
def test_a_series_that_decays_fast_is_drawn_on_one_scale(steps):
    rates = np.random.default_rng(0).uniform(0.7, 1.2, (400, 1))
    som = SOM((3, 4)).fit(100 * np.exp(-np.arange(steps) * rates))
    ax = plot.codes(som)
    if steps == 6:
        assert (np.diff(radii(ax, som)) < 0).all()
    else:
        assert (np.diff(np.array(ax.collections[-1].get_segments())[..., 1]) > 0).all()


def test_features_of_unlike_sizes_are_wedges_with_their_ranges_in_the_legend():
    som = SOM((3, 4), scale="std").fit(load_wine(as_frame=True).data)
    ax = plot.codes(som)
    np.testing.assert_allclose(radii(ax, som).max(axis=0), 0.46)
    proline = som.weights_[..., -1]
    assert legend(ax)[-1] == f"proline\n{proline.min():.0f} to {proline.max():.0f}"


@pytest.mark.parametrize(
    ("values", "options", "limits"),
    [
        ([-1, 2.3], {"cmap": "RdBu_r"}, (-2.3, 2.3)),
        ([-3, 1], {"cmap": "coolwarm"}, (-3, 3)),
        ([-3, 1], {"cmap": "Spectral", "vmax": 2}, (-2, 2)),
        ([-3, 1], {"cmap": "BrBG", "vmin": -2}, (-2, 2)),
        ([-3, 1], {"cmap": "RdBu", "vmin": -1, "vmax": 2}, (-1, 2)),
        ([270, 300], {"cmap": "RdBu_r"}, (270, 300)),
        *(([-3, 1], {"cmap": name}, (-3, 1)) for name in ("gray", "viridis", "jet", "turbo")),
    ],
)
def test_a_diverging_scale_has_its_middle_at_zero(values, options, limits):
    som = SOM.from_weights(np.reshape(values, (1, 2, 1)).astype(float))
    for ax in (
        plot.images(som, colorbar=True, **options),
        plot.heatmap(som, [values], **options),
        plot.components(som, 0, **options),
    ):
        assert ax.figure.axes[-1].get_ylim() == pytest.approx(limits)


@pytest.mark.parametrize("white", [1, 255, 65_535])
def test_rgb_weights_keep_their_colours(white):
    colors = np.array([[0.8, 0.6, 0.5], [0.7, 0.6, 0.55]])
    som = SOM.from_weights(white * colors.reshape(1, 2, 1, 1, 3))
    shown = colors_at(plot.images(som), som.positions_)
    np.testing.assert_allclose(shown[:, :3], colors, atol=0.005)


@pytest.mark.parametrize(
    ("pixel", "metric", "color"),
    [([-2, 0, 1], "euclidean", [0, 0.5, 0.75]), ([0.2, 0.1, 0.05], "cosine", [1, 0.5, 0.25])],
)
def test_rgb_differences_lie_around_grey_and_directions_keep_their_hue(pixel, metric, color):
    som = SOM.from_weights(np.tile(np.array(pixel, float), (1, 1, 4, 4, 1)), metric=metric)
    np.testing.assert_allclose(colors_at(plot.images(som), (0, 0))[0, :3], color, atol=0.005)


@pytest.mark.parametrize(
    ("draw", "named"),
    [
        (plot.components, "x"),
        (lambda som: plot.components(som, "CD3"), "CD3"),
        (lambda som: plot.mesh(som, features=["CD3", "CD4"]), "CD4"),
        (plot.codes, "x"),
        (lambda som: plot.codes(som, kind="lines"), "x"),
        (lambda som: plot.images(som, colorbar=True), "x"),
    ],
)
def test_a_transform_is_named_wherever_its_values_are_shown(draw, named):
    data = Dataset(np.eye(4), ["CD3", "CD4", "CD8", "CD19"], options={"cofactor": 5.0})
    assert f"arcsinh({named} / 5)" in "".join(words(draw(SOM((2, 2)).fit(data)).figure))


def test_labels_shade_a_measurement_by_its_mean_or_by_the_nearest_row():
    X, y = np.repeat([[0], [0.2], [2]], 10, axis=0), pd.Series(np.arange(30) + 0.5, name="mass")
    ax = plot.labels(ruler(3), X, y)
    assert ax.collections[0].get_array().tolist() == [10, None, 25]
    assert ax.collections[0].colorbar.ax.get_xlabel() == "mean mass"
    assert not ax.texts
    for options, expected in (
        ({"fill": True}, [10, 10.5, 25]),
        ({"rule": "nearest"}, [0.5, None, 20.5]),
    ):
        assert (
            plot.labels(ruler(3), X, y, **options).collections[0].get_array().tolist() == expected
        )
    over = plot.labels(ruler(3), X, y, ax=plot.umatrix(ruler(3)))
    assert [text.get_text() for text in over.texts] == ["10.0", "25.0"]


def test_the_numbers_of_many_classes_are_not_averaged():
    X, y = np.repeat(np.arange(10.0), 4)[:, None], np.arange(30).reshape(10, 3)[:, [0, 1, 2, 2]]
    ax = plot.labels(ruler(10), X, y.ravel())
    assert [text.get_text() for text in ax.texts] == [str(label) for label in y[:, 2]]


def test_names_on_the_map_neither_cover_each_other_nor_leave_it():
    ax = plot.labels(ruler(30), [f"class number {i}" for i in range(30)])
    pixels(ax.figure)
    boxes = [text.get_window_extent() for text in ax.texts if text.get_visible()]
    assert len(boxes) >= 4
    assert not any(a.fully_overlaps(b) for a, b in combinations(boxes, 2))
    assert all(ax.bbox.x0 - 0.01 <= box.x0 < box.x1 <= ax.bbox.x1 + 0.01 for box in boxes)


def test_pies_cut_a_measurement_into_fifths():
    ax = plot.pies(ruler(1), np.zeros((101, 1)), 10 * np.arange(101))
    assert legend(ax) == [f"{low} to {low + 200}" for low in range(0, 1000, 200)]


def test_unlabelled_rows_have_their_share_of_a_pie_and_a_line_in_legends():
    X, y = [[0], [0], [1], [1]], ["a", None, None, None]
    ax = plot.pies(ruler(2), X, y)
    shown = colors_at(ax, [(-0.2, 0), (1.2, 0)])
    np.testing.assert_allclose(shown, [to_rgba(UNLABELLED)] * 2, atol=0.01)
    assert legend(ax) == legend(plot.embedding(ruler(2), X, y)) == ["a", "no label"]


def test_the_labels_of_a_file_keep_their_spelling(tmp_path):
    (path := tmp_path / "t.csv").write_text("x,kind\n0.5,1.10\n1.5,1.1\n2.5,NA\n")
    som = SOM((1, 3)).fit(Dataset(np.array([[0.5], [1.5], [2.5]]), ["x"]))
    assert legend(plot.labels(som, path, "kind")) == ["1.1", "1.10", "NA"]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([-0.0001, 1.23456], ["0.00", "1.23"]),
        ([1e6 + 0.25, 1e6 + 2], ["1000000.25", "1000002.00"]),
        ([1e-9, 3.456e-9], ["1.00e-09", "3.46e-09"]),
        ([0, 0], ["0.00", "0.00"]),
    ],
)
def test_numbers_are_rounded_to_what_tells_them_apart(values, expected):
    assert format_numbers(values) == expected
