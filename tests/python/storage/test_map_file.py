import io
import json
import signal
import subprocess
import sys
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.cluster import AgglomerativeClustering

import flashsom
from flashsom import SOM, Dataset, SOMClustering
from flashsom.schedules import Exponential, Linear, Piecewise
from flashsom.storage import archive

X = np.random.default_rng(0).normal(size=(40, 4))


@pytest.fixture
def path(tmp_path):
    SOM((2, 3), epochs=2).fit(X).save(tmp_path / "map.som")
    return tmp_path / "map.som"


def rewrite(path, name, change):
    with zipfile.ZipFile(path) as old:
        members = {member: old.read(member) for member in old.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        for member, content in members.items():
            new.writestr(member, change(content) if member == name else content)


def edit_record(path, **changes):
    rewrite(path, "record.json", lambda text: json.dumps(json.loads(text) | changes))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"lattice": "hexagonal", "boundary": "torus", "scale": "std", "metric": "manhattan"},
        {"metric": "correlation", "scale": np.arange(1, 6), "sigma": np.array([2.0, 1])},
        {"init": np.ones((2, 2, 5)) * [[[1], [2]], [[3], [4]]], "sigma": [2, 1], "shape": (2, 2)},
        {
            "algorithm": "online",
            "sigma": Piecewise({0: Exponential(3, 9), 2: np.ones(2), 4: (1, 0.5)}),
            "learning_rate": Linear(0.5, 0),
            "epochs": np.int64(6),
        },
    ],
)
def test_a_loaded_map_predicts_and_goes_on_training_bit_for_bit(tmp_path, device, dtype, params):
    rows = pd.DataFrame(np.insert(X, 2, np.nan, axis=1).astype(dtype), columns=list("abcdµ"))
    som = SOM(random_state=0, device=device, **params).fit(rows)
    som.save(tmp_path / "exact name")
    assert [file.name for file in tmp_path.iterdir()] == ["exact name"]
    loaded = flashsom.load(tmp_path / "exact name").set_params(device=device)
    assert_array_equal(loaded.weights_, som.weights_, strict=True)
    assert_array_equal(loaded.winners(rows, 2), som.winners(rows, 2))
    assert_array_equal(loaded.feature_names_in_, list("abcdµ"))
    np.testing.assert_equal(loaded.history_, som.history_)
    for each in (som, loaded):
        each.set_params(warm_start=True).fit(rows)
    assert_array_equal(loaded.weights_, som.weights_)


def test_a_stream_goes_on_from_a_file_where_it_stopped(path):
    som = SOM((3, 3), algorithm="online", random_state=np.random.RandomState(0)).partial_fit(X)
    som.save(path)
    assert_array_equal(flashsom.load(path).partial_fit(X).weights_, som.partial_fit(X).weights_)


def test_the_image_shape_and_the_reading_options_are_kept(path):
    options = {"missing": [-200, "?"], "cofactor": 5.0}
    SOM((2, 2)).fit(Dataset(X, image_shape=(2, 2), options=options)).save(path)
    loaded = flashsom.load(path)
    assert (loaded.image_shape_, loaded.read_options_) == ((2, 2), options)


@pytest.mark.parametrize(
    "labels", [np.array([3, 7, 42, 1]), np.array(list("abcé")), ["a", None, 3, np.float32(0.5)]]
)
def test_labels_come_back_and_survive_a_second_save(path, labels):
    SOM((2, 2)).fit(X).save(path, labels)
    flashsom.load(path).save(path)
    assert flashsom.load(path).unit_labels_.ravel().tolist() == list(labels)
    assert flashsom.load(path).fit(X).unit_labels_ is None


def test_what_a_file_cannot_hold_is_refused_and_the_old_file_stays(path):
    before, som = path.read_bytes(), SOM((1, 2), scale="std").fit(X)
    for target, labels, message in [
        (path, [1, 2, 3], "one value for each unit"),
        (path, [object(), None], "text, a number or None"),
        (path.with_suffix(".cod"), None, "cannot hold a feature scale"),
        (path.with_suffix(".wts"), None, "cannot hold a feature scale"),
    ]:
        with pytest.raises(ValueError, match=message):
            som.save(target, labels)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [before]


@pytest.mark.parametrize(
    ("suffix", "params"),
    [(".cod", {"lattice": "hexagonal", "neighborhood": "bubble"}), (".WTS", {"boundary": "torus"})],
)
def test_the_suffix_chooses_another_programs_format(path, suffix, params):
    som = SOM((2, 3), **params).fit(X)
    som.save(path.with_suffix(suffix))
    loaded = flashsom.load(path.with_suffix(suffix))
    assert not zipfile.is_zipfile(path.with_suffix(suffix))
    assert loaded.get_params() == som.get_params()
    assert_array_equal(loaded.weights_, som.weights_)


def test_a_file_of_format_version_1_still_opens():
    som = flashsom.load(Path(__file__).parent / "stored" / "version-1.som")
    assert_array_equal(som.weights_, np.arange(12, dtype="f4").reshape(2, 3, 2), strict=True)
    assert (som.lattice, som.sigma) == ("hexagonal", Piecewise({0: (2, 1), 5: Linear(1, 0)}))
    assert som.unit_labels_.tolist() == [["a", "b", None], ["c", "c", "d"]]
    distances, units = som.winners(pd.DataFrame({"width": [6.0], "height": [8.0]}))
    assert (distances.item(), units.item()) == (0.25, 3)


