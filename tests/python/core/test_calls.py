"""No call of the native core crashes the interpreter, whatever its arguments.

Run as a script with a seed, this file is the fuzzer; the test gives it a process of its own.
"""

import contextlib
import pickle
import subprocess
import sys
import warnings

import numpy as np
import pytest

from flashsom import _core

EXTREMES = [0.0, np.nan, np.inf, -np.inf, 5e-324, 1e-300, 1e-40, 3e38, 1e300, -1.7e308, 1.7e308]
SCALARS = [None, "", "x", b"x", True, -1, 0, 1, 7, 2**31, -(2**63), 2**64, -0.5, np.nan, np.inf]
CONTAINERS = [[], [[]], [None], [[1.0], [1.0, 2.0]], {}, (1, 2), object(), len]


def pick(rng, options):
    return options[rng.integers(len(options))]


def values(rng, shape, extremes=EXTREMES):
    """Ordinary numbers, some with extremes among them, or all of an extreme size."""
    array = rng.normal(size=shape) * pick(rng, [1, 1, 1, 1, 0, 1e-200, 1e200, 1e307])
    for _ in range(pick(rng, [0, 0, 1, 3])):
        array[rng.random(shape) < pick(rng, [0.02, 0.3])] = pick(rng, extremes)
    return array


def valid_calls(rng):
    """Each function of the core, with arguments that fit each other but may be extreme."""
    finite = [value for value in EXTREMES if np.isfinite(value)]
    positive = [value for value in finite if value > 0]
    large = rng.random() < 0.05  # enough for threads and pruning
    n = 5000 if large else pick(rng, [0, 1, 2, 7, 33, 130])
    d = pick(rng, [1, 2, 3, 9, 40])
    shape = (20, 21) if large else (pick(rng, [2, 4, 6]), pick(rng, [1, 2, 5]))
    geometry = (
        *shape,
        pick(rng, ["rectangular", "hexagonal"]),
        pick(rng, ["planar", "cylinder", "torus"]),
    )
    opening = {"prune": rng.random() < 0.8, "instruction_set": pick(rng, _core.instruction_sets())}
    device = _core.Device("cpu", pick(rng, [1, 3]), **opening)
    grid = _core.Grid(*geometry)
    factors = np.ones(d)
    factors[rng.random(d) < 0.1] = 0
    factors[0] = pick(rng, [1.0] * 12 + positive)
    measure = (pick(rng, _core.METRICS + ("euclidean",) * 3), factors, rng.normal(size=d))
    space = _core.Space(*measure)

    X = values(rng, (n, d), pick(rng, [[*finite, np.nan]] * 5 + [EXTREMES]))
    X = X.astype(pick(rng, [np.float32, np.float64]))
    weights = pick(rng, [None, None, rng.integers(0, 3, n), rng.choice(positive, n)])
    stored = rng.random((n, d)) < pick(rng, [0, 0.02, 0.5])
    sparse = (X[stored], stored.nonzero()[1], np.r_[0, stored.sum(1).cumsum()], space, weights, 0)
    dense = (pick(rng, [X, X[::-1], np.broadcast_to(X[:1], X.shape)]), space, weights, 0)
    rows = device.hold_sparse(*sparse) if rng.random() < 0.3 else device.hold(*dense)
    units = np.nan_to_num(values(rng, (*shape, d), finite))
    codebook = device.upload(grid, space, units)
    totals = values(rng, (grid.units, d))
    mass = np.abs(values(rng, (grid.units, pick(rng, [1, d]))))
    sums = device.upload_sums(totals, mass)
    try:
        summary = device.summarize(rows)
    except ValueError:
        summary = device.summarize(device.hold(np.eye(3, d), space))
    a, b = rng.integers(grid.units, size=(2, 4))
    kind, sigma = pick(rng, _core.NEIGHBORHOODS), pick(rng, [0.0, 0.7, 2.0, *positive])
    trainer = pick(rng, ["cheapest", "direct", "table"])

    def train_online(*arguments):
        *stages, seed, first_epoch, callback = arguments
        return device.train_online(
            *stages,
            seed=seed,
            first_epoch=first_epoch,
            trainer=trainer,
            on_epoch=callback,
            on_progress=callback,
        )

    def restore(kind, state):
        return lambda *parts: kind.__new__(kind).__setstate__(state(parts))

    def summary_state(parts):
        return dict(zip(summary.__getstate__(), [*parts[:-1], float(parts[-1])], strict=True))

    stages = (np.array([3, 60]), np.array([sigma, 0.5]), np.array([pick(rng, [0, 1, 0.3]), 0.1]))
    return [
        (_core.Device, ("cpu", 2)),
        (_core.Grid, geometry),
        (_core.Space, measure),
        (restore(_core.Grid, tuple), geometry),
        (restore(_core.Space, tuple), measure),
        (restore(_core.Summary, summary_state), tuple(summary.__getstate__().values())),
        (_core.Grid.positions, (grid,)),
        (_core.Grid.neighbors, (grid,)),
        (_core.Grid.are_neighbors, (grid, a, b)),
        (_core.Grid.distance, (grid, a, b)),
        (_core.Grid.offset, (grid, a, b)),
        (_core.Grid.pull, (grid, a, b, kind, sigma)),
        (_core.Summary.__add__, (summary, summary)),
        (_core.Rows.__len__, (rows,)),
        (_core.Codebook.download, (codebook,)),
        (_core.Sums.download, (sums,)),
        (_core.epoch_order, (n, 1, 2)),
        (_core.unit_distances, (space, units.reshape(-1, d), a, b)),
        (lambda *given: device.summarize(device.hold(*given)), dense),
        (lambda *given: device.summarize(device.hold_sparse(*given)), sparse),
        (_core.Device.upload, (device, grid, space, units)),
        (_core.Device.upload_sums, (device, totals, mass)),
        (_core.Device.summarize, (device, rows)),
        (_core.Device.gather, (device, rows, rng.integers(max(n, 1), size=5))),
        (_core.Device.initial_map, (device, rows, summary, grid, pick(rng, _core.INITS), 0, 2)),
        (_core.Device.main_spreads, (device, rows, summary)),
        (_core.Device.predict, (device, rows, codebook)),
        (_core.Device.winners, (device, rows, codebook, pick(rng, [1, 2, min(grid.units, 30)]))),
        (_core.Device.distances, (device, rows, codebook)),
        (_core.Device.sum_by_winner, (device, rows, codebook)),
        (
            lambda *given: device.predict(rows, device.smooth(*given)),
            (sums, codebook, kind, sigma),
        ),
        (train_online, (rows, codebook, kind, *stages, 0, 0, lambda *_: None)),
    ]


