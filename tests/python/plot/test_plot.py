import io

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.quiver import Quiver
from matplotlib.text import Text
from scipy import sparse
from sklearn.exceptions import NotFittedError

from flashsom import SOM, Dataset, SOMClustering, load, plot
from flashsom.plot.drawing.colors import EMPTY, PALETTE

matplotlib.use("agg")

# As formulas, the first two do not parse. A legend would drop the third.
NAMES = [r"$\nope$", "$a^$ each", "_hidden", "<script>"]
PLOTS = {
    "heatmap": lambda som, X, y, **kw: plot.heatmap(som, som.aggregate(X)[..., 0], **kw),
    "umatrix": lambda som, X, y, **kw: plot.umatrix(som, **kw),
    "components": lambda som, X, y, **kw: plot.components(som, 0, **kw),
    "hits": lambda som, X, y, **kw: plot.hits(som, X, **kw),
    "labels": plot.labels,
    "pies": plot.pies,
    "codes": lambda som, X, y, **kw: plot.codes(som, **kw),
    "clusters": lambda som, X, y, **kw: plot.clusters(som, **kw),
    "mesh": plot.mesh,
    "images": lambda som, X, y, **kw: plot.images(som, **kw),
    "embedding": plot.embedding,
    "trajectory": lambda som, X, y, **kw: plot.trajectory(som, X, **kw),
    "profiles": lambda som, X, y, **kw: plot.profiles(som, X, **kw),
    "tree": lambda som, X, y, **kw: plot.tree(som, X, **kw),
    "transitions": lambda som, X, y, **kw: plot.transitions(som, X, **kw),
    "history": lambda som, X, y, **kw: plot.history(som, **kw),
}
OFF_THE_MAP = {"mesh", "history", "profiles", "tree", "transitions"}


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    kind = np.arange(90) % 3
    X = rng.normal(size=(90, 4)) + 6 * np.eye(4)[kind] + (0, 0, 0, 1000)
    return pd.DataFrame(X, columns=NAMES), pd.Series(np.array(NAMES)[kind], name="$y^$")


@pytest.fixture(scope="module")
def som(data):
    return SOM((5, 8), lattice="hexagonal", scale="std").fit(data[0])


def ruler(cols, **params):
    """A map of one line, whose unit i has the weight i."""
    return SOM.from_weights(np.arange(float(cols)).reshape(1, cols, 1), **params)


def pixels(figure):
    figure.canvas.draw()
    return np.asarray(figure.canvas.buffer_rgba()) / 255


def colors_at(ax, points):
    image = pixels(ax.figure)
    x, y = ax.transData.transform(np.reshape(points, (-1, 2))).astype(int).T
    return image[len(image) - 1 - y, x]


def words(artist):
    return [text.get_text() for text in artist.findobj(Text)]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_every_plot_is_tried():
    assert sorted([*PLOTS, "fields", "animate"]) == plot.__all__


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", PLOTS)
@pytest.mark.parametrize(
    "params",
    [
        {"shape": (1, 1)},
        {"shape": (1, 10), "metric": "cosine"},
        {"shape": (6, 1), "lattice": "hexagonal", "algorithm": "online", "epochs": 2},
        {"shape": (2, 2), "boundary": "torus"},
    ],
    ids=lambda params: "x".join(map(str, params["shape"])),
)
def test_each_plot_fits_its_figure_on_odd_maps_of_data_with_holes(name, params, data):
    X, y = data[0].copy(), data[1].copy()
    X.iloc[:, 1] = X.iloc[3] = X.iloc[5, 0] = y.iloc[7] = np.nan
    ax = PLOTS[name](SOM(**params).fit(X), X, y)
    assert isinstance(ax, Axes)
    assert pixels(ax.figure).min() < 1
    drawn, page = ax.figure.get_tightbbox(), ax.figure.bbox_inches.padded(0.02)
    assert page.contains(*drawn.min)
    assert page.contains(*drawn.max)


@pytest.mark.parametrize("name", PLOTS)
def test_each_plot_draws_in_the_axes_given_and_leaves_its_figure_alone(name, som, data):
    ax = Figure(figsize=(5, 4)).add_subplot()
    assert PLOTS[name](som, *data, ax=ax) is ax
    assert ax.has_data()
    assert not plt.get_fignums()
    assert tuple(ax.figure.get_size_inches()) == (5, 4)