def test_a_file_without_hits_keeps_wards_clusters():
    som = flashsom.load(Path(__file__).parent / "stored" / "version-1.som")
    assert som.map_.hits is None
    found = SOMClustering(som, 3, prefit=True).fit(None).unit_labels_.ravel()
    expected = AgglomerativeClustering(3).fit_predict(
        np.nan_to_num(som.map_.flat_weights / som.scale_)
    )
    assert_array_equal(found, pd.factorize(expected)[0])


def test_the_tree_of_clusters_is_kept(path):
    model = SOMClustering(SOM((4, 5))).fit(X)
    model.som_.save(path)
    loaded = flashsom.load(path)
    for count in (None, 6):
        expected = SOMClustering(model.som_, count, prefit=True).fit(X).unit_labels_
        found = SOMClustering(loaded, count, prefit=True).fit(None).unit_labels_
        assert_array_equal(found, expected)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("hits", np.zeros_like),
        ("hits", np.negative),
        ("hits", lambda hits: hits[1:]),
        ("cluster_links", np.zeros_like),
        ("cluster_links", lambda links: links + 1),
        ("cluster_links", lambda links: links - 1),
    ],
)
def test_a_tree_that_does_not_fit_its_map_is_refused(path, name, change):
    def changed(content):
        np.save(buffer := io.BytesIO(), change(np.load(io.BytesIO(content))))
        return buffer.getvalue()

    SOMClustering(SOM((4, 5))).fit(X).som_.save(path)
    rewrite(path, f"{name}.npy", changed)
    with pytest.raises(ValueError, match="damaged"):
        flashsom.load(path)


def test_a_truncated_file_is_refused(path):
    content = path.read_bytes()
    for length in range(0, len(content), 13):
        path.write_bytes(content[:length])
        with pytest.raises(ValueError, match=r"map\.som is damaged"):
            flashsom.load(path)


def test_a_flipped_bit_is_refused_or_changes_nothing(path):
    content, rng = path.read_bytes(), np.random.default_rng(0)
    again, refusals = path.with_name("again.som"), []
    for place in rng.choice(len(content), 600, replace=False):
        damaged = bytearray(content)
        damaged[place] ^= 1 << rng.integers(8)
        path.write_bytes(damaged)
        try:
            loaded = flashsom.load(path)
        except ValueError as error:
            refusals.append(str(error))
        else:
            loaded.save(again)
            assert again.read_bytes() == content
    assert len(refusals) > 300
    assert all("map.som is damaged" in message for message in refusals)


def test_a_newer_version_asks_for_an_upgrade(path):
    edit_record(path, version=4)
    with pytest.raises(ValueError, match=r"format version 4.*Upgrade"):
        flashsom.load(path)


@pytest.mark.parametrize(
    "changes",
    [
        {"feature_names": ["one"]},
        {"lattice": "round"},
        {"image_shape": [3, 3]},
        {"labels": [1]},
        {"parameters": {}},
        {"stream": 4},
        {"stream": {"steps": "1"}},
        {"stream": {"leaps": 1}},
        {"metric": 4},
        {"image_shape": ["a"]},
        {"read_options": None},
        {"arrays": ["weights"]},
        {"arrays": 7},
        {"version": "2"},
        {"format": "flashsom checkpoint"},
    ],
)
def test_a_record_that_does_not_fit_its_arrays_is_refused(path, changes):
    edit_record(path, **changes)
    with pytest.raises(ValueError, match="is damaged, or is not a flashsom map"):
        flashsom.load(path)


@pytest.mark.parametrize(
    ("old", "new"),
    [(b"(2, 3, 4), }" + b" " * 12, b"(2000000, 3000000, 4), }"), (b"'<f8'", b"'|O' ")],
)
def test_a_huge_shape_or_a_pickle_in_a_header_is_refused(path, old, new):
    rewrite(path, "weights.npy", lambda content: content.replace(old, new))
    with pytest.raises(ValueError, match=r"declares the shape|allow_pickle"):
        flashsom.load(path)


def test_the_unpacked_size_is_limited(path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(ValueError, match="past the limits"):
        flashsom.load(path)


@pytest.mark.parametrize(
    "form", [{"array": "none"}, {"Linear": [1]}, {"set": []}, {"dict": [1]}, {}]
)
def test_a_parameter_of_no_known_form_is_refused(path, form):
    with zipfile.ZipFile(path) as file:
        parameters = json.loads(file.read("record.json"))["parameters"]
    edit_record(path, parameters=parameters | {"sigma": form})
    with pytest.raises(ValueError, match="is damaged"):
        flashsom.load(path)


@pytest.mark.parametrize("bug", [AttributeError, IndexError, KeyError, TypeError])
@pytest.mark.parametrize("place", ["archive._check_sizes", "mapfiles.native.checked_labels"])
def test_a_bug_of_ours_is_not_called_damage(path, place, bug):
    with mock.patch(f"flashsom.storage.{place}", side_effect=bug), pytest.raises(bug):
        flashsom.load(path)


def test_a_missing_file_is_not_called_damaged(tmp_path):
    with pytest.raises(FileNotFoundError):
        flashsom.load(tmp_path / "absent.som")


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX: a limit on the size of files")
def test_a_full_disk_or_a_kill_during_save_leaves_the_old_file_whole(path):
    script = """
import os, resource, signal, sys, numpy, flashsom
som, path = flashsom.SOM.from_weights(numpy.ones((50, 50, 50))), sys.argv[1]
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
try:
    som.save(path)
except OSError as error:
    print(error, os.listdir(os.path.dirname(path)), flush=True)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
som.save(path)
"""
    before = path.read_bytes()
    run = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert f"File too large: '{path}' ['map.som']" in run.stdout
    assert run.returncode == -signal.SIGXFSZ
    assert path.read_bytes() == before
