import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from test_hard_inputs import SEARCHES

import flashsom
from flashsom import SOM, sources
from flashsom.choices import CHOICES
from flashsom.sources import sizes
from flashsom.sources.disk_shuffle import shuffled_on_disk
from flashsom.sources.matrices import dense
from flashsom.training import checkpoint, online, start

RNG = np.random.default_rng(0)
# Sorted, and with gaps in one stretch only, as files often are.
X = RNG.normal(size=(500, 4)) + np.linspace(0, 20, 500)[:, None] * [1, 0.5, 0, 0]
X[300:320, 1] = np.nan
START = X[:240:20].reshape(3, 4, 4)
WEIGHTS = RNG.uniform(0, 2, 500)


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(sizes, "HELD_BYTES", 0)
    monkeypatch.setattr(sizes, "CHUNK_ROWS", 100)


class Sliceable:
    def __init__(self, rows, on_read=lambda start: None):
        self.rows, self.on_read, self.shape, self.dtype = rows, on_read, rows.shape, rows.dtype

    def __getitem__(self, span):
        assert span.stop - span.start <= 100
        self.on_read(span.start)
        return self.rows[span]


@pytest.fixture(params=["sliceable", "fortran", "frame", "npy", "hdf5", "zarr", "files"])
def stored(request, tmp_path, small_chunks):
    np.save(tmp_path / "all.npy", X)
    for name, part in zip("abc", np.split(X, [130, 140]), strict=True):
        np.save(tmp_path / f"{name}.npy", part)
    with pytest.importorskip("h5py").File(tmp_path / "rows.h5", "w") as file:
        yield {
            "sliceable": lambda: Sliceable(X),
            "fortran": lambda: np.asfortranarray(X),
            "frame": lambda: pd.DataFrame(X),
            "npy": lambda: np.load(tmp_path / "all.npy", mmap_mode="r"),
            "hdf5": lambda: file.create_dataset("X", data=X, chunks=(30, 2)),
            "zarr": lambda: pytest.importorskip("zarr").create_array(
                tmp_path / "rows.zarr", data=X, chunks=(45, 4)
            ),
            "files": lambda: [tmp_path / f"{name}.npy" for name in "abc"],
        }[request.param]()


def test_chunks_give_the_map_of_memory_and_repeat_bit_for_bit(stored, device):
    som = SOM(init=START, scale="std", epochs=3, device=device)
    whole, history = som.fit(X, sample_weight=WEIGHTS).weights_, som.history_
    chunked = som.fit(stored, sample_weight=WEIGHTS).weights_
    assert_allclose(chunked, whole, rtol=1e-10)
    assert_allclose(som.history_["quantization_error"], history["quantization_error"])
    assert_array_equal(som.fit(stored, sample_weight=WEIGHTS).weights_, chunked)
    assert_array_equal(som.labels_, som.predict(X))
    for name in SEARCHES.keys() - {"hits_by", "calibrate", "impute"}:
        assert_allclose(SEARCHES[name](som, stored), SEARCHES[name](som, X), err_msg=name)


def test_sparse_chunks_give_the_map_of_dense_rows(small_chunks, device):
    counts = np.nan_to_num(X).clip(0).astype(int)
    som = SOM(init=START, metric="cosine", epochs=2, device=device)
    assert_allclose(som.fit(sparse.csr_array(counts)).weights_, som.fit(counts * 1.0).weights_)


@pytest.mark.parametrize("init", CHOICES["init"])
def test_an_initial_map_spans_sorted_data(small_chunks, monkeypatch, init):
    monkeypatch.setattr(start, "SAMPLE_ROWS", 60)
    weights = SOM((6, 6), init=init, epochs=0, random_state=0).fit(Sliceable(X)).weights_
    assert weights[..., 0].min() < 6
    assert weights[..., 0].max() > 14


@pytest.mark.parametrize("init", CHOICES["init"])
def test_an_initial_map_finds_the_few_rows_that_take_part(small_chunks, monkeypatch, init):
    monkeypatch.setattr(start, "SAMPLE_ROWS", 4)
    rows = np.full((500, 4), np.nan)
    rows[[77, 401]] = X[[77, 401]]
    som = SOM((2, 2), init=init, random_state=0).fit(Sliceable(rows))
    assert som.labels_[77] != som.labels_[401]


def test_the_shape_and_the_scale_come_from_all_chunks(small_chunks):
    chunked, whole = (SOM(scale="range", epochs=0).fit(rows) for rows in (Sliceable(X), X))
    assert_allclose(chunked.weights_, whole.weights_, atol=1e-9)
    assert_array_equal(chunked.scale_, whole.scale_)


