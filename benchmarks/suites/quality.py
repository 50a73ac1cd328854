"""How good a map the defaults give."""

from benchmarks import ours, peers
from benchmarks.table import errors, errors_text, verdict
from benchmarks.workloads import HELD_OUT, LARGE

# MiniSom has no default length. It gets these steps × units × features, some five seconds' worth.
MINISOM_WORK, MINISOM_MAX_STEPS = 1.5e9, 50_000


def defaults(workloads):
    """Quantization and topographic errors at each package's defaults: no peer may win on both."""
    import fastersom

    for w in workloads("faces", "iris", *LARGE, *HELD_OUT):
        steps = min(MINISOM_MAX_STEPS, int(MINISOM_WORK / (w.units * w.X.shape[1])))
        # batch_size changes only how long it takes.
        faster = fastersom.SOM(*w.shape, random_state=0, device="cpu", batch_size=512).fit(w.X)
        our = errors(ours.default_map(w).weights_, w.X)
        theirs = {
            "fastersom": errors(faster.weights_.reshape(*w.shape, -1), w.X),
            "MiniSom": errors(peers.minisom_online(w.X, w.shape, steps)[1], w.X),
        }
        yield {
            "workload": w.name,
            "ours": errors_text(our),
            **{peer: errors_text(pair) for peer, pair in theirs.items()},
            "MiniSom's steps": steps,
            "target": verdict(not any(q < our[0] and t < our[1] for q, t in theirs.values())),
        }
