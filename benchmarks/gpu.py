"""`python -m benchmarks.gpu`: flashsom against its peers on one GPU.

Both sides get the same tensor, already on the card. A row is left out when its peer is missing.
"""

import argparse
import importlib.util
from functools import partial

import numpy as np
import torch

import flashsom
from benchmarks import ours, peers, workloads
from benchmarks.table import at_least, errors_text, print_tables
from benchmarks.timing import best
from benchmarks.workloads import Workload

FACES_EPOCHS = 5000
LOOP_EPOCHS = 20  # the CuPy loop costs the same at every step, so a few stand for all


def clusters(n, d):
    """Thirty overlapping clusters in eight dimensions, turned into `d` with a little noise."""
    rng = np.random.default_rng(0)
    hidden = 2 * rng.standard_normal((30, 8), np.float32)[rng.integers(30, size=n)]
    hidden += rng.standard_normal((n, 8), np.float32)
    X = hidden @ rng.standard_normal((8, d), np.float32)
    return X + rng.standard_normal((n, d), np.float32)


def real_or_made(load, n, d):
    try:
        return load()
    except FileNotFoundError:
        print(f"\nThe data for {load.__name__} is absent, so it is made up.\n")
        return clusters(n, d)


def finished(call):
    def run():
        result = call()
        torch.cuda.synchronize()
        return result

    run()  # warms up
    return best(run)


def addmm_argmin(X, weights):
    squares = (weights * weights).sum(1)
    chunks = X.split(max(1, 2**28 // len(weights)))
    return torch.cat([torch.addmm(squares, part, weights.T, alpha=-2).argmin(1) for part in chunks])


def row(job, data, peer, our, their, target, note):
    ratio = their / our
    cells = {"job": job, "data": data, "peer": peer, "ours, s": our, "theirs, s": their}
    return cells | {"ratio": ratio, "target": at_least(ratio, target), "results": note}


def batch_and_predict(w):
    X = torch.as_tensor(w.X, device="cuda")
    data = f"{len(X):,} × {X.shape[1]} on {w.shape[0]}×{w.shape[1]}"
    job = (X, w.start, w.sigmas)
    fit = finished(partial(ours.batch_fit, *job, device="cuda"))
    som = flashsom.SOM.from_weights(fit.result, device="cuda")
    flat = torch.tensor(fit.result, device="cuda").flatten(0, 1)
    searches = {"addmm + argmin": partial(addmm_argmin, weights=flat)}

    if importlib.util.find_spec("fastersom"):
        their = finished(partial(peers.fastersom_fit, *job, device="cuda"))
        errors = [
            errors_text((m.quantization_error(X), m.topographic_error(X)))
            for m in (som, flashsom.SOM.from_weights(their.result, device="cuda"))
        ]
        note = "errors {}; theirs {}".format(*errors)
        yield row("batch, 10 epochs", data, "fastersom", fit.seconds, their.seconds, 2, note)
        searches["fastersom"] = peers.fastersom_with(fit.result, device="cuda").predict

    our = finished(partial(som.predict, X))
    timed = {name: finished(partial(search, X)) for name, search in searches.items()}
    peer = min(timed, key=lambda name: timed[name].seconds)
    same = torch.as_tensor(timed[peer].result, device="cuda") == our.result
    note = f"{same.double().mean():.3%} the same"
    yield row("predict", data, peer, our.seconds, timed[peer].seconds, 2, note)


def cupy_loop(X, start, sigmas, rates):
    import cupy

    X, weights = cupy.asarray(X), cupy.array(start.reshape(-1, X.shape[1]))
    places = cupy.asarray(np.indices(start.shape[:2], np.float32).reshape(2, -1).T)
    apart = ((places[:, None] - places) ** 2).sum(2)
    for sigma, rate in zip(sigmas.tolist(), rates.tolist(), strict=True):
        pulls = rate * cupy.exp(apart / (-2 * sigma**2))
        for x in X:
            towards = x - weights
            winner = (towards * towards).sum(1).argmin(keepdims=True)
            weights += pulls[winner].T * towards
    return weights.get()


def online(epochs):
    if not importlib.util.find_spec("cupy"):
        return
    X = real_or_made(workloads.faces, 100, 4096).astype(np.float32)
    start = np.random.default_rng(0).uniform(X.min(0), X.max(0), (20, 20, 4096)).astype(np.float32)
    t = np.arange(epochs)
    sigmas = np.where(t < 100, 10 * np.exp(-t / 400), 0.01)
    rates = np.where(t < 100, np.exp(-t / 400), 0.1)
    som = flashsom.SOM(
        (20, 20), init=start, algorithm="online", sigma=sigmas, learning_rate=rates, device="cuda"
    )
    our = finished(partial(som.set_params(verbose=False).fit, X)).seconds
    loop = finished(partial(cupy_loop, X, start, sigmas[:LOOP_EPOCHS], rates[:LOOP_EPOCHS]))
    their = loop.seconds * epochs / min(epochs, LOOP_EPOCHS)
    note = f"quantization error {som.quantization_error(X):.3g}; the loop is extrapolated"
    yield row(f"online, {100 * epochs:,} steps", "faces on 20×20", "CuPy", our, their, 50, note)


def table(rows, epochs):
    for load, shape in (
        (partial(clusters, 480_000, 34), (30, 30)),
        (partial(clusters, 480_000, 34), (100, 100)),
        (partial(real_or_made, workloads.fashion, 60_000, 784), (30, 30)),
    ):
        yield from batch_and_predict(Workload("", load, shape, rows))
    yield from online(epochs)
    # The longest comes last, so that a time limit costs no other row.
    largest = partial(clusters, rows or 5_000_000, 60)
    yield from batch_and_predict(Workload("", largest, (200, 200)))


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--rows", type=int, help="cut each data set to this size, for a trial run")
    parser.add_argument("--epochs", type=int, default=FACES_EPOCHS, help="of the online run")
    options = parser.parse_args()
    print(flashsom.info())
    for peer in ("fastersom", "cupy"):
        if not importlib.util.find_spec(peer):
            print(f"{peer} is not installed, so its rows are left out.")
    print_tables(table(options.rows, options.epochs))


if __name__ == "__main__":
    main()
