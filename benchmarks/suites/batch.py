"""Batch training: ten epochs from the same random rows, and the closing pass for `labels_`."""

from functools import partial

import numpy as np

import flashsom
from benchmarks import ours, peers
from benchmarks.table import at_least, at_most, errors, errors_text
from benchmarks.timing import best, in_turn
from benchmarks.workloads import HELD_OUT, LARGE, NOISE


def against_peers(workloads):
    """Ten batch epochs, in seconds. Errors are quantization, topographic."""
    for w in workloads(*LARGE, *HELD_OUT):
        job = (w.X, w.start, w.sigmas)
        our = best(partial(ours.batch_fit, *job), 2)
        our_errors = errors_text(errors(our.result, w.X))
        for peer, fit, target in (
            ("fastersom", peers.fastersom_fit, 5 if w.name == "cells10" else 10),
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


def options(workloads):
    """What gaps, metrics, scales and weights cost in ten batch epochs, in seconds."""
    for w in workloads("cells", "flow"):
        rng = np.random.default_rng(0)
        gappy = np.where(rng.random(w.X.shape) < 0.1, np.nan, w.X)
        fit = partial(ours.batch_fit, X=w.X, start=w.start, sigmas=w.sigmas)
        plain = partial(ours.plain_batch_fit, w.X, w.start, w.sigmas)
        against_plain = {
            "10% missing": partial(fit, X=gappy),
            "manhattan": partial(fit, metric="manhattan"),
            "chebyshev": partial(fit, metric="chebyshev"),
        }
        against_usual = {
            "cosine": partial(fit, metric="cosine"),
            "scale='std'": partial(fit, scale="std"),
            "sample_weight": partial(fit, sample_weight=rng.uniform(0.5, 2, len(w.X))),
        }
        for name, base, calls, target in (
            ("unpruned Euclidean", plain, against_plain, 3),
            ("ordinary", fit, against_usual, 1.2),
        ):
            base_seconds, *times = in_turn([base, *calls.values()])
            for option, seconds in zip(calls, times, strict=True):
                yield {
                    "workload": w.name,
                    "option": option,
                    "time": seconds,
                    "against": name,
                    "its time": base_seconds,
                    "cost": seconds / base_seconds,
                    "target": at_most(seconds / base_seconds, target),
                }
