"""Data larger than memory: `python -m benchmarks.large_data [stream] [huge] [dask] ...`.

The rows are the cytometry cells, repeated with noise. Files are made in `--folder`, or in a
temporary one. Memory is read as Linux reports it: resident pages that are not a file's.
"""

import argparse
import contextlib
import os
import tempfile
import threading
import time
from pathlib import Path
from unittest import mock

import numpy as np
import psutil

from benchmarks import table, timing, workloads
from flashsom import SOM


def repeated_cells(features=24):
    """Endless batches of cells. Features past the 24 markers are mixtures of them."""
    rng, cells = np.random.default_rng(0), workloads.cells().astype(np.float32)
    cells = np.hstack([cells, cells @ rng.standard_normal((24, features - 24), np.float32) / 5])
    while True:
        yield cells + 0.05 * rng.standard_normal(cells.shape, np.float32)


def cells_file(path, count, features=24, dtype=np.float32):
    if not path.exists():
        rows = np.lib.format.open_memmap(path, "w+", dtype, (count, features))
        batches, first = repeated_cells(features), 0
        while first < count:
            batch = next(batches)[: count - first]
            rows[first : first + len(batch)] = batch
            first += len(batch)
        rows.flush()
    return np.load(path, mmap_mode="r")


def own_memory():
    memory = psutil.Process().memory_info()
    return memory.rss - memory.shared


def watched(call):
    """Seconds, processor seconds, the peak of the process's own memory in MB, and the result."""
    done, peak = threading.Event(), [own_memory()]

    def watch():
        while not done.wait(0.01):
            peak[0] = max(peak[0], own_memory())

    watcher, began = threading.Thread(target=watch), time.process_time()
    watcher.start()
    try:
        seconds, result = timing.once(call)
    finally:
        done.set()
        watcher.join()
    return seconds, time.process_time() - began, peak[0] / 1e6, result


