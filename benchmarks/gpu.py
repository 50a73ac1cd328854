"""`python -m benchmarks.gpu`: flashsom against its peers on one GPU.

Each job is timed with the rows already on the GPU, and with the rows in a NumPy array. Every
contender's result ends in a NumPy array, the only place where fastersom can leave it. Our own times
are printed even where a peer is missing.
"""

import argparse
import importlib.util
from functools import cache, partial

import numpy as np
import torch

import flashsom
from benchmarks import ours, peers, workloads
from benchmarks.table import at_least, errors_text, print_tables
from benchmarks.timing import best
from benchmarks.workloads import Workload
from flashsom.sources.gpu_arrays import to_host

WARM_ROWS = 500_000  # a first call on these compiles a peer's kernels
FACES_EPOCHS = 5000
LOOP_EPOCHS = 20  # the CuPy loop costs the same at every step, so a few stand for all


@cache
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


def installed(package):
    return importlib.util.find_spec(package) is not None


def warm_best(call, X, *arguments, **options):
    call(X[:WARM_ROWS], *arguments, **options)
    return best(partial(call, X, *arguments, **options), budget=0.3, pause=0)


def fastest(peers_by_name, *arguments):
    """The name and timing of the fastest peer. One that fails costs no other figure."""
    timed = {}
    for name, call in peers_by_name.items():
        try:
            timed[name] = warm_best(call, *arguments)
        except Exception as error:
            print(f"\n{name} failed: {error!r}\n")
    return min(timed.items(), key=lambda item: item[1].seconds, default=("none", None))


