"""What a release stored opens, whole, in every later one."""

import pickle
import shutil

import numpy as np
import pytest
import stored_files
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import flashsom

X, NAMES = stored_files.table()
RELEASES = sorted(path.parent for path in stored_files.FOLDER.glob("*/results.npz"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def results(release):
    with np.load(release / "results.npz") as arrays:
        return dict(arrays)


def unpickled(release, name):
    return pickle.loads((release / f"{name}.pickle").read_bytes())


def test_every_earlier_format_is_among_those_tested():
    assert {"0.1.0", "format-2"} <= {folder.name for folder in RELEASES}


@pytest.mark.parametrize("name", ["map", "stream", "clustering", "classifier", "regressor"])
def test_a_pickle_predicts_as_it_did_and_can_be_fitted_again(release, results, name):
    estimator = unpickled(release, name)
    compare = assert_allclose if name == "regressor" else assert_array_equal
    compare(estimator.predict(X), results[name])
    y = X["a"] if name == "regressor" else NAMES
    assert len(clone(estimator).fit(X, y).predict(X)) == len(X)


@pytest.mark.parametrize("name", ["map", "stream"])
def test_a_map_file_has_its_weights_labels_and_parameters(release, results, name):
    som, pickled = flashsom.load(release / f"{name}.som"), unpickled(release, name)
    assert_array_equal(som.weights_, results[f"{name}-weights"])
    assert_array_equal(som.unit_labels_, results[f"{name}-labels"])
    assert_array_equal(som.predict(X), results[name])
    assert som.get_params() == pickled.get_params()
    np.testing.assert_equal(som.history_, pickled.history_)


@pytest.mark.parametrize("name", ["clustering", "classifier", "regressor"])
def test_a_pickled_estimator_becomes_a_map_file(release, name, tmp_path):
    estimator = unpickled(release, name)
    estimator.save(tmp_path / "model.som")
    assert_array_equal(flashsom.load(tmp_path / "model.som").predict(X), estimator.predict(X))


def test_a_pickled_clustering_takes_names(release, results):
    named = unpickled(release, "clustering").relabel({0: "oak"})
    assert_array_equal(named.labels_ == "oak", results["clustering"] == 0)


def test_a_tree_of_clusters_in_format_2_is_cut_as_before():
    release = stored_files.FOLDER / "format-2"
    som, clusters = flashsom.load(release / "clustered.som"), unpickled(release, "clustering")
    np.testing.assert_equal(som.map_.cluster_tree, clusters.som_.map_.cluster_tree)
    again = flashsom.SOMClustering(som, 3, prefit=True).fit(None)
    assert_array_equal(again.unit_labels_, clusters.unit_labels_)


def test_a_stream_goes_on_and_is_saved_again(release, tmp_path):
    loaded = flashsom.load(release / "stream.som").partial_fit(X)
    unpickled(release, "stream").partial_fit(X).save(tmp_path / "next.som")
    saved = flashsom.load(tmp_path / "next.som")
    assert_array_equal(saved.weights_, loaded.weights_)
    assert {len(values) for values in saved.history_.values()} == {2}


@pytest.mark.parametrize("name", stored_files.RUNS)
def test_a_checkpoint_resumes(release, results, name, tmp_path):
    epochs = []
    checkpoint = shutil.copy(release / f"{name}.checkpoint", tmp_path)
    som = stored_files.run(name, checkpoint=checkpoint, callback=lambda i, _: epochs.append(i))
    errors, expected = som.history_["quantization_error"], results[f"{name}-errors"]
    assert epochs[0] in (5, 6)
    assert_allclose(errors[:5], expected[:5], rtol=1e-5)
    assert_allclose(errors[-1], expected[-1], rtol=0.02)


@pytest.mark.parametrize(("folder", "rows"), [("0.1.0", 20_000), ("format-2", 2021)])
def test_a_resumed_history_has_the_rows_that_the_stored_epochs_saw(folder, rows, tmp_path):
    checkpoint = shutil.copy(stored_files.FOLDER / folder / "large-batch.checkpoint", tmp_path)
    # The second call reads the checkpoint that the first has written.
    for _ in range(2):
        seen = stored_files.run("large-batch", checkpoint=checkpoint).history_["rows"]
        assert seen[:5].tolist() == [rows] * 5
        assert_array_equal(seen[6:], stored_files.run("large-batch").history_["rows"][6:])
