"""Early batch epochs on a sample of the rows."""

from dataclasses import replace
from functools import partial
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import flashsom
from flashsom import SOM, SOMClustering
from flashsom.cli import main
from flashsom.sources import open_source, sizes
from flashsom.sources.gpu_arrays import GpuMatrix
from flashsom.sources.source import Part
from flashsom.storage.archive import read_archive, write_archive
from flashsom.training import subsample


def groups(count, seed=0):
    """Eight groups, one after another, as in a sorted file."""
    rng = np.random.default_rng(seed)
    centres = rng.normal(scale=3, size=(8, 5))
    return centres[np.arange(count) * 8 // count] + rng.normal(size=(count, 5))


X = groups(40_000)


@pytest.fixture
def small_samples(monkeypatch):
    """So that a few hundred rows are sampled, which an emulated GPU has time for."""
    monkeypatch.setattr(subsample, "LEAST_ROWS", 30)
    monkeypatch.setattr(subsample, "MOST_UNSAMPLED_ROWS", 60)
    monkeypatch.setattr(subsample, "ROWS_PER_AVERAGE", 2)


@pytest.mark.parametrize(
    ("parameters", "sampled"),
    [
        ({}, True),
        ({"sigma": (3, 1)}, True),
        ({"epochs": 5, "subsample": True}, True),
        ({"subsample": False}, False),
        ({"epochs": 30}, False),
        ({"sigma": [3, 2, 1]}, False),
    ],
)
def test_epochs_are_sampled_when_their_number_is_left_open(parameters, sampled):
    rows = SOM((6, 6), **parameters).fit(X).history_["rows"]
    assert rows[-1] == len(X)
    assert np.all(rows[:-1] < len(X) / 2) if sampled else np.all(rows == len(X))


def test_small_data_is_not_sampled():
    assert_array_equal(
        SOM((6, 6)).fit(X[::10]).weights_, SOM((6, 6), epochs=30).fit(X[::10]).weights_
    )


def test_online_epochs_record_their_steps():
    som = SOM((2, 2), algorithm="online", epochs=2.5).fit(X[:100])
    assert som.history_["rows"].tolist() == [100, 100, 50]


@pytest.mark.parametrize(
    "parameters",
    [{"subsample": "yes"}, {"subsample": 0.5}, {"subsample": True, "algorithm": "online"}],
)
def test_a_meaningless_subsample_is_refused(parameters):
    with pytest.raises(ValueError, match="subsample must be"):
        SOM(**parameters).fit(X[:10])


def test_a_sampled_epoch_is_the_plain_rule_on_its_sample(device, small_samples):
    rows, maps = X[::200], []
    som = SOM(init=X[::3400].reshape(3, 4, 5), sigma=[1, 0.7, 0.5], subsample=True, device=device)
    som.fit(rows, callback=lambda _, weights: maps.append(weights))
    for epoch, start in enumerate([som.init, maps[0]]):
        sample = subsample._draw(len(rows), None, epoch, int(som.history_["rows"][epoch]))
        assert len(sample) < len(rows) / 2
        plain = SOM(init=start, sigma=[som.sigma[epoch]]).fit(rows[sample])
        assert_allclose(maps[epoch], plain.weights_, atol=1e-9)


@pytest.mark.parametrize("order", ["sorted", "periodic", "shuffled"])
def test_the_map_is_as_good_as_that_of_full_epochs(order):
    rows = {
        "sorted": X,
        "periodic": X.reshape(8, -1, 5).swapaxes(0, 1).reshape(-1, 5),
        "shuffled": np.random.default_rng(0).permutation(X),
    }[order]
    sampled, full = (SOM((10, 10), epochs=epochs).fit(rows) for epochs in (None, 30))
    assert sampled.quantization_error(X) < 1.005 * full.quantization_error(X)
    assert sampled.topographic_error(X) < full.topographic_error(X) + 0.02


@pytest.mark.parametrize("held_bytes", [0, 4000, 7000])
@pytest.mark.parametrize("kind", ["file", "sparse", "dask"])
def test_the_sample_is_the_same_from_any_source(
    kind, held_bytes, small_samples, monkeypatch, tmp_path
):
    rows, weights = X[::100].copy(), np.arange(400) % 3
    start = {"init": X[::3400].reshape(3, 4, 5)}
    expected = SOM(**start, n_jobs=1).fit(rows, sample_weight=weights)
    monkeypatch.setattr(sizes, "HELD_BYTES", held_bytes)
    monkeypatch.setattr(sizes, "CHUNK_ROWS", 70)
    np.save(tmp_path / "rows.npy", rows)
    source = tmp_path / "rows.npy" if kind == "file" else sparse.csr_array(rows)
    if kind == "dask":
        source = pytest.importorskip("dask.array").from_array(rows, chunks=(90, 5))
    som = SOM(**start, n_jobs=3, random_state=1).fit(source, sample_weight=weights)
    assert som.history_["rows"][0] < 100
    assert_allclose(som.weights_, expected.weights_, atol=1e-9)


@pytest.mark.parametrize(
    ("counts", "parameters"),
    [
        ([0, 1, 2, 3], {}),
        ([1, 19], {}),
        ([2, 3, 5], {"subsample": False}),
        ([1, 40], {"epochs": 30}),
    ],
    ids=str,
)
def test_a_weight_equals_its_repeats_where_the_conventions_say(counts, parameters, small_samples):
    rows, repeats = X[::100], np.resize(counts, 400)
    som = SOM(init=X[::3400].reshape(3, 4, 5), **parameters)
    repeated = som.fit(np.repeat(rows, repeats, axis=0)).weights_
    assert_allclose(som.fit(rows, sample_weight=repeats).weights_, repeated)


@pytest.mark.parametrize("seed", range(3))
def test_a_population_of_one_in_a_thousand_is_found_as_well_as_without_sampling(seed):
    rng = np.random.default_rng(seed)
    centres = rng.normal(scale=3, size=(8, 10))
    rows = rng.normal(centres[rng.integers(0, 8, 50_000)])
    rare, away = rng.permutation(50_000) < 50, rng.normal(size=10)
    rows[rare] = rng.normal(centres[0] + 14 * away / np.linalg.norm(away), 0.5, (50, 10))

    def best_f1(subsample):
        model = SOMClustering(SOM((20, 20), subsample=subsample), 12).fit(rows)
        return max(2 * np.bincount(model.labels_, rare) / (np.bincount(model.labels_) + 50))

    assert best_f1(True) >= max(0.9, best_f1(False) - 0.02)


@pytest.mark.parametrize(("metric", "void"), [("euclidean", np.nan), ("cosine", 0)])
def test_rows_that_take_no_part_make_the_sample_larger(metric, void):
    rows = np.where(np.arange(len(X))[:, None] % 4 == 0, X, void)
    assert SOM((6, 6), metric=metric).fit(rows).history_["rows"][0] == 4 * subsample.LEAST_ROWS


def mostly_one_row(share):
    rng = np.random.default_rng(0)
    return np.where(rng.random((len(X), 1)) < share, 0, rng.permutation(X))


@pytest.mark.parametrize(("share", "missing"), [(0.99, 0), (0.998, 0), (0.998, 0.05)])
def test_the_few_rows_that_differ_get_as_good_a_map(share, missing):
    rows = mostly_one_row(share) + np.arange(5)
    rows[np.random.default_rng(1).random(rows.shape) < missing] = np.nan
    sampled, full = (SOM((10, 10), epochs=epochs).fit(rows) for epochs in (None, 30))
    assert sampled.quantization_error(rows) < 1.02 * full.quantization_error(rows)


@pytest.mark.parametrize("kind", ["file", "sparse", "dask", "weights"])
def test_repeated_rows_enlarge_the_sample_of_any_source(kind, monkeypatch, tmp_path):
    rows, weights = mostly_one_row(0.98), None
    rows = rows[np.argsort(rows.any(axis=1), kind="stable")]
    expected = SOM((3, 3)).fit(rows).history_["rows"][0]
    assert 4 * subsample.LEAST_ROWS < expected < 6 * subsample.LEAST_ROWS
    monkeypatch.setattr(sizes, "HELD_BYTES", 0)
    monkeypatch.setattr(sizes, "CHUNK_ROWS", len(X) // 2 - 1)
    np.save(tmp_path / "rows.npy", rows)
    source = tmp_path / "rows.npy" if kind == "file" else sparse.csr_matrix(rows)
    if kind == "dask":
        source = pytest.importorskip("dask.array").from_array(rows, chunks=(sizes.CHUNK_ROWS, 5))
    if kind == "weights":
        source, weights = rows[8000:], np.where(np.arange(32_000) < 8000, 2, 1)
    som = SOM((3, 3), epochs=2, subsample=True).fit(source, sample_weight=weights)
    assert som.history_["rows"][0] == expected


def test_rows_are_taken_from_an_array_that_only_its_device_can_read():
    matrix = mock.Mock(GpuMatrix, shape=X.shape, dtype=X.dtype)
    matrix.hold = lambda device, space, weights: device.hold(X, space, weights)
    source = replace(open_source(X), parts=[Part(0, len(X), lambda: matrix)], kept={})
    assert_array_equal(source.take(np.array([3, 3, 70])).values, X[[3, 3, 70]])


def test_heavy_tails_do_not_enlarge_the_sample():
    assert SOM((6, 6)).fit(np.exp(2 * X)).history_["rows"][0] == subsample.LEAST_ROWS


def stop(epoch, weights):
    if epoch == 3:
        raise KeyboardInterrupt


@pytest.mark.parametrize(("metric", "void"), [("euclidean", np.nan), ("cosine", 0)])
def test_a_checkpoint_without_counts_knows_its_full_passes(metric, void, tmp_path):
    rows, path = np.where(np.arange(400)[:, None] % 4 == 0, void, X[::100]), tmp_path / "run"
    fit = partial(SOM((3, 3), metric=metric).fit, rows, checkpoint=path)
    weights = np.linspace(0, 1, 400)
    fit(sample_weight=weights)
    with read_archive(path, "checkpoint") as (record, arrays):
        del record["arrays"], arrays["rows"]
    write_archive(path, "checkpoint", record, arrays)
    assert fit(sample_weight=weights).history_["rows"].tolist() == [400] * 30


def test_a_resumed_run_draws_the_same_samples(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        SOM((6, 6)).fit(X, callback=stop, checkpoint=tmp_path / "run")
    resumed = SOM((6, 6)).fit(X, checkpoint=tmp_path / "run")
    unbroken = SOM((6, 6)).fit(X)
    assert_array_equal(resumed.weights_, unbroken.weights_)
    assert_array_equal(resumed.history_["rows"], unbroken.history_["rows"])


@pytest.mark.parametrize(
    ("flags", "first"), [([], subsample.LEAST_ROWS), (["--no-subsample"], len(X))]
)
def test_the_command_samples_unless_told_not_to(flags, first, tmp_path):
    np.save(tmp_path / "rows.npy", X)
    main(
        [
            "train",
            str(tmp_path / "rows.npy"),
            "-o",
            str(tmp_path / "m.som"),
            "--shape",
            "6x6",
            *flags,
        ]
    )
    assert flashsom.load(tmp_path / "m.som").history_["rows"][0] == first
