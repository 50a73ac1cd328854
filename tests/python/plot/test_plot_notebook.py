"""What a student meets: `help()`, a map in a notebook, and training as a film."""

import base64
import inspect
import io
import re

import numpy as np
import pandas as pd
import pytest
import sklearn
import test_plot
from matplotlib import pyplot as plt
from numpy.testing import assert_allclose
from PIL import Image
from scipy import sparse
from sklearn.base import clone
from sklearn.cluster import DBSCAN

from flashsom import SOM, SOMClassifier, SOMClustering, SOMRegressor, load, plot, read
from flashsom.plot.stills import stills
from flashsom.sources import sizes

_close_figures = test_plot._close_figures

X = np.random.default_rng(0).random((200, 2))


@pytest.mark.parametrize("name", plot.__all__)
def test_help_has_a_short_signature_and_explains_each_parameter(name):
    draw = getattr(plot, name)
    assert len(str(inspect.signature(draw))) < 150
    listed, returns = draw.__doc__.split("\nParameters\n----------\n")[1].split("\nReturns\n")
    heads = [line.split(" : ")[0] for line in listed.splitlines() if line[:1].strip()]
    assert ", ".join(heads).replace("*", "") == ", ".join(inspect.signature(draw).parameters)
    assert returns.strip("-\n")


def html(model):
    page = model._repr_mimebundle_()["text/html"]
    assert ("<img" in page) == ("<img" in model._repr_html_())
    return page


def test_a_fitted_map_is_a_picture_with_its_shape_and_errors():
    clusters = SOMClustering(SOM((4, 6)), 3).fit(X)
    for model in (clusters, clusters.som_, SOMClassifier(SOM((4, 6))).fit(X, X[:, 0] > 0.5)):
        page = html(model)
        assert "4 × 6 units" in page
        assert "topographic error" in page
        picture = plt.imread(io.BytesIO(base64.b64decode(re.search('base64,(.*?)"', page)[1])))
        assert picture.shape[1] / picture.shape[0] == pytest.approx(1.5, rel=0.02)
        assert picture[..., :3].std() > 0.1
    assert f"topographic error {clusters.som_.topographic_error(X):.3f}" in html(clusters)
    assert "quantization error" in html(SOM((1, 1)).fit(X))
    assert not plt.get_fignums()


def test_scikit_learn_s_display_serves_unfitted_maps_and_no_failure_is_hidden(monkeypatch):
    assert "sk-container" in html(SOM())
    assert "sk-container" in html(SOMClustering())
    som = SOM((2, 2)).fit(X)
    with sklearn.config_context(display="text"):
        assert list(som._repr_mimebundle_()) == ["text/plain"]
        assert not hasattr(som, "_repr_html_")
    monkeypatch.setattr(SOM, "umatrix", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        html(som)


def test_every_kind_of_fitted_map_has_a_picture(tmp_path):
    SOMRegressor(SOM((3, 3))).fit(X, X[:, 0]).save(tmp_path / "map.som")
    for model in (
        load(tmp_path / "map.som"),
        SOM((1, 1)).fit(X),
        SOM((1, 900), epochs=0).fit(X),
        SOM((4, 4), lattice="hexagonal", boundary="torus", algorithm="online").partial_fit(X),
        SOM.from_weights(np.zeros((2, 2, 1))),
        SOMClustering(SOM((3, 3)), method=DBSCAN(1e-9)).fit(X),
        SOMClustering(SOM((3, 3)), 2).fit(X).relabel({0: "$x^$ <b>"}),
    ):
        assert "<img" in html(model)


def test_a_huge_map_has_no_picture_and_parameters_stay_text():
    page = html(SOM.from_weights(np.zeros((300, 300, 1))).set_params(device="<script>"))
    assert "300 × 300" in page
    assert "<img" not in page
    assert "<script" not in page


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"sigma": np.linspace(2, 0.5, 50)},
        {"algorithm": "online", "epochs": 2.5},
        {"algorithm": "online", "epochs": 1, "shuffle": False, "metric": "cosine"},
        {"algorithm": "online", "sigma": [2, 1, 0.5]},
    ],
)
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_the_frames_run_from_the_start_of_fit_to_its_end(params, kind, monkeypatch):
    som, rows = SOM((4, 4), init="uniform", random_state=3, **params), kind(X)
    start, end = (clone(som).set_params(**own).fit(rows) for own in ({"epochs": 0}, {}))
    if "epochs" in params:
        monkeypatch.setattr(sizes, "CHUNK_BYTES", 800)
    run = stills(som, rows, 12)[1]
    assert len(run) == 12
    assert not hasattr(som, "map_")
    assert_allclose(run[0].weights, start.map_.flat_weights)
    assert_allclose(run[-1].weights, end.map_.flat_weights, atol=1e-4)
    assert run[1].caption == ("epoch 1, step 1" if "algorithm" in params else "epoch 1")


def test_two_starts_run_side_by_side(tmp_path):
    maps = [SOM((3, 3), init=init, epochs=3, random_state=0) for init in ("corners", "uniform")]
    table = pd.DataFrame(X, columns=["a", "b"]).assign(side=np.where(X[:, 0] > 0.5, "e", "w"))
    film = plot.animate(maps, table, "side")
    axes = plt.gcf().axes
    assert [ax.get_title() for ax in axes] == ["init='corners'\nstart", "init='uniform'\nstart"]
    film.save(tmp_path / "a.gif", writer="pillow", dpi=40)
    assert Image.open(tmp_path / "a.gif").n_frames == 4
    for som, ax in zip(maps, axes, strict=True):
        assert_allclose(np.column_stack(ax.lines[0].get_data()), som.fit(X).map_.flat_weights)
    with pytest.raises(ValueError, match="frames must be"):
        plot.animate(maps, X, frames=1)


@pytest.mark.parametrize("y", [None, "kind"])
def test_the_film_of_a_fitted_map_reads_the_file_as_the_map_did(y, tmp_path):
    table = pd.DataFrame({"size": 1e5 * X[:, 0], "a": 900 * X[:, 0], "b": 900 * X[:, 1]})
    table.assign(kind=["u", "v"] * 100).to_csv(path := tmp_path / "cells.csv", index=False)
    som = SOM((3, 3)).fit(read(path, columns=["a", "b"], cofactor=5))
    _, ax = plt.subplots()
    plot.animate(som, path, y, frames=2, ax=ax).to_jshtml()
    assert ax.get_xlabel() == "arcsinh(a / 5)"
    assert_allclose(ax.lines[-1].get_xydata(), som.weights_.reshape(-1, 2), rtol=1e-5)