@pytest.mark.parametrize("name", sorted(set(PLOTS) - {"clusters", *OFF_THE_MAP}))
def test_borders_and_tiles_go_on_any_picture_of_the_map(name, data):
    torus = SOM((4, 4), boundary="torus").fit(data[0])
    ax = PLOTS[name](torus, *data, borders=np.indices((4, 4))[1] // 2, tile=True)
    assert (ax.get_xlim(), ax.get_ylim()) == ((-0.5, 7.5), (7.5, -0.5))
    lines = [each for each in ax.collections if isinstance(each, LineCollection)]
    assert set(np.array(lines[0].get_segments())[..., 0].flat) == {-0.5, 1.5, 3.5, 5.5, 7.5}


@pytest.mark.parametrize("lattice", ["rectangular", "hexagonal"])
def test_a_heatmap_is_one_collection_with_each_value_at_its_unit_and_row_0_on_top(lattice):
    som = SOM.from_weights(np.zeros((5, 8, 1)), lattice=lattice)
    values = np.random.default_rng(0).random((5, 8))
    values[1, 2] = np.nan
    ax = plot.heatmap(som, values, vmin=0, vmax=1)
    expected = matplotlib.colormaps["viridis"].with_extremes(bad=EMPTY)(values.ravel())
    for nudge in ((0, 0), (0.4, 0.15), (-0.15, -0.4)):
        np.testing.assert_allclose(colors_at(ax, som.positions_ + nudge), expected, atol=0.01)
    assert ax.yaxis_inverted()
    assert len(ax.collections) == 1
    assert not ax.patches


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("log", [False, True])
def test_a_heatmap_without_values_is_grey(log):
    ax = plot.heatmap(ruler(3), np.full((1, 3), np.nan), log=log)
    np.testing.assert_allclose(colors_at(ax, [(1, 0)]), [to_rgba(EMPTY)], atol=0.01)


@pytest.mark.parametrize("full", [False, True])
def test_the_umatrix_plot_shows_the_umatrix(full, som):
    shown = plot.umatrix(som, full=full).collections[0].get_array()
    np.testing.assert_array_equal(shown, som.umatrix(full).ravel())


def test_components_are_named_and_in_the_units_of_the_data(som):
    figure = plot.components(som)
    panels = [ax for ax in figure.axes if ax.get_title()]
    assert [ax.get_title() for ax in panels] == NAMES
    for ax, weights in zip(panels, som.map_.flat_weights.T, strict=True):
        bar = ax.collections[0].colorbar
        assert (bar.vmin, bar.vmax) == (weights.min(), weights.max())


def test_components_of_a_wide_map_are_those_that_vary_most():
    weights = np.arange(2.0)[None, :, None] * np.arange(40)
    figure = plot.components(SOM.from_weights(weights), colorbar=False)
    assert [ax.get_title() for ax in figure.axes] == [f"feature {i}" for i in range(4, 40)]
    assert "The 36 of 40 features that vary most" in words(figure)


def test_hits_are_written_in_the_cells_that_have_any():
    ax = plot.hits(ruler(4), [[0], [0], [3], [np.nan]])
    assert {text.get_position(): text.get_text() for text in ax.texts} == {(0, 0): "2", (3, 0): "1"}


def test_hits_by_group_are_shares_on_one_scale():
    figure = plot.hits(ruler(2), [[0], [0], [0], [1], [1]], by=list("aaaab"))
    a, b = (ax.collections[0] for ax in figure.axes[:2])
    assert (a.get_array().tolist(), b.get_array().tolist()) == ([75, 25], [None, 100])
    assert a.get_clim() == b.get_clim() == (25, 100)


def test_a_label_keeps_its_colour_when_another_wins_no_unit():
    ax = plot.labels(ruler(3), [[0], [0], [0], [2]], [3, 7, 7, 42])
    expected = [to_rgba(color) for color in (PALETTE[1], EMPTY, PALETTE[2])]
    np.testing.assert_allclose(ax.collections[0].get_facecolor(), expected)
    assert legend(ax) == ["3", "7", "42"]
    assert [text.get_text() for text in ax.texts] == ["7", "42"]


def test_labels_come_from_a_loaded_map_or_an_annotation(tmp_path):
    ruler(2).save(tmp_path / "a.som", labels=np.array([["x", "y"]]))
    assert legend(plot.labels(load(tmp_path / "a.som"))) == ["x", "y"]
    rows = Dataset(np.array([[0.0], [1.0]]), annotations=pd.DataFrame({"kind": ["p", "q"]}))
    assert legend(plot.labels(ruler(2), rows, "kind")) == ["p", "q"]


@pytest.mark.parametrize("name", ["labels", "pies", "mesh", "embedding"])
def test_labels_come_from_a_column_that_is_not_a_feature(name, som, data):
    X, y = data
    assert legend(PLOTS[name](som, X.assign(kind=y), "kind")) == sorted(NAMES[:3])


def test_labels_over_a_picture_add_only_text_that_stands_out():
    ax = plot.heatmap(ruler(2), [[0, 1]], cmap="gray")
    plot.labels(ruler(2), [["dark", "light"]], ax=ax)
    assert len(ax.collections) == 1
    assert [text.get_color() == "white" for text in ax.texts] == [True, False]


def test_drawing_over_pictures_keeps_their_proportions():
    som = SOM.from_weights(np.zeros((2, 2, 3, 6)))
    assert plot.labels(som, [[1, 2], [3, 4]], ax=plot.images(som)).get_aspect() == 0.5


def test_more_labels_than_colours_are_named_on_the_map_or_joined():
    X, y = np.arange(30.0)[:, None], [f"class number {i:02}" for i in range(30)]
    assert sorted(text.get_text() for text in plot.labels(ruler(30), X, y).texts) == y
    assert legend(plot.pies(ruler(30), X, y))[-2:] == ["class number 18", "11 others"]


def test_the_wedges_of_a_pie_go_by_the_shares_of_labels():
    ax = plot.pies(ruler(2), [[1]] * 4, list("abbb"))
    quarters = [(1.2, -0.2), (1.2, 0.2), (0.8, 0.2), (0.8, -0.2), (0.2, 0.2)]
    expected = [to_rgba(color) for color in (PALETTE[0], *[PALETTE[1]] * 3, EMPTY)]
    np.testing.assert_allclose(colors_at(ax, quarters), expected, atol=0.01)


def test_lines_of_codes_rise_with_the_weights():
    som = SOM.from_weights([[[0.0, 1, 2], [4, 4, 0]]])
    lines = np.array(plot.codes(som, kind="lines").collections[-1].get_segments())
    np.testing.assert_allclose(lines[..., 1], 0.3 - 0.15 * som.weights_[0], atol=1e-12)


def test_clusters_are_the_same_from_a_count_a_clustering_or_an_array(som):
    model = SOMClustering(som, 3, prefit=True).fit(None)
    expected = [to_rgba(PALETTE[cluster]) for cluster in model.unit_labels_.flat]
    for arguments in ((som, 3), (model,), (som, model), (som, model.unit_labels_)):
        ax = plot.clusters(*arguments)
        (cells,) = (each for each in ax.collections if isinstance(each, PolyCollection))
        np.testing.assert_allclose(cells.get_facecolor(), expected)
        for text in ax.texts:
            unit = np.linalg.norm(som.positions_ - text.xy, axis=2).argmin()
            assert text.get_text() == str(model.unit_labels_.flat[unit])


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array, pd.DataFrame])
def test_a_mesh_joins_adjacent_weights_over_rows_in_their_own_colours(kind):
    X = np.random.default_rng(0).random((50, 2))
    som = SOM((3, 4)).fit(X)
    dots, net = plot.mesh(som, kind(X), X[:, 0] > 0.5).collections
    w = som.weights_
    sides = [np.dstack([w[:, :-1], w[:, 1:]]), np.dstack([w[:-1], w[1:]])]
    expected = {tuple(side) for each in sides for side in each.reshape(-1, 4)}
    assert {tuple(segment.flat) for segment in net.get_segments()} == expected
    np.testing.assert_array_equal(np.sort(dots.get_offsets(), axis=0), np.sort(X, axis=0))
    colors = [to_rgba(PALETTE[int(x > 0.5)]) for x, _ in dots.get_offsets()]
    np.testing.assert_allclose(dots.get_facecolor(), colors)


