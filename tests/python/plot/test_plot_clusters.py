"""The heatmap of clusters, the tree, and the user's own names and units in every plot."""

import numpy as np
import pandas as pd
import pytest
import test_plot
from matplotlib.collections import EllipseCollection, PolyCollection, QuadMesh
from numpy.testing import assert_allclose
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import pdist, squareform
from test_plot import legend, pixels, words

import flashsom
from flashsom import SOM, SOMClustering, plot
from flashsom.plot.drawing.text import format_value
from flashsom.plot.tree_layout import spanning_tree, tree_places

_close_figures = test_plot._close_figures


@pytest.fixture(scope="module")
def customers(tmp_path_factory):
    rng, kind = np.random.default_rng(0), np.arange(300) % 3
    path = tmp_path_factory.mktemp("customers") / "customers.csv"
    table = {
        "age": rng.normal(30 + 20 * kind, 2).round(1),
        "spend": rng.lognormal(3 + 2 * kind, 0.2).round(2),
        "plan": np.where(kind == 2, "gold", "basic"),
    }
    pd.DataFrame(table).to_csv(path, index=False)
    rows = flashsom.read(path, categorical=["plan"], log=["spend"])
    found = SOMClustering(SOM((5, 5), scale="std"), 3, "ward").fit(rows)
    return found.relabel({0: "zeta", 1: r"$\nope$", 2: "_alpha"}), path


def of_kind(ax, kind):
    return [each for each in ax.collections if type(each) is kind]


def test_profiles_show_what_describe_tells(customers):
    clusters, path = customers
    ax, table = plot.profiles(clusters, path), clusters.describe(path)
    pixels(ax.figure)
    assert [each.get_text() for each in ax.get_yticklabels()] == list(table.index)
    titles = [each.get_text() for each in ax.get_xticklabels()]
    assert titles == ["age", "spend", "plan=gold"]
    cell = {text.get_position(): text.get_text() for text in ax.texts}
    for line, (_, row) in enumerate(table.iterrows()):
        assert float(cell[1, line]) == pytest.approx(row["spend"], rel=0.03)
        assert cell[2, line] == ("100%" if row["plan"] == "gold" else "0%")
    assert words(ax).count("33.3% (100)") == 3


def test_a_rare_population_sets_its_marker_s_scale_and_a_stray_row_does_not():
    X = np.random.default_rng(0).normal(0, 0.1, (2000, 2))
    X[:1000, 1] += 1
    X[:10, 0], X[10, 1] = 5, 1000
    som = SOM.from_weights([[[0, 0], [0, 1], [5, 1], [0, 1000.0]]])
    clusters = SOMClustering(som, 4, "ward", prefit=True).fit(X)
    shown = of_kind(plot.profiles(clusters, X), QuadMesh)[0].get_array()
    assert_allclose(shown, [[0.05, 0.15], [0.05, 0.85], [1, 0.85], [0.05, 1]], atol=0.06)
    plain = of_kind(plot.profiles(clusters, X, scaled=False), QuadMesh)[0].get_array()
    assert_allclose(plain, clusters.aggregate(X, stat="median"))


def test_a_dendrogram_moves_names_and_sizes_with_their_lines():
    X = np.repeat([0.0, 10, 1, 11], [5, 6, 7, 8])[:, None]
    clusters = SOMClustering(SOM.from_weights([[[0.0], [10], [1], [11]]]), 4, "ward", True).fit(X)
    ax = plot.profiles(clusters, X, scaled=False, dendrogram=True)
    order = [int(each.get_text()) for each in ax.get_yticklabels()]
    assert order in ([0, 2, 1, 3], [3, 1, 2, 0])
    assert_allclose(of_kind(ax, QuadMesh)[0].get_array().ravel(), np.take([0, 10, 1, 11], order))
    assert [int(word[-2]) for word in words(ax) if "% (" in word] == [5 + i for i in order]