def addmm_argmin(X, weights):
    squares = (weights * weights).sum(1)
    chunks = X.split(max(1, 2**28 // len(weights)))
    return torch.cat([torch.addmm(squares, part, weights.T, alpha=-2).argmin(1) for part in chunks])


def torch_predict(weights, X):
    return addmm_argmin(torch.as_tensor(X).cuda(), weights).cpu().numpy()


def torch_fit(X, start, sigmas):
    """Batch epochs as a user would write them, with the closing pass for the labels."""
    X, weights = torch.as_tensor(X).cuda(), torch.tensor(start).cuda().flatten(0, 1)
    steps = [torch.arange(side).cuda() for side in start.shape[:2]]
    for sigma in sigmas:
        units = addmm_argmin(X, weights)
        totals = torch.zeros_like(weights).index_add_(0, units, X)
        sums = torch.column_stack([totals, torch.bincount(units, minlength=len(weights))])
        down, across = (torch.exp(-0.5 * ((at[:, None] - at) / sigma) ** 2) for at in steps)
        sums = (across @ (down @ sums.view(len(down), -1)).view(*start.shape[:2], -1)).flatten(0, 1)
        weights = torch.where(sums[:, -1:] > 0, sums[:, :-1] / sums[:, -1:], weights)
    addmm_argmin(X, weights).cpu()
    return weights.cpu().numpy().reshape(start.shape)


def row(job, data, place, our, peer, their, results, target=2):
    """`our` and `their` are seconds."""
    return {
        "job": job,
        "data": data,
        "rows on": place,
        "ours, ms": 1000 * our,
        "peer": peer,
        "theirs, ms": 1000 * their if their else "",
        "ratio": their / our if their else "",
        "target": at_least(their / our, target) if their else "",
        "results": results,
    }


def map_errors(weights, X):
    som = flashsom.SOM.from_weights(weights, device="cuda")
    return errors_text((som.quantization_error(X), som.topographic_error(X)))


def batch(X, start, sigmas):
    """Our map, and the cells of its row in the table."""
    our = warm_best(ours.batch_fit, X, start, sigmas, device="cuda")
    fits = {"addmm + argmin": torch_fit}
    if installed("fastersom"):
        fits["fastersom"] = partial(peers.fastersom_fit, device="cuda")
    peer, their = fastest(fits, X, start, sigmas)
    errors = "; theirs ".join(map_errors(timed.result, X) for timed in (our, their) if timed)
    return our.result, (our.seconds, peer, their and their.seconds, f"errors {errors}")


def predict(X, weights):
    som = flashsom.SOM.from_weights(weights, device="cuda")
    our = warm_best(lambda rows: to_host(som.predict(rows)), X)
    searches = {
        "addmm + argmin": partial(torch_predict, torch.tensor(weights).cuda().flatten(0, 1))
    }
    if installed("fastersom"):
        searches["fastersom"] = peers.fastersom_with(weights, device="cuda").predict
    peer, their = fastest(searches, X)
    same = f"{np.mean(their.result == our.result):.3%} the same" if their else ""
    return our.seconds, peer, their and their.seconds, same


def batch_and_predict(load, size, shape, options):
    n, d = min(size[0], options.rows or size[0]), size[1]
    made = partial(real_or_made, load, n, d) if load else partial(clusters, n, d)
    w = Workload("", made, tuple(min(side, options.side or side) for side in shape), n)
    data = f"{n:,} × {d} on {w.shape[0]}×{w.shape[1]}"
    for place, X in (("GPU", torch.tensor(w.X).cuda()), ("host", w.X)):
        weights, cells = batch(X, w.start, w.sigmas)
        yield row("batch, 10 epochs", data, place, *cells)
        yield row("predict", data, place, *predict(X, weights))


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


def online(options):
    X = real_or_made(workloads.faces, 100, 4096).astype(np.float32)[: options.rows]
    side, epochs = min(20, options.side or 20), options.epochs
    start = np.random.default_rng(0).uniform(X.min(0), X.max(0), (side, side, 4096))
    start = start.astype(np.float32)
    t = np.arange(epochs)
    sigmas = np.where(t < 100, 10 * np.exp(-t / 400), 0.01)
    rates = np.where(t < 100, np.exp(-t / 400), 0.1)
    som = flashsom.SOM(
        init=start, algorithm="online", sigma=sigmas, learning_rate=rates, device="cuda"
    )
    our = warm_best(som.set_params(verbose=False).fit, X).seconds
    loops = {"CuPy loop, extrapolated": cupy_loop} if installed("cupy") else {}
    peer, loop = fastest(loops, X, start, sigmas[:LOOP_EPOCHS], rates[:LOOP_EPOCHS])
    their = loop and loop.seconds * epochs / min(epochs, LOOP_EPOCHS)
    job, data = f"online, {len(X) * epochs:,} steps", f"{len(X)} × 4,096 on {side}×{side}"
    error = f"quantization error {som.quantization_error(X):.3g}"
    yield row(job, data, "host", our, peer, their, error, target=50)


# The longest comes last, so that a time limit costs no other row.
JOBS = {
    "narrow": partial(batch_and_predict, None, (480_000, 34), (30, 30)),
    "bigmap": partial(batch_and_predict, None, (480_000, 34), (100, 100)),
    "wide": partial(batch_and_predict, workloads.fashion, (60_000, 784), (30, 30)),
    "faces": online,
    "largest": partial(batch_and_predict, None, (5_000_000, 60), (200, 200)),
}


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"some of {', '.join(JOBS)}")
    parser.add_argument("--rows", type=int, help="cut each data set to this size, for a trial run")
    parser.add_argument("--side", type=int, help="cut each side of a map to this size")
    parser.add_argument("--epochs", type=int, default=FACES_EPOCHS, help="of the online run")
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(JOBS):
        parser.error(f"{', '.join(unknown)}: the jobs are {', '.join(JOBS)}")
    print(flashsom.info())
    for peer in ("fastersom", "cupy"):
        if not installed(peer):
            print(f"{peer} is not installed, so nothing is compared with it.")
    print_tables(cells for job in options.jobs or JOBS for cells in JOBS[job](options))


if __name__ == "__main__":
    main()
