import io
import sys

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from flashsom import SOM, _core
from flashsom.choices import CHOICES
from flashsom.som_access import (
    settings_of,
)
from flashsom.training import online, progress
from flashsom.training.start import automatic_shape

GEOMETRY = ("lattice", "boundary", "neighborhood", "metric")


def blobs(count=60, features=5, seed=0):
    rng = np.random.default_rng(seed)
    return (
        rng.normal(size=(count, features))
        + 3 * rng.normal(size=(4, features))[np.arange(count) % 4]
    )


def random_case(seed):
    """A seeded mix of geometry, metric, gaps, sample weights, scale and sparse rows."""
    rng = np.random.default_rng(seed)
    params = {name: str(rng.choice(CHOICES[name])) for name in GEOMETRY}
    params["metric"] = CHOICES["metric"][seed % 5]
    params["scale"] = rng.uniform(0.5, 4, 8) if rng.random() < 0.5 else None
    X = blobs(40, 8, seed)
    as_sparse = seed % 3 == 0
    if as_sparse:
        X[rng.random(X.shape) < 0.3] = 0
    if seed % 2:
        X[rng.random(X.shape) < 0.12] = np.nan
    weights = rng.choice([0, 0.5, 1, 3], len(X)) if rng.random() < 0.5 else None
    start = 3 * rng.normal(size=(4, int(rng.integers(2, 5)), 8))
    return X, sparse.csr_array(X) if as_sparse else X, weights, start, params


@pytest.mark.parametrize("seed", range(30))
def test_batch_training_follows_its_definition(device, seed):
    X, given, weights, start, params = random_case(seed)
    # Bounded neighbourhoods make twin units, between which only rounding chooses in a later epoch.
    sigmas = [1.5, 1, 0.8] if params["neighborhood"] == "gaussian" else [1.2]
    som = SOM(init=start, sigma=sigmas, device=device, **params).fit(given, sample_weight=weights)
    expected = reference.train_batch(X, start, sigmas, sample_weight=weights, **params)
    assert_allclose(som.weights_, expected, rtol=1e-6, atol=1e-6)
    assert_array_equal(som.labels_, som.predict(given))


@pytest.mark.parametrize("seed", range(30))
def test_online_training_follows_its_definition(device, seed):
    X, given, weights, start, params = random_case(seed)
    schedules = {"sigma": (2, 0.5), "learning_rate": (0.4, 0.05), "epochs": 1.5}
    som = SOM(
        init=start, algorithm="online", random_state=seed, device=device, **schedules, **params
    )
    som.fit(given, sample_weight=weights)
    order = np.concatenate([_core.epoch_order(40, seed, epoch) for epoch in (0, 1)])[:60]
    steps = order, np.geomspace(2, 0.5, 60), np.geomspace(0.4, 0.05, 60)
    relative = None if weights is None else weights / weights[weights > 0].mean()
    expected = reference.train_online(X, start, *steps, sample_weight=relative, **params)
    assert_allclose(som.weights_, expected, rtol=1e-4, atol=1e-4)
    assert_array_equal(som.labels_, som.predict(given))


def test_without_shuffling_rows_come_in_their_order(device):
    X, start = blobs(), blobs(6, seed=1).reshape(2, 3, 5)
    params = {"sigma": 1, "learning_rate": 0.2, "epochs": 2, "shuffle": False}
    som = SOM(init=start, algorithm="online", device=device, **params).fit(X)
    expected = reference.train_online(X, start, np.arange(120) % 60, 1, 0.2)
    assert_allclose(som.weights_, expected, atol=1e-4)


def test_a_long_online_run_keeps_its_order_and_schedule_across_calls(monkeypatch):
    som = SOM((3, 3), algorithm="online", epochs=4.5, random_state=1)
    weights, history = som.fit(blobs()).weights_, som.history_
    monkeypatch.setattr(online, "STEPS_PER_CALL", 100)
    assert_allclose(som.fit(blobs()).weights_, weights, atol=1e-4)
    for name, values in history.items():
        assert_allclose(som.history_[name], values, rtol=1e-4)


@pytest.mark.parametrize(("scale", "spread"), [("std", np.nanstd), ("range", np.ptp)])
def test_scale_changes_distances_and_not_the_units_of_weights(device, scale, spread):
    X = blobs() * [1, 10, 1e3, 1e-3, 5]
    divisors = spread(X, axis=0)
    som = SOM((3, 4), scale=scale, device=device).fit(X)
    plain = SOM((3, 4), device=device).fit(X / divisors)
    assert_allclose(som.scale_, divisors)
    assert_allclose(som.weights_ / divisors, plain.weights_, atol=1e-6)
    assert_allclose(som.umatrix(), plain.umatrix(), atol=1e-6)


