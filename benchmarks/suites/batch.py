"""Batch training: ten epochs from the same random rows, and the closing pass for `labels_`."""

from functools import partial

import numpy as np

import flashsom
from benchmarks import ours, peers
from benchmarks.table import at_least, at_most, errors, errors_text
from benchmarks.timing import best, in_turn
from benchmarks.workloads import HELD_OUT, LARGE, NOISE

# Times fastersom; 10 elsewhere.
TARGETS = {"cells10": 5, "cells": 12, "embeddings": 6, "noise100": 3.5}


def against_peers(workloads):
    """Ten batch epochs, in seconds. Errors are quantization, topographic."""
    for w in workloads(*LARGE, *HELD_OUT, "noise100"):
        job = (w.X, w.start, w.sigmas)
        our = best(partial(ours.batch_fit, *job), 2)
        our_errors = errors_text(errors(our.result, w.X))
        for peer, fit, target in (
            ("fastersom", peers.fastersom_fit, TARGETS.get(w.name, 10)),
            ("faiss + SciPy", peers.faiss_loop_fit, 2),
            ("fastersom, batch_size=512", partial(peers.fastersom_fit, batch_size=512), None),
        ):
            fit(w.X[:1000], w.start, w.sigmas[:2])  # imports and warms up
            if target:
                seconds, weights = best(partial(fit, *job), 2)
            else:
                seconds = peers.ten_epochs_from_two(fit, *job)
            yield {
                "workload": w.name,
                "peer": peer,
                "ours": our.seconds,
                "theirs": seconds,
                "ratio": seconds / our.seconds,
                "target": at_least(seconds / our.seconds, target) if target else "",
                "our errors": our_errors,
                "their errors": errors_text(errors(weights, w.X)) if target else "",
            }


def against_super_kmeans(workloads):
    """A batch epoch against an iteration of faiss's approximate SuperKMeans, in seconds."""
    for w in workloads("fashion", "embeddings"):
        # Ten epochs and the labels are eleven searches.
        our = best(partial(ours.batch_fit, w.X, w.start, w.sigmas), 2).seconds / 11
        their, wrong = peers.super_kmeans(w.X, w.units)
        yield {
            "workload": w.name,
            "ours": our,
            "theirs": their,
            "ratio": their / our,
            "its wrong winners": wrong,
        }


def on_noise(workloads):
    """Ten batch epochs on Gaussian noise, where there is nothing to prune, in seconds."""
    for w in workloads(*NOISE):
        job = (w.X, w.start, w.sigmas)
        usual, plain = in_turn([partial(ours.batch_fit, *job), partial(ours.plain_batch_fit, *job)])
        yield {
            "workload": w.name,
            "ours": usual,
            "plain search": plain,
            "cost": usual / plain,
            "target": at_most(usual / plain, 1.05),
        }


def corner_start(workloads):
    """The corner start, as a whole fit of no epochs, against a tenth of a ten-epoch fit."""
    for w in workloads(*LARGE):
        som = flashsom.SOM(w.shape, init="corners", epochs=0, verbose=False)
        corners = best(partial(som.fit, w.X)).seconds
        epoch = best(partial(ours.batch_fit, w.X, w.start, w.sigmas)).seconds / 10
        yield {
            "workload": w.name,
            "corners, s": corners,
            "an epoch, s": epoch,
            "epochs": corners / epoch,
            "target": at_most(corners / epoch, 5),
        }


def awkward(w):
    """By name: rows, parameters, and the most that they may cost in ordinary calls."""
    rng = np.random.default_rng(0)
    gappy, far, repeated = w.X.copy(), w.X.copy(), w.X.copy()
    gappy[rng.random(w.X.shape) < 0.01] = np.nan
    far[len(far) // 2, 1] = 999_999_999
    repeated[rng.random(len(w.X)) < 0.9] = w.X[0]
    return {
        "1% missing": (gappy, {}, 2),
        "cosine, 1% missing": (gappy, {"metric": "cosine"}, 3),
        "manhattan": (w.X, {"metric": "manhattan"}, 4),
        "one cell of 999,999,999": (far, {}, 2),
        "lognormal": (np.exp(w.X / w.X.std()), {}, 2),
        "90% identical rows": (repeated, {}, 2),
        "cosine": (w.X, {"metric": "cosine"}, 1.2),
        "scale='std'": (w.X, {"scale": "std"}, 1.2),
    }


def options(workloads):
    """What awkward rows and options cost, in ordinary default fits and `predict`s."""

    def seconds(model, X, y=None):
        calls = partial(model.fit, X, y), partial(model.predict, X)
        return np.array([best(call, 0.3, 0).seconds for call in calls])

    for w in workloads("cells", "bigmap", "fashion", *HELD_OUT):
        make = partial(flashsom.SOM, w.shape, verbose=False)
        ordinary = seconds(make(), w.X)
        costs = {
            option: (seconds(make(**parameters), X) / ordinary, target)
            for option, (X, parameters, target) in awkward(w).items()
        }
        classes = flashsom.SOM((2, 4), verbose=False).fit(w.X).labels_
        few = np.where(np.random.default_rng(0).random(len(classes)) < 0.9, np.nan, classes)
        labelled, partly = (seconds(flashsom.SOMClassifier(make()), w.X, y) for y in (classes, few))
        costs["a classifier, 90% unlabelled"] = partly / labelled, 2
        for option, (cost, target) in costs.items():
            yield {
                "workload": w.name,
                "option": option,
                "fit": cost[0],
                "predict": cost[1],
                "target": at_most(cost.max(), target),
            }