@pytest.mark.parametrize(
    ("value", "spread", "word"),
    [(3700.0, 1500, "3700"), (101325.25, 2, "101,325.2"), (0.0312, 0.05, "0.0312"), (0, 0, "0")],
)
def test_a_cell_s_number_tells_the_clusters_apart(value, spread, word):
    assert format_value(value, spread) == word


@pytest.mark.parametrize("seed", range(6))
def test_the_tree_is_minimal_and_its_units_do_not_overlap(seed):
    rng = np.random.default_rng(seed)
    weights, scale = rng.normal(size=(*rng.integers(2, 9, 2), 4)), rng.uniform(0.5, 2, 4)
    metric, name = [("euclidean", "euclidean"), ("manhattan", "cityblock")][seed % 2]
    fitted = SOM.from_weights(weights, metric=metric, scale=scale).map_
    distances = squareform(pdist(fitted.flat_weights / scale, name))
    links, lengths = spanning_tree(fitted)
    expected = np.transpose(minimum_spanning_tree(distances).nonzero())
    assert set(map(frozenset, links.T.tolist())) == set(map(frozenset, expected.tolist()))
    assert_allclose(lengths, distances[tuple(links)])
    radii = rng.uniform(0.3, 1, len(distances))
    apart = squareform(pdist(tree_places(links, lengths, radii))) + 9 * np.eye(len(radii))
    assert (apart > 0.9 * (radii + radii[:, None])).all()


def test_the_twigs_of_a_large_tree_stay_at_their_branches():
    fitted = SOM.from_weights(np.random.default_rng(0).normal(size=(36, 36, 6))).map_
    links, lengths = spanning_tree(fitted)
    places = tree_places(links, lengths, np.ones(36**2))
    assert pdist(places).min() > 1.2
    assert np.median(np.linalg.norm(np.subtract(*places[links]), axis=1)) < 4


def test_a_star_s_rays_follow_its_key_and_an_empty_unit_has_none():
    X = np.repeat([[1.0, 0], [0, 1]], [40, 10], axis=0)
    ax = plot.tree(SOM.from_weights([[[1.0, 0], [0, 1], [9, 9]]]), X)
    discs, (stars, key) = of_kind(ax, EllipseCollection)[0], of_kind(ax, PolyCollection)
    first, second = (path.vertices for path in stars.get_paths())
    assert_allclose([first[0], second[0]], discs.get_offsets()[:2])
    # The first ray is the right half, and reaches the rim of the unit with the most rows.
    assert_allclose(np.ptp(first, axis=0), (1, 2), atol=0.01)
    assert (first - first[0])[:, 0].min() > -1e-9
    assert (second - second[0])[:, 0].max() < 1e-9
    assert np.ptp(second[:, 1]) < 1.5
    assert_allclose(stars.get_facecolor(), key.get_facecolor())


def test_the_tree_takes_one_feature_values_or_labels(customers):
    clusters, path = customers
    ax = plot.tree(clusters, path, features="spend")
    medians = clusters.som_.aggregate(path, stat="median")[..., 1].ravel()
    assert_allclose(of_kind(ax, EllipseCollection)[1].get_array().filled(np.nan), medians)
    assert "median log(1 + spend)" in words(ax.figure)
    ax = plot.tree(clusters.som_, path, values=np.arange(25))
    assert of_kind(ax, EllipseCollection)[0].get_array().tolist() == list(range(25))
    assert legend(plot.tree(clusters, path, "plan")) == ["basic", "gold"]
    with pytest.raises(ValueError, match="only one of y, features and values"):
        plot.tree(clusters, path, "plan", features="age")


def test_clusters_keep_their_names_and_their_order(customers):
    clusters, path = customers
    for ax in (plot.clusters(clusters), plot.tree(clusters, path)):
        pixels(ax.figure)
        assert legend(ax) == ["zeta", r"$\nope$", "_alpha"]
        assert {*legend(ax)} <= {text.get_text() for text in ax.texts}