def accepted_calls(rng):
    """Draws again where the core refuses the extreme values that the handles are made from."""
    for _ in range(100):
        with contextlib.suppress(ValueError):
            return valid_calls(rng)
    raise AssertionError("The core refuses everything.")


def misshapen(rng, array):
    unaligned = np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1)
    return pick(
        rng,
        [
            array[1:],
            array[:0],
            array[..., ::2],
            array[..., ::-1],
            array[None],
            array.T,
            array.ravel(),
            np.asfortranarray(array),
            np.concatenate([array, array]),
            unaligned.reshape(array.shape),
            array.astype(pick(rng, ["f2", ">f8", "i1", "u2", "?", "c16", "O", "U3"])),
            array - 1,
            array + 1,
            -array,
            np.full(array.shape, np.nan),
            array.sum(),
        ],
    )


def fuzz(seed, rounds):
    """Counts the calls that were answered and those that were refused."""
    rng = np.random.default_rng(seed)
    answered = refused = 0
    others = accepted_calls(rng)
    for round_ in range(rounds):
        calls = accepted_calls(rng)
        for (function, valid), (_, foreign) in zip(calls, others, strict=True):
            for changes in [0, 1, 1, 2]:
                arguments = list(valid)
                for at in rng.integers(len(valid), size=changes):
                    junk = [pick(rng, SCALARS), pick(rng, CONTAINERS), pick(rng, foreign)]
                    junk += [foreign[at]] * 3
                    if isinstance(valid[at], np.ndarray):
                        junk += [misshapen(rng, valid[at])] * 6
                    arguments[at] = pick(rng, junk)
                print(round_, function.__name__, [type(x).__name__ for x in arguments], flush=True)
                try:
                    function(*arguments)
                    answered += 1
                except (ValueError, TypeError):
                    refused += 1
        others = calls
    return answered, refused


@pytest.mark.parametrize("seed", range(3))
def test_any_arguments_get_an_answer_or_an_exception(seed):
    result = subprocess.run(
        [sys.executable, "-X", "faulthandler", __file__, str(seed), "60"],
        capture_output=True,
        text=True,
        timeout=300,
    )
    last_line = result.stdout.splitlines()[-1:]
    assert result.returncode == 0, f"{last_line}\n{result.stderr}"
    answered, refused = map(int, last_line[0].split())
    assert min(answered, refused) > 2000


@pytest.fixture
def scene():
    device, space = _core.Device(), _core.Space("euclidean", np.ones(3))
    X = np.random.default_rng(0).normal(size=(20, 3))
    return device, space, X, device.upload(_core.Grid(2, 2), space, X[:4].reshape(2, 2, 3))


def test_rows_keep_their_arrays_and_outlive_their_device(scene):
    device, space, X, codebook = scene
    rows = _core.Device().hold(X.copy(), pickle.loads(pickle.dumps(space)), np.ones(20))
    # These would take the copy's memory, if it had been freed.
    litter = [np.full_like(X, np.inf) for _ in range(50)]
    assert (device.predict(rows, codebook) == device.predict(device.hold(X, space), codebook)).all()
    del litter


def test_rows_in_use_are_refused_to_a_callback(scene):
    device, space, X, codebook = scene
    rows = device.hold(X, space)
    with pytest.raises(ValueError, match="in use"):
        device.train_online(
            rows, codebook, "gaussian", [40], [1], [0.1], on_epoch=lambda *_: device.summarize(rows)
        )
    assert device.summarize(rows).total_weight == 20


def test_handles_of_another_space_are_refused(scene):
    device, _, X, codebook = scene
    for space in [_core.Space("cosine", np.ones(3)), _core.Space("euclidean", [1, 0, 1])]:
        with pytest.raises(ValueError, match="different spaces"):
            device.predict(device.hold(X, space), codebook)


@pytest.mark.parametrize(
    ("indices", "indptr"),
    [
        ([0, 3], [0, 2]),
        ([-1, 0], [0, 2]),
        ([1, 0], [0, 2]),
        ([1, 1], [0, 2]),
        ([0, 1], [0, 3]),
        ([0, 1], [-1, 2]),
        ([0, 1], [0, 2, 1]),
    ],
)
def test_a_broken_sparse_structure_is_refused(scene, indices, indptr):
    device, space, *_ = scene
    with pytest.raises(ValueError, match="Sparse rows"):
        device.hold_sparse(np.ones(2), indices, indptr, space)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(*fuzz(int(sys.argv[1]), int(sys.argv[2])))