def test_online_training_streams_unshuffled_rows_in_order(small_chunks, device):
    params = {"sigma": [2, 1], "learning_rate": [0.2, 0.1], "epochs": 1.5, "shuffle": False}
    som = SOM(init=START, algorithm="online", device=device, **params)
    steps = np.arange(750) % 500, np.repeat([2, 1], [500, 250]), np.repeat([0.2, 0.1], [500, 250])
    assert_allclose(
        som.fit(Sliceable(X)).weights_, reference.train_online(X, START, *steps), atol=1e-4
    )


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array])
def test_dealing_keeps_each_row_with_its_weight_and_mixes_the_chunks(small_chunks, kind):
    numbers = np.arange(1.0, 504)
    with shuffled_on_disk(sources.open_source(kind(numbers[:, None]), numbers), seed=0) as mixed:
        chunks = list(mixed.chunks())
    assert_array_equal(np.sort(np.concatenate([c.weights for c in chunks])), numbers)
    for chunk in chunks:
        assert_array_equal(dense(chunk.values)[:, 0], chunk.weights)
        assert np.ptp(np.histogram(chunk.weights, len(chunks), (1, 504))[0]) <= 2


def test_online_training_on_sorted_chunks_forgets_no_class(monkeypatch, tmp_path):
    monkeypatch.setattr(sizes, "HELD_BYTES", 0)
    monkeypatch.setattr(sizes, "CHUNK_ROWS", 20_000)
    y = np.arange(5).repeat(20_000)
    rows = 10 * np.eye(5)[y] + np.random.default_rng(0).normal(size=(len(y), 5))
    np.save(path := tmp_path / "sorted.npy", rows)
    som = SOM((4, 4), algorithm="online", random_state=0)
    whole = som.fit(rows).quantization_error(rows)
    assert som.fit(path).quantization_error(rows) < 1.1 * whole
    for given in (rows, path):
        assert flashsom.SOMClassifier(som).fit(given, y).score(rows, y) > 0.99


def test_a_streamed_online_fit_resumes_to_the_same_bits(small_chunks, tmp_path):
    def stop(epoch, weights):
        if epoch == 1:
            raise KeyboardInterrupt

    som = SOM(init=START, algorithm="online", epochs=3, random_state=0)
    with pytest.raises(KeyboardInterrupt):
        som.fit(Sliceable(X), sample_weight=WEIGHTS, callback=stop, checkpoint=tmp_path / "run")
    resumed = som.fit(Sliceable(X), sample_weight=WEIGHTS, checkpoint=tmp_path / "run").weights_
    assert_array_equal(resumed, som.fit(Sliceable(X), sample_weight=WEIGHTS).weights_)


def test_the_next_chunk_is_read_while_this_one_is_in_use(small_chunks):
    read = {first: threading.Event() for first in range(0, 500, 100)}
    chunks = sources.open_source(Sliceable(X, lambda first: read[first].set())).chunks()
    assert next(chunks).start == 0
    assert read[100].wait(30)
    assert not read[200].is_set()


def test_a_fault_in_a_later_chunk_names_its_row_in_the_whole(small_chunks):
    for cell, dtype in [(np.inf, float), ("x", object)]:
        rows = X.astype(dtype)
        rows[432, 3] = cell
        with pytest.raises(ValueError, match="row 432, column 3"):
            SOM().fit(Sliceable(rows))


def test_several_devices_split_the_rows(monkeypatch, device):
    som = SOM(init=START, epochs=3, device=device)
    alone, opened = som.fit(X).weights_, sources.open_devices
    monkeypatch.setattr(sources, "open_devices", lambda *given: [opened(*given)[0] for _ in "abc"])
    source = sources.open_source(X, device=device, purpose="batch")
    shares = list(source.map(lambda own, chunk: (source.devices.index(own), len(chunk))))
    assert shares == [(0, 166), (1, 167), (2, 167)]
    assert_allclose(som.fit(X).weights_, alone, rtol=1e-10)
    assert_array_equal(som.labels_, reference.predict(X, alone))