def test_a_mesh_keeps_the_distances_of_a_flat_map_in_many_features():
    basis = np.linalg.qr(np.random.default_rng(0).normal(size=(5, 2)))[0]
    som = SOM.from_weights(1e6 + np.indices((3, 4)).transpose(1, 2, 0) @ basis.T)
    segments = np.array(plot.mesh(som).collections[0].get_segments())
    np.testing.assert_allclose(np.linalg.norm(np.diff(segments, axis=1), axis=2), 1)


def test_a_mesh_of_one_feature_puts_rows_beside_their_winners():
    dots = plot.mesh(ruler(3), [[0.1], [1.8]]).collections[0]
    assert sorted(dots.get_offsets().tolist()) == [[0.1, 0], [1.8, 2]]


@pytest.mark.parametrize("lattice", ["rectangular", "hexagonal"])
@pytest.mark.parametrize("shape", [(2, 3), (2, 3, 3)])
def test_each_picture_is_upright_at_its_unit(lattice, shape):
    weights = np.random.default_rng(0).random((3, 4, *shape))
    som = SOM.from_weights(weights, lattice=lattice)
    ax = plot.images(som, vmin=0, vmax=1)
    shown = colors_at(ax, np.add(som.positions_, (0.3, -0.2)))[:, :3]
    top_right = weights[:, :, 0, 2].reshape(12, -1)
    np.testing.assert_allclose(shown, np.broadcast_to(top_right, (12, 3)), atol=0.02)


