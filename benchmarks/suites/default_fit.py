"""The time to a finished map, whose early epochs see a sample of the rows."""

from functools import partial

import numpy as np

import flashsom
from benchmarks.table import at_least, errors, errors_text, verdict
from benchmarks.timing import in_turn
from benchmarks.workloads import HELD_OUT, LARGE

TARGETS = {"cells10": 8, "pixels": 8, "cells": 5, "fashion": 4, "embeddings": 4, "bigmap": 3}


def against_full_epochs(workloads):
    """The default fit against `epochs=30`, in seconds. Errors are quantization, topographic."""
    for init in ("pca", "corners"):
        for w in workloads(*LARGE, *HELD_OUT):
            make = partial(flashsom.SOM, w.shape, init=init, verbose=False)
            soms = make(), make(epochs=30)
            default, full = in_turn([partial(som.fit, w.X) for som in soms], budget=1)
            ours, theirs = (errors(som.weights_, w.X) for som in soms)
            target = TARGETS.get(w.name) if init == "pca" else None
            yield {
                "workload": w.name,
                "init": init,
                "default": default,
                "epochs=30": full,
                "ratio": full / default,
                "target": at_least(full / default, target) if target else "",
                "passes": soms[0].history_["rows"].sum() / len(w.X),
                "errors": errors_text(ours),
                "of epochs=30": errors_text(theirs),
                "as good": verdict(ours[0] <= 1.005 * theirs[0] and ours[1] <= theirs[1] + 0.02),
            }


def with_rare_population(X, seed):
    """A thousandth of the rows become a tight group, as far from one row as rows are apart."""
    rng, X = np.random.default_rng(seed), X.copy()
    rare = rng.permutation(len(X)) < len(X) // 1000
    centre = X[rng.integers(len(X))] + rng.standard_normal(X.shape[1]) * X.std(axis=0) * 2**0.5
    X[rare] = rng.normal(centre, X.std(axis=0) / 3, (rare.sum(), X.shape[1]))
    return X, rare


def best_f1(units, rare):
    """The F1 score of the set of units that picks out the rare rows best."""
    hits, found = np.bincount(units), np.bincount(units, rare)
    order = np.argsort(-found / np.maximum(hits, 1))
    return np.max(2 * np.cumsum(found[order]) / (np.cumsum(hits[order]) + rare.sum()))


def rare_population(workloads):
    """How well units pick out a planted 0.1% of the rows: the mean F1 over eight plantings."""
    for w in workloads(*LARGE, *HELD_OUT):
        scores = [
            [
                best_f1(flashsom.SOM(w.shape, epochs=epochs, verbose=False).fit(X).labels_, rare)
                for epochs in (None, 30)
            ]
            for X, rare in (with_rare_population(w.X, seed) for seed in range(8))
        ]
        default, full = np.mean(scores, axis=0)
        yield {
            "workload": w.name,
            "default": default,
            "epochs=30": full,
            "as good": verdict(default >= full - 0.05),
        }
