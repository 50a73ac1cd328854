"""Wall-clock times on a noisy machine: the best of several runs, within a budget."""

import gc
import time
from typing import Any, NamedTuple

import numpy as np


class Timed(NamedTuple):
    seconds: float
    result: Any


def once(call):
    # With torch loaded, a full collection takes half a second, whichever call sets it off.
    gc.disable()
    try:
        began = time.perf_counter()
        result = call()
        return Timed(time.perf_counter() - began, result)
    finally:
        gc.enable()


def best(call, budget=1.0, pause=0.15):
    """The fastest of as many runs as start within `budget` seconds, and the last one's result."""
    # The idle threads of OpenMP and OpenBLAS spin for a while, which would slow the next contender.
    time.sleep(pause)
    deadline = time.perf_counter() + budget
    fastest, result = once(call)
    while time.perf_counter() < deadline:
        seconds, result = once(call)
        fastest = min(fastest, seconds)
    return Timed(fastest, result)


def in_turn(calls, budget=4.0):
    """Each call's best seconds. They take turns, twice at least, so that noise hits all alike."""
    deadline = time.perf_counter() + budget
    rounds = []
    while len(rounds) < 2 or time.perf_counter() < deadline:
        rounds.append([once(call).seconds for call in calls])
    return np.min(rounds, axis=0).tolist()


def sgemm_rate():
    """The float32 operations per second of NumPy's matrix product, on all cores."""
    a, b, out = np.random.default_rng(0).random((3, 2048, 2048), np.float32)
    return 2 * len(a) ** 3 / best(lambda: np.matmul(a, b, out=out), 2).seconds