def test_logarithms_and_categories_are_named(customers):
    clusters, path = customers
    bars = [ax.get_ylabel() for ax in plot.components(clusters).axes[3:]]
    assert bars == ["", "log(1 + x)", "share of rows"]
    assert "plan=gold" in words(plot.components(clusters, "plan").figure)
    assert "log(1 + spend)" in words(plot.components(clusters, "spend").figure)
    assert legend(plot.codes(clusters))[1].startswith("log(1 + spend)")
    assert plot.mesh(clusters, path, features=["age", "spend"]).get_ylabel() == "log(1 + spend)"
    assert legend(plot.pies(clusters, path, "plan")) == ["basic", "gold"]


def test_a_category_of_two_levels_is_drawn_once():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.normal(size=300), "sex": rng.choice(["f", "m"], 300)})
    table = table.assign(plan=rng.choice([*"abc"], 300)).astype(
        {"sex": "category", "plan": "category"}
    )
    model = SOMClustering(SOM((4, 4)), 3).fit(table)
    shown = ["age", "sex=m", "plan=a", "plan=b", "plan=c"]
    assert [ax.get_title() for ax in plot.components(model).axes if ax.get_title()] == shown
    ax = plot.profiles(model, table)
    assert [tick.get_text() for tick in ax.get_xticklabels()] == shown
    assert not ax.get_xlabel()
    assert "sex=f" not in [text.get_text() for text in plot.tree(model, table).texts]
    for name, column in (("sex", 2), ("sex=f", 1)):
        cells = plot.components(model, name).collections[0].get_array()
        assert np.allclose(cells.ravel(), model.som_.weights_[..., column].ravel())


def test_a_marker_that_is_zero_in_every_cluster_is_written_without_its_noise():
    rng = np.random.default_rng(0)
    rows = np.column_stack([np.repeat([0, 50], 500), np.tile([-1, 0.000155, 0.000155, 1], 250)])
    model = SOMClustering(SOM((1, 2)), 2).fit(rng.permutation(rows))
    words = [text.get_text() for text in plot.profiles(model, rows).texts]
    assert sorted(words[:4]) == ["0", "0", "0", "50"]


@pytest.mark.parametrize("cofactor", [None, 5])
def test_markers_that_the_map_does_not_use_can_be_drawn(cofactor, tmp_path):
    rng, kind = np.random.default_rng(0), np.arange(303) % 3
    cells = pd.DataFrame({"CD3": rng.normal(30 + 9 * kind), "pS6": rng.lognormal(3 - kind, 0.3)})
    cells = cells.assign(donor="a").round(3)
    cells.to_csv(path := tmp_path / "cells.csv", index=False)
    rows = flashsom.read(path, columns=["CD3"], cofactor=cofactor)
    model = SOMClustering(SOM((1, 3)), 3).fit(rows)
    scale = (lambda x: np.arcsinh(x / 5)) if cofactor else np.asarray
    for X in (path, rows, cells):
        medians = cells.groupby(model.labels_)[["pS6", "CD3"]].median()
        ax = plot.profiles(model, X, features=["pS6", "CD3"], scaled=False)
        assert np.allclose(of_kind(ax, QuadMesh)[0].get_array(), scale(medians), atol=1e-4)
        assert float(ax.texts[0].get_text()) == pytest.approx(medians.iloc[0, 0], abs=0.06)
        discs = [each.get_array() for each in plot.tree(model, X, features="pS6").collections]
        by_unit = scale(cells.groupby(model.som_.labels_)["pS6"].median())
        assert np.allclose(next(each for each in discs if each is not None), by_unit)
        for wrong in ("pS7", "donor"):
            with pytest.raises(ValueError, match=f"no feature '{wrong}'.*Nor has X"):
                plot.profiles(model, X, features=wrong)
