"""Online training, each package with its own default neighbourhood and schedule."""

from functools import partial

import flashsom
from benchmarks import peers
from benchmarks.table import at_least, errors, errors_text
from benchmarks.timing import best
from benchmarks.workloads import HELD_OUT, LARGE

TARGETS = {"faces": 1000, "iris": 5, "cells10": 5}
# Steps × units × features allowed to a run. A longer schedule is squeezed, not cut short, so it
# keeps its share of wide and narrow neighbourhoods.
OUR_WORK, FINAL_WORK, HEAT_WORK = 1e11, 2.5e9, 3e8
# R builds a table of units × units distances in every run, which takes minutes on larger maps.
R_MAX_UNITS = 2000


def faces_run(shape):
    """100 epochs of ordering and 4,900 in which the winner alone learns."""
    schedules = flashsom.schedules
    return flashsom.SOM(
        shape,
        init="uniform",
        epochs=5000,
        sigma=schedules.Piecewise({0: schedules.Exponential(10, 400), 100: 0.01}),
        learning_rate=schedules.Piecewise({0: schedules.Exponential(1, 400), 100: 0.1}),
    )


def against_peers(workloads):
    """µs per step against the fastest of numbasom, pyFlowSOM, R's kohonen and MiniSom."""
    for w in workloads("faces", "iris", *LARGE, *HELD_OUT):
        n, d = w.X.shape
        whole = max(n, 500 * w.units)
        our_steps, final_steps, heat_steps = (
            min(whole, int(work / (w.units * d))) for work in (OUR_WORK, FINAL_WORK, HEAT_WORK)
        )
        som = (
            faces_run(w.shape) if w.name == "faces" else flashsom.SOM(w.shape, epochs=our_steps / n)
        )
        som.set_params(algorithm="online", random_state=0, verbose=False)
        our_steps = round(som.epochs * n)
        our = best(partial(som.fit, w.X), 1.5).seconds / our_steps

        heats = {
            name: run(w.X, w.shape, min(heat_steps, 10_000))[0]
            for name, run in peers.ONLINE.items()
            if name != "R kohonen" or w.units <= R_MAX_UNITS
        }
        peer = min(heats, key=heats.get)
        their, weights = peers.ONLINE[peer](w.X, w.shape, final_steps)
        their = min(their, heats[peer])
        yield {
            "workload": w.name,
            "peer": peer,
            "ours": our * 1e6,
            "theirs": their * 1e6,
            "ratio": their / our,
            "target": at_least(their / our, TARGETS.get(w.name, 10)),
            "our steps": our_steps,
            "our errors": errors_text(errors(som.weights_, w.X)),
            "their steps": final_steps,
            "their errors": errors_text(errors(weights, w.X)),
        }