def test_an_embedding_colours_each_row_by_its_measurement(som, data):
    X = data[0]
    ax = plot.embedding(som, X, NAMES[3])
    dots = ax.collections[-1]
    rows = X[NAMES[3]].argsort().to_numpy()[dots.get_array().argsort().argsort()]
    np.testing.assert_allclose(dots.get_offsets(), som.embed(X)[rows])
    assert dots.colorbar.ax.get_ylabel() == NAMES[3]


def test_a_trajectory_skips_rests_and_gaps_and_crosses_a_seam_the_short_way():
    ax = plot.trajectory(ruler(6, boundary="cylinder"), [[1], [1], [np.nan], [0], [5]])
    (arrows,) = ax.findobj(Quiver)
    assert list(zip(arrows.X, arrows.U, arrows.get_array(), strict=True)) == [
        (1, -1, 3),
        (0, -1, 4),
        (6, -1, 4),
    ]


def test_a_trajectory_that_never_moves_still_has_its_ends():
    ax = plot.trajectory(ruler(3), [[1], [1]])
    pixels(ax.figure)
    assert [line.get_xydata().tolist() for line in ax.lines] == [[[1, 0]], [[1, 0]]]


def test_history_shows_the_record_of_training(som):
    errors, settings = plot.history(som).figure.axes
    np.testing.assert_array_equal(errors.lines[0].get_ydata(), som.history_["quantization_error"])
    np.testing.assert_array_equal(
        [line.get_ydata() for line in settings.lines], [som.history_["sigma"]]
    )


@pytest.mark.parametrize("name", ["labels", "pies", "codes", "embedding", "mesh"])
def test_names_are_drawn_as_they_are(name, som, data):
    ax = PLOTS[name](som, *data)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg := io.StringIO(), format="svg")
    assert all(f">{word}<" in svg.getvalue() for word in NAMES[:3])


@pytest.mark.parametrize(
    ("draw", "error", "cause"),
    [
        (lambda som, X: plot.umatrix(SOM()), NotFittedError, "not fitted"),
        (lambda som, X: plot.umatrix(X), TypeError, "fitted map"),
        (lambda som, X: plot.umatrix(som, tile=True), ValueError, "torus"),
        (lambda som, X: plot.umatrix(som, borders=np.zeros(3)), ValueError, "each unit"),
        (lambda som, X: plot.heatmap(som, np.zeros((8, 5))), ValueError, r"\(5, 8\)"),
        (lambda som, X: plot.heatmap(som, np.full((5, 8), "a")), TypeError, "plot.labels"),
        (lambda som, X: plot.components(som, ["petal"]), ValueError, "no feature 'petal'"),
        (lambda som, X: plot.components(som, ax=Figure().gca()), ValueError, "4 panels"),
        (lambda som, X: plot.labels(som), ValueError, "no labels"),
        (lambda som, X: plot.labels(som, X), ValueError, "Without y"),
        (lambda som, X: plot.pies(som, X, [1, 2]), ValueError, "each of 90 rows"),
        (lambda som, X: plot.pies(som, X, "kind"), ValueError, "no column 'kind'"),
        (lambda som, X: plot.codes(som, kind="stars"), ValueError, "'wedges' or 'lines'"),
        (lambda som, X: plot.images(som, shape=(3, 3)), ValueError, "4 features"),
        (lambda som, X: plot.history(ruler(2)), ValueError, "no history"),
        (lambda som, X: plot.trajectory(som, X * np.nan), ValueError, "No row"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_figure(draw, error, cause, som, data):
    with pytest.raises(error, match=cause):
        draw(som, data[0])
    assert not plt.get_fignums()


@pytest.mark.parametrize("kind", ["clusters", "hits", "labels", "pies", "embedding", "trajectory"])
def test_clusters_come_from_the_rows_that_a_plot_is_given(kind, monkeypatch):
    rows = np.random.default_rng(0).normal(size=(300, 3))
    som, fit, given = SOM((5, 5)).fit(rows), SOMClustering.fit, []
    monkeypatch.setattr(SOMClustering, "fit", lambda self, X: given.append(X) or fit(self, X))
    for X in (rows, rows[:3]):
        y = [X[:, 0] > 0] if kind in ("labels", "pies") else []
        if kind == "clusters":
            plot.clusters(som, 4, X)
        else:
            getattr(plot, kind)(som, X, *y, borders=4)
    # Three rows cannot stand for the map.
    assert given[0] is rows
    assert given[1:] == [None]
