import numpy as np
import pytest
from numpy.testing import assert_array_equal

import flashsom
from flashsom import SOM, Dataset

WEIGHTS = np.random.default_rng(0).normal(size=(2, 3, 4)) * [1, 1e-20, 1e20, np.nan]


@pytest.mark.parametrize("name", ["Hepta", "Atom"])
def test_esom_weights_give_the_best_matches_that_esom_tools_found(shared_data, name):
    som = flashsom.load(shared_data / f"esom/{name}.wts")
    matches = flashsom.read(shared_data / f"esom/{name}.bm").annotations
    units = som.predict(flashsom.read(shared_data / f"esom/{name}.lrn").X)
    assert som.boundary == "torus"
    assert_array_equal(units, matches["row"] * som.shape[1] + matches["col"])


def test_sompaks_own_codebook_loads(shared_data):
    som = flashsom.load(shared_data / "sompak/animali.cod")
    assert (som.weights_.shape, som.lattice, som.neighborhood) == (
        (10, 12, 16),
        "hexagonal",
        "bubble",
    )
    assert som.weights_[0, 1, 0] == 0.910828


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("m.cod", {"lattice": "hexagonal", "neighborhood": "bubble"}),
        ("m.cod", {}),
        ("m.wts", {"boundary": "torus", "neighborhood": "triangle"}),
        ("m.WTS", {}),
    ],
)
def test_a_written_map_loads_back_the_same(tmp_path, name, params, dtype):
    som = SOM.from_weights(WEIGHTS.astype(dtype), **params)
    som.save(tmp_path / name)
    back = flashsom.load(tmp_path / name)
    assert_array_equal(back.weights_, som.weights_)
    assert back.get_params() == som.get_params()


@pytest.mark.parametrize("name", ["m.cod", "m.wts"])
def test_feature_names_may_hold_spaces(tmp_path, name):
    SOM((2, 2)).fit(Dataset(np.eye(2), ["leg length", "é"])).save(tmp_path / name)
    assert list(flashsom.load(tmp_path / name).feature_names_in_) == ["leg length", "é"]


def test_cod_runs_along_x_first_with_labels_after_the_numbers(tmp_path):
    labels = np.array([["T cell", None, "7"]], object)
    SOM.from_weights([[[1.0], [2.0], [3.0]]]).save(tmp_path / "m.cod", labels)
    assert (tmp_path / "m.cod").read_text() == "1 rect 3 1 gaussian\n1.0 T cell\n2.0\n3.0 7\n"
    assert_array_equal(flashsom.load(tmp_path / "m.cod").unit_labels_, labels)


@pytest.mark.parametrize(
    ("name", "params", "labels"),
    [
        ("m.cod", {"boundary": "torus"}, None),
        ("m.cod", {"scale": [1, 2, 3, 4]}, None),
        ("m.cod", {"neighborhood": "triangle"}, None),
        ("m.cod", {}, np.full((2, 3), "a\nb")),
        ("m.wts", {"lattice": "hexagonal"}, None),
        ("m.wts", {"boundary": "cylinder"}, None),
        ("m.wts", {"metric": "manhattan"}, None),
        ("m.wts", {}, np.full((2, 3), "a")),
    ],
)
def test_what_a_format_cannot_hold_is_refused(tmp_path, name, params, labels):
    with pytest.raises(ValueError, match="cannot hold"):
        SOM.from_weights(WEIGHTS, **params).save(tmp_path / name, labels)
    assert not list(tmp_path.iterdir())
