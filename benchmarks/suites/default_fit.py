"""The time to a finished map, whose early epochs see a sample of the rows."""

from functools import partial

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