def stream(folder, epochs):
    """A cached 4 GB file against the same rows in memory."""
    mapped = cells_file(folder / "stream.npy", 4 * 10**9 // 96)
    mapped[::40].sum()
    figures = {}
    for place in ("file", "memory"):
        X = mapped if place == "file" else np.array(mapped)
        som = SOM((30, 30), epochs=epochs, random_state=0, verbose=False)
        figures[place, "fit"] = watched(lambda som=som, X=X: som.fit(X))[:3]
        del som.labels_
        figures[place, "predict"] = watched(lambda som=som, X=X: som.predict(X))[:3]
    print(f"{mapped.shape} on 30×30, {epochs} epochs; the labels are {8e-6 * len(mapped):.0f} MB")
    for job in ("fit", "predict"):
        (seconds, busy, peak), (held, held_busy, _) = figures["file", job], figures["memory", job]
        print(
            f"  {job}: {seconds:.1f} s, {seconds / held:.2f}× the time in memory "
            f"({busy / held_busy:.2f}× the processor time; at most 1.3); "
            f"{peak - 8e-6 * len(mapped):.0f} MB beyond the labels (at most 500)"
        )


def huge(folder, epochs):
    """Past 2³¹ cells of data, from a file and in one piece, and past 2³¹ rows × units."""
    count, features = 2**31 // 1000 + 2000, 1000
    path = folder / "huge.npy"
    mapped = np.lib.format.open_memmap(path, "w+", np.float32, (count, features))
    # Only the rows past 2³¹ cells are not zero, so an index that wraps cannot find them.
    mapped[-1000:] = 1 + np.random.default_rng(0).random((1000, features))
    start = np.array([[np.zeros(features), np.ones(features)]])
    held = np.zeros((count, features), np.float32)
    held[-1000:] = mapped[-1000:]
    for X in (mapped, held):
        som = SOM(init=start, sigma=0, epochs=1, verbose=False).fit(X)
        np.testing.assert_allclose(som.weights_[0, 1], held[-1000:].mean(0, np.float64), rtol=1e-6)
        np.testing.assert_array_equal(som.labels_, np.arange(count) >= count - 1000)
    path.unlink()
    line = SOM.from_weights(np.arange(2.0**16).reshape(256, 256, 1))
    units = np.arange(2**16)[::-1]
    np.testing.assert_array_equal(line.predict(units[:, None] + 0.25), units)
    print(f"{count * features:,} cells from a file and in memory, and 2³² rows × units: right")


@contextlib.contextmanager
def on_two_workers(X):
    """The rows as a Dask array in the memory of two one-thread workers."""
    import dask.array as da
    from distributed import Client, LocalCluster, wait

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        mock.patch.dict(os.environ),  # Dask sets OMP_NUM_THREADS=1, in this process too.
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        blocks = np.array_split(X, 2)
        futures = [
            client.scatter(block, workers=[worker])
            for block, worker in zip(blocks, client.nthreads(), strict=True)
        ]
        rows = da.concatenate(
            [da.from_delayed(f, b.shape, b.dtype) for f, b in zip(futures, blocks, strict=True)]
        ).persist()
        wait(rows)
        SOM((2, 2), epochs=1).fit(rows)  # imports on the workers
        yield rows


def dask(folder, epochs):
    """Two one-thread workers against one two-thread process, on 100×100 with 1.7 million rows."""
    X = np.array(cells_file(folder / "dask.npy", 10 * len(workloads.cells())))
    som = SOM((100, 100), epochs=epochs, random_state=0, verbose=False)
    with on_two_workers(X) as rows:
        alone, shared = timing.in_turn(
            [
                lambda: som.set_params(n_jobs=2).fit(X),
                lambda: som.set_params(n_jobs=1).fit(rows).labels_.compute(),
            ]
        )
        marks = []
        som.set_params(epochs=3).fit(rows, callback=lambda *_: marks.append(_loopback_bytes()))
        moved = marks[2] - marks[1]
    print(
        f"{X.shape} on 100×100, {epochs} epochs: one process {alone:.2f} s, two workers "
        f"{shared:.2f} s: {alone / shared:.0%} of its speed (at least 80%); "
        f"{moved / 1e6:.1f} MB over loopback in each epoch, for {X.nbytes / 1e6:.0f} MB of rows"
    )


def _loopback_bytes():
    return psutil.net_io_counters(pernic=True)["lo"].bytes_recv


def epoch(folder, epochs):
    """Seconds per epoch for 50 features on 32×32, and what they imply for 10⁹ rows."""
    mapped = cells_file(folder / "epoch.npy", 10**7, 50)
    mapped[::20].sum()
    som, marks = SOM((32, 32), epochs=epochs, random_state=0, verbose=False), []
    clocks = time.perf_counter, time.process_time
    som.fit(mapped, callback=lambda *_: marks.append([clock() for clock in clocks]))
    seconds, busy = np.diff(marks, axis=0).mean(axis=0)
    print(
        f"{mapped.shape} on 32×32 from a cached file: {mapped.nbytes / 1e9:.1f} GB and "
        f"{seconds:.2f} s an epoch ({busy:.2f} s of processor time); an estimate for 10⁹ rows: "
        f"{100 * seconds:.0f} s an epoch"
    )


def default(folder, epochs):
    """The default fit against `epochs=30` on 10⁷ × 50 and 32×32, from a file and on Dask."""
    mapped = cells_file(folder / "epoch.npy", 10**7, 50)
    mapped[::20].sum()
    places = {"a file": contextlib.nullcontext(mapped), "Dask": on_two_workers(np.asarray(mapped))}
    for place, held in places.items():
        with held as rows:
            seconds, errors = [], []
            for count in (None, 30):
                som = SOM((32, 32), epochs=count, n_jobs=1 if place == "Dask" else 2, verbose=False)
                took, _ = timing.best(lambda som=som: np.asarray(som.fit(rows).labels_), 4)
                seconds.append(took)
                errors.append(table.errors_text(table.errors(som.weights_, mapped[::20])))
        print(
            f"{mapped.shape} on 32×32, {place}: {seconds[0]:.2f} s against {seconds[1]:.1f} s, "
            f"{seconds[1] / seconds[0]:.1f}× (at least 10); errors {errors[0]} against {errors[1]}"
        )


def main():
    parts = {part.__name__: part for part in (stream, huge, dask, epoch, default)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="|".join(parts), default=list(parts))
    parser.add_argument("--folder", type=Path, help="keeps the 6 GB of files for the next run")
    parser.add_argument("--epochs", type=int, default=10)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        for name in arguments.parts:
            parts[name](arguments.folder or Path(temporary), arguments.epochs)


if __name__ == "__main__":
    main()