@pytest.mark.parametrize(
    ("spreads", "count", "shape"),
    [((1, 1), 400, (10, 10)), ((1, 2), 1600, (10, 20)), ((50, 1), 3600, (10, 30))],
)
def test_the_automatic_shape_follows_the_count_and_the_spreads(spreads, count, shape):
    X = np.tile([[1, 0], [-1, 0], [0, 1], [0, -1]], (count // 4, 1)) * spreads
    assert SOM(epochs=0).fit(X).weights_.shape[:2] == shape


def test_the_automatic_shape_stops_at_ten_thousand_units():
    rows, cols = automatic_shape(1e9, (2, 1), settings_of(SOM()))
    assert 9_800 < rows * cols <= 10_000


def test_no_epochs_keep_the_initial_map():
    start = blobs(6).reshape(2, 3, 5)
    for algorithm in CHOICES["algorithm"]:
        som = SOM(init=start, epochs=0, algorithm=algorithm).fit(blobs())
        assert_array_equal(som.weights_, start)
        assert [len(values) for values in som.history_.values()] == [0, 0, 0, 0]
    assert start.flags.writeable


def test_default_online_training_takes_500_steps_per_unit_and_one_pass_at_least():
    assert len(SOM((2, 3), algorithm="online").fit(blobs()).history_["sigma"]) == 50
    assert len(SOM((1, 2), algorithm="online").fit(blobs(2000)).history_["sigma"]) == 1


def test_history_has_the_error_that_each_batch_epoch_met(device):
    X, maps = blobs(), [blobs(9, seed=2).reshape(3, 3, 5)]
    som = SOM(init=maps[0], epochs=4, device=device).fit(X, callback=lambda _, w: maps.append(w))
    expected = [reference.quantization_error(X, weights) for weights in maps[:-1]]
    assert_allclose(som.history_["quantization_error"], expected, rtol=1e-5)


@pytest.mark.parametrize("algorithm", CHOICES["algorithm"])
def test_a_callback_sees_each_epoch_and_cannot_change_the_result(device, algorithm):
    X, seen = blobs().astype(np.float32), {}

    def spoil(epoch, weights):
        seen[epoch] = weights.copy()
        weights[:] = 0

    som = SOM((3, 3), algorithm=algorithm, epochs=3, random_state=0, device=device)
    unwatched = som.fit(X).weights_
    assert_array_equal(som.fit(X, callback=spoil).weights_, unwatched)
    assert list(seen) == [0, 1, 2]
    assert_array_equal(seen[2], unwatched, strict=True)


def test_a_warm_start_keeps_the_shape_and_the_scale(device):
    som = SOM(scale="std", epochs=2, warm_start=True, device=device).fit(blobs())
    first, divisors, later = som.weights_, som.scale_, 2 * blobs(200)
    som.set_params(sigma=0.9).fit(later)
    assert_array_equal(som.scale_, divisors)
    assert_allclose(
        som.weights_, reference.train_batch(later, first, [0.9] * 2, scale=divisors), 1e-6
    )
    with pytest.raises(ValueError, match="differs from the shape"):
        som.set_params(shape=(2, 2)).fit(later)


def test_partial_fit_goes_on_along_the_schedule_and_then_holds_its_end(device):
    X, start = blobs(1300), blobs(2, seed=1).reshape(1, 2, 5)
    params = {"sigma": (1, 0.3), "learning_rate": (0.3, 0.01), "shuffle": False}
    som = SOM(init=start, algorithm="online", device=device, **params)
    for piece in np.split(X, [1, 400, 990, 1100]):
        som.partial_fit(piece)
    step = np.minimum(np.arange(1300), 999)
    steps = np.arange(1300), np.geomspace(1, 0.3, 1000)[step], np.geomspace(0.3, 0.01, 1000)[step]
    assert_allclose(som.weights_, reference.train_online(X, start, *steps), atol=1e-4)
    assert_allclose(som.history_["learning_rate"], steps[2][[0, 1, 400, 990, 1100]])
    assert_array_equal(som.labels_, som.predict(piece))


def test_the_first_piece_fixes_the_shape_and_the_scale():
    som = SOM(algorithm="online", scale="std").partial_fit(blobs())
    shape = som.weights_.shape
    assert som.partial_fit(9 * blobs(500)).weights_.shape == shape
    assert_allclose(som.scale_, blobs().std(axis=0))


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_column_joins_in_when_it_is_first_observed(method):
    X = blobs()
    early = np.where([0, 0, 1, 0, 0], np.nan, 2 * X)
    som = SOM((2, 2), algorithm="online", scale="std", warm_start=True).fit(early)
    som.partial_fit(np.full((1, 5), np.nan))
    assert np.isnan(getattr(som, method)(early).weights_[..., 2]).all()
    assert np.ptp(getattr(som, method)(X).weights_[..., 2]) > 0.1
    assert_allclose(som.scale_, X.std(axis=0) * [2, 2, 1, 2, 2])


def test_partial_fit_after_fit_does_not_heat_the_map_again():
    som = SOM((3, 3), algorithm="online", epochs=2).fit(blobs()).partial_fit(blobs())
    assert som.history_["learning_rate"][-1] == 0.01


def test_only_online_maps_have_partial_fit():
    assert not hasattr(SOM(), "partial_fit")


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("algorithm", CHOICES["algorithm"])
@pytest.mark.parametrize(
    ("verbose", "stream", "quiet", "shown"),
    [
        (True, io.StringIO, 2, True),
        (False, Terminal, 0, False),
        (None, io.StringIO, 0, False),
        (None, Terminal, 0, True),
        (None, Terminal, 60, False),
    ],
)
def test_the_bar_shows_when_asked_or_after_a_while_on_a_terminal(
    monkeypatch, algorithm, verbose, stream, quiet, shown
):
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(progress, "QUIET_SECONDS", quiet)
    SOM((2, 2), algorithm=algorithm, epochs=3, verbose=verbose).fit(blobs())
    assert ("3/3 epochs" in sys.stderr.getvalue()) == shown
