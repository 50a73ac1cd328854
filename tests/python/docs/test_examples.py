"""The example scripts run, and show what their pages say."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris

import flashsom

EXAMPLES = Path(__file__).parents[3] / "examples"


def load(name):
    return SimpleNamespace(**runpy.run_path(str(EXAMPLES / name)))


def is_picture(path, contrast=0.1):
    """Whether something is drawn, and none of it is cut off by the edge."""
    image = plt.imread(path)[..., :3]
    return image.std() > contrast and image[[0, -1]].min() == image[:, [0, -1]].min() == 1


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run_script(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")

    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    yield run_script
    plt.close("all")


def test_the_quick_start_leaves_a_picture_and_a_good_map(run):
    run("quickstart.py")
    assert is_picture("digits.png")
    assert (
        flashsom.metrics.purity(flashsom.load("digits.som"), *load_digits(return_X_y=True)) > 0.95
    )


def test_the_faces_example_draws_the_faces_of_a_file(run):
    np.savez("noise.npz", images=np.random.default_rng(0).integers(243, size=(10, 8, 8)))
    run("faces.py", "noise.npz")
    for name in ("faces.png", "faces-blends.png", "faces-hits.png"):
        assert is_picture(name, 0.04)


@pytest.mark.parametrize("seed", range(2))
def test_faces_share_units_when_quenched_and_hardly_when_cooled(shared_data, seed):
    example = load("faces.py")
    faces = example.load_faces(shared_data / "olivetti.npz")
    quenched = example.train(faces, "quenched", seed)
    epoch = np.arange(5000)
    decay = np.exp(-epoch / 400)
    np.testing.assert_allclose(quenched.history_["sigma"], np.where(epoch < 100, 10 * decay, 0.01))
    np.testing.assert_allclose(
        quenched.history_["learning_rate"], np.where(epoch < 100, decay, 0.1)
    )
    assert 3.9 <= quenched.quantization_error(faces) <= 4.6
    assert 25 <= len(set(quenched.labels_)) <= 33
    assert len(set(example.train(faces, "cooled", seed).labels_)) >= 99


def test_the_corners_example_draws_both_comparisons(run):
    run("corners.py")
    assert is_picture("corners-square.png")
    assert is_picture("corners-iris.png")
    assert is_picture("corners-steps.png", 0.04)


def test_only_the_pictures_that_pages_show_are_stored(run):
    Path("images").mkdir()
    plt.imsave("other.png", np.eye(2))
    run("manual_pictures.py", "examples/unfolding.py", "docs/guides/monitoring.md", "-o", "images")
    stored = sorted(Path("images").iterdir())
    assert [path.name for path in stored] == ["monitoring.png", "unfolding.png"]
    assert all(is_picture(path, 0.04) for path in stored)


def test_a_corner_start_has_no_folded_cell_where_random_starts_stay_twisted():
    example = load("corners.py")

    def folded(init, epochs, seed):
        return example.folded_share(example.train(example.square(), init, epochs, seed))

    assert [folded("corners", epochs, 0) for epochs in (0, 1, 10)] == [0, 0, 0]
    assert 0.05 < np.mean([folded("uniform", 100, seed) for seed in range(20)]) < 0.3


def test_a_corner_start_orders_iris_in_ten_epochs():
    train, X = load("corners.py").train, load_iris().data

    def error(init):
        return np.mean([train(X, init, 10, seed).topographic_error(X) for seed in range(20)])

    assert train(X, "corners", 0).quantization_error(X) == pytest.approx(0.449, abs=5e-4)
    assert error("corners") == pytest.approx(0.01, abs=0.01)
    assert error("uniform") == pytest.approx(0.12, abs=0.04)


@pytest.mark.parametrize("name", flashsom.plot.__all__)
def test_the_gallery_has_a_script_for_the_plot(name):
    """Building the site runs them."""
    assert f"flashsom.plot.{name}(" in (EXAMPLES / "gallery" / f"{name}.py").read_text("utf-8")