@pytest.mark.parametrize("method", ["quantization_error", "topographic_error", "hits", "aggregate"])
def test_a_measure_takes_memory_for_a_few_chunks_only(monkeypatch, method):
    monkeypatch.setattr(sizes, "CHUNK_ROWS", 4000)
    rows, som = np.tile(X[:100].astype(np.float16), (4000, 1)), SOM.from_weights(START)
    tracemalloc.start()
    getattr(som, method)(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 3


class Stop(Exception):
    pass


def stop_after(last):
    def callback(epoch, _):
        if epoch == last:
            raise Stop

    return callback


@pytest.mark.parametrize("algorithm", CHOICES["algorithm"])
@pytest.mark.parametrize("rows", [X, Sliceable(X)], ids=["memory", "chunks"])
def test_a_stopped_fit_resumes_to_the_same_bits(
    small_chunks, monkeypatch, tmp_path, device, algorithm, rows
):
    monkeypatch.setattr(checkpoint, "INTERVAL_SECONDS", 0)
    monkeypatch.setattr(checkpoint, "_TIME_SHARE", np.inf)
    monkeypatch.setattr(online, "STEPS_PER_CALL", 500)
    path, seen = tmp_path / "run", []
    som = SOM(algorithm=algorithm, init="samples", epochs=6, device=device)
    with pytest.raises(Stop):
        som.set_params(random_state=np.random.default_rng(0)).fit(
            rows, None, None, stop_after(3), path
        )
    som.fit(rows, callback=lambda epoch, _: seen.append(epoch), checkpoint=path)
    assert seen in ([3, 4, 5], [4, 5])
    weights, history = som.weights_, som.history_
    som.set_params(random_state=np.random.default_rng(0)).fit(rows)
    assert_array_equal(som.weights_, weights)
    np.testing.assert_equal(som.history_, history)
    assert_array_equal(som.fit(rows, None, None, stop_after(5), path).weights_, weights)


def test_a_killed_fit_resumes_to_the_same_bits(tmp_path):
    script = """
import os, sys, flashsom
kill = lambda epoch, _: epoch == 4 and os._exit(9)
flashsom.SOM(init="uniform", random_state=0).fit(sys.argv[1], callback=kill, checkpoint=sys.argv[2])
"""
    data, path, seen = tmp_path / "rows.npy", tmp_path / "run", []
    np.save(data, X)
    assert subprocess.run([sys.executable, "-c", script, data, path]).returncode == 9
    som = SOM(init="uniform", random_state=0)
    resumed = som.fit(data, callback=lambda epoch, _: seen.append(epoch), checkpoint=path).weights_
    assert seen[0] > 0
    assert_array_equal(resumed, som.fit(X).weights_)


def test_checkpoints_are_seconds_apart(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "INTERVAL_SECONDS", 600)
    path, versions = tmp_path / "run", set()
    SOM().fit(X, callback=lambda *_: versions.add(path.read_bytes()), checkpoint=path)
    assert len(versions) == 1


def test_a_checkpoint_of_other_data_or_parameters_is_refused(tmp_path):
    path, changed = tmp_path / "run", X.copy()
    changed[251, 2] += 1e-6
    SOM(sigma=np.ones(3)).fit(X, checkpoint=path)
    before = path.read_bytes()
    for rows, weights in [(changed, None), (X[::-1], None), (X[1:], None), (X, WEIGHTS)]:
        with pytest.raises(ValueError, match="from other data"):
            SOM(sigma=np.ones(3)).fit(rows, sample_weight=weights, checkpoint=path)
    for params in [{"sigma": np.array([1, 1, 2.0])}, {"sigma": np.ones(3), "random_state": 1}]:
        with pytest.raises(ValueError, match="from other parameters"):
            SOM(**params).fit(X, checkpoint=path)
    assert path.read_bytes() == before


def test_a_checkpoint_serves_the_same_rows_read_another_way(small_chunks, tmp_path):
    path = tmp_path / "made empty, as by mkstemp"
    path.touch()
    weights = SOM(init="uniform").fit(X, checkpoint=path).weights_
    resumed = SOM(init="uniform", n_jobs=1).fit(Sliceable(X), checkpoint=path)
    assert_array_equal(resumed.weights_, weights)


def test_a_checkpoint_never_replaces_another_kind_of_file(tmp_path):
    SOM().fit(X).save(tmp_path / "map.som")
    with pytest.raises(ValueError, match="not a flashsom checkpoint"):
        SOM().fit(X, checkpoint=tmp_path / "map.som")
    assert flashsom.load(tmp_path / "map.som").n_features_in_ == 4
    with pytest.raises(FileNotFoundError, match="folder"):
        SOM().fit(X, checkpoint=tmp_path / "absent" / "run")
