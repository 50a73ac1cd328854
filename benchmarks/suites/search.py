"""Winner search on a map trained at the defaults, and the measures that are built on it."""

from functools import partial

import numpy as np

import flashsom
from benchmarks import ours, peers
from benchmarks.table import at_least, at_most
from benchmarks.timing import best, sgemm_rate
from benchmarks.workloads import HELD_OUT, LARGE

TARGETS = {"cells10": 4, "cells": 4, "embeddings": 3}  # times the fastest peer; 2 elsewhere


def against_peers(workloads):
    """Winners of all rows, in seconds, against the fastest peer on each workload."""
    rate = sgemm_rate()
    for w in workloads(*LARGE, *HELD_OUT):
        som = ours.default_map(w)
        searches = peers.searches(som.weights_)
        heats = {name: best(partial(f, w.X[:16384]), 0.3).seconds for name, f in searches.items()}
        finalists = [name for name in heats if heats[name] <= 2 * min(heats.values())]
        finals = {name: best(partial(searches[name], w.X)) for name in finalists}
        peer, their = min(finals.items(), key=lambda item: item[1].seconds)
        our = best(partial(som.predict, w.X))
        share = 2 * w.X.size * w.units / rate / our.seconds
        yield {
            "workload": w.name,
            "peer": peer,
            "ours": our.seconds,
            "theirs": their.seconds,
            "ratio": their.seconds / our.seconds,
            "target": at_least(their.seconds / our.seconds, TARGETS.get(w.name, 2)),
            "same winners": f"{np.mean(our.result == their.result):.3%}",
            f"2nKd per second over SGEMM's {rate / 1e9:.0f} GFLOP/s": share,
            "its target": at_least(share, 0.7) if w.name in ("cells", "bigmap", "fashion") else "",
        }


def one_row(workloads):
    """`predict` of one row on a 30×30 map against MiniSom's `winner`, in µs."""
    for w in workloads("cells", "fashion"):
        som = ours.default_map(w)
        rows = w.X[:200]
        our, their = (
            best(lambda f=f, items=items: list(map(f, items))).seconds / len(rows) * 1e6
            for f, items in (
                (som.predict, rows[:, None]),
                (peers.minisom_with(som.weights_).winner, rows),
            )
        )
        yield {
            "workload": w.name,
            "ours": our,
            "MiniSom": their,
            "ratio": their / our,
            "target": at_least(their / our, 1),
        }


MEASURES = (
    "distortion",
    "topographic_product",
    "trustworthiness",
    "kaski_lagus_error",
    "purity",
    "explained_variance",
)


def measures(workloads):
    """`embed` and each measure, in seconds and in `predict`s; "a few" is taken as five."""
    for w in workloads("cells"):
        som = ours.default_map(w)
        predict, units = best(partial(som.predict, w.X))
        calls = {
            name: partial(getattr(som, name), w.X)
            for name in ("embed", "quantization_error", "topographic_error")
        }
        calls |= {m: partial(getattr(flashsom.metrics, m), som, w.X, units % 7) for m in MEASURES}
        for name, call in calls.items():
            seconds = best(call, 0.5).seconds
            yield {
                "call": name,
                "time": seconds,
                "predicts": seconds / predict,
                "target": at_most(seconds / predict, 5),
            }
