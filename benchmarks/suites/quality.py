"""How long the defaults take to a finished map, and how good it is."""

from functools import partial

import flashsom
from benchmarks import peers
from benchmarks.table import at_least, errors, errors_text, verdict
from benchmarks.timing import best
from benchmarks.workloads import HELD_OUT, LARGE

# MiniSom has no default length. It gets these steps × units × features, some five seconds' worth.
MINISOM_WORK, MINISOM_MAX_STEPS = 1.5e9, 50_000
FLOWSOM_MAX_WORK = 4e9  # rows × units × features; past it FlowSOM takes minutes


def defaults(workloads):
    """A map at each package's defaults, in seconds. No peer may be better in both errors."""
    import fastersom

    for w in workloads("faces", "iris", *LARGE, *HELD_OUT):
        our = best(partial(flashsom.SOM(w.shape, verbose=False).fit, w.X))
        our_errors = errors(our.result.weights_, w.X)
        make = partial(fastersom.SOM, *w.shape, random_state=0, device="cpu")
        make().fit(w.X[:1000])  # warms up
        # batch_size changes only how long it takes, and the default is slow on large maps.
        sizes = [{"batch_size": 512}] + [{}] * (w.units < 2000)
        seconds, som = min((best(partial(make(**s).fit, w.X)) for s in sizes), key=lambda t: t[0])
        steps = min(MINISOM_MAX_STEPS, int(MINISOM_WORK / (w.units * w.X.shape[1])))
        per_step, weights = peers.minisom_online(w.X, w.shape, steps)
        theirs = {
            "fastersom": (seconds, som.weights_.reshape(*w.shape, -1)),
            f"MiniSom, {steps:,} steps": (per_step * steps, weights),
        }
        if w.units <= len(w.X) and w.X.size * w.units <= FLOWSOM_MAX_WORK:
            theirs["FlowSOM"] = best(partial(peers.flowsom_fit, w.X, w.shape))
        for peer, (seconds, weights) in theirs.items():
            quantization, topographic = errors(weights, w.X)
            yield {
                "workload": w.name,
                "peer": peer,
                "ours": our.seconds,
                "theirs": seconds,
                "ratio": seconds / our.seconds,
                "target": at_least(seconds / our.seconds, 30),
                "our errors": errors_text(our_errors),
                "their errors": errors_text((quantization, topographic)),
                "as good": verdict(quantization >= our_errors[0] or topographic >= our_errors[1]),
            }
