"""Ctrl-C, fork, threads, leaks and the end of memory."""

import gc
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from flashsom import SOM

X = np.random.default_rng(0).normal(size=(4000, 16))


LONG_CALLS = {
    "batch": lambda som: som.set_params(epochs=10**6).fit(X),
    "online": lambda som: som.set_params(shape=(60, 60), algorithm="online", epochs=10**4).fit(X),
    "initial map": lambda som: som.set_params(init="trials", n_trials=10**8).fit(X),
    "search": lambda som: som.predict(np.broadcast_to(X[0], (10**8, 16))),
}


@pytest.mark.parametrize("call", LONG_CALLS)
@pytest.mark.too_long_to_emulate
def test_ctrl_c_stops_a_long_call_and_the_earlier_map_stays(device, call):
    frame = pd.DataFrame(X).rename(columns=str) if call != "search" else X
    som = SOM((30, 30), epochs=1, device=device).fit(frame)
    before, sent = som.map_, []

    def interrupt():
        sent.append(time.process_time())
        signal.raise_signal(signal.SIGINT)

    # The timer needs the GIL, so this also shows that native work lets go of it.
    timer = threading.Timer(0.3, interrupt)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            LONG_CALLS[call](som.set_params(n_jobs=1))
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)
    # The processor's time, unlike the clock's, does not grow on a busy machine.
    assert time.process_time() - sent[0] < 0.5
    assert som.map_ is before
    assert_array_equal(som.predict(frame), som.labels_)


def test_a_failed_fit_keeps_the_earlier_map_and_its_names():
    som = SOM((2, 2)).fit(pd.DataFrame(X[:, :2], columns=["a", "b"]))
    before = dict(vars(som))
    with pytest.raises(ZeroDivisionError):
        som.fit(X, callback=lambda *_: 1 / 0)
    assert all(getattr(som, name) is value for name, value in before.items())


@pytest.mark.skipif(not hasattr(os, "fork"), reason="POSIX: fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_searches_and_trains():
    som = SOM((20, 20), epochs=3, n_jobs=3).fit(X)
    labels, weights = som.labels_, som.weights_

    def child():
        assert_array_equal(som.predict(X), labels)
        assert_array_equal(som.fit(X).weights_, weights)

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(120)
    assert process.exitcode == 0


def test_threads_share_one_fitted_map(device):
    trained = SOM((20, 20), epochs=3).fit(X)
    som = SOM.from_weights(trained.weights_, n_jobs=2, device=device)
    with ThreadPoolExecutor(4) as pool:
        for first, units in enumerate(pool.map(lambda first: som.predict(X[first:]), range(24))):
            assert_array_equal(units, trained.labels_[first:])


@pytest.mark.too_long_to_emulate
def test_a_thousand_fits_leak_no_memory_or_threads(device):
    psutil = pytest.importorskip("psutil")

    def fit(times):
        for turn in range(times):
            algorithm = ("batch", "online")[turn % 2]
            som = SOM((8, 8), algorithm=algorithm, epochs=1, n_jobs=2, device=device)
            som.fit(X[:200].copy()).winners(X[:200], 2)
        gc.collect()
        return psutil.Process().memory_info().rss, psutil.Process().num_threads()

    (memory, threads), (memory_after, threads_after) = fit(100), fit(1000)
    # One leaked codebook in each fit would be 8 MB.
    assert memory_after - memory < 3e6
    assert threads_after <= threads


def test_what_no_machine_holds_is_refused_before_it_is_allocated():
    som, many = SOM.from_weights(np.ones((1000, 1000, 1))), np.broadcast_to(1.0, (10**7, 1))
    for call in (
        lambda: som.distances(many),
        lambda: som.winners(many, 10**6),
        lambda: som.hits(many[: 10**6], by=np.arange(10**6)),
        lambda: SOM((4000, 4000)).fit(np.eye(2, 100_000)),
        lambda: SOM(epochs=10**13).fit(X),
        lambda: SOM(algorithm="online", epochs=1e13).fit(X),
    ):
        with pytest.raises(MemoryError, match="GB of memory"):
            call()


@pytest.mark.skipif(sys.platform != "linux", reason="POSIX: only Linux enforces the limit")
def test_a_limit_on_the_address_space_gives_a_clear_refusal():
    script = """
import resource, numpy, psutil, flashsom
X = numpy.random.default_rng(0).random((20_000, 50))
som = flashsom.SOM((100, 100), epochs=0).fit(X[:99])
resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + 500_000_000,) * 2)
for call in (som.distances, flashsom.SOM((1000, 1000)).fit):
    try:
        call(X)
    except MemoryError as error:
        print(error)
print(len(som.predict(X)))
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    result, training, after = run.stdout.splitlines()
    assert result.startswith("A result of shape (20000, 100, 100) needs about 1.6 GB")
    assert training.startswith("Training a 1000×1000 map")
    assert after == "20000"


def test_the_readers_are_reached_from_a_bare_import():
    code = "import flashsom; print(flashsom.readers.open_rows.__name__)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "open_rows"
