"""Every public call on a small input, a usual one and ten times that, beside a peer."""

import tempfile
from functools import partial

import numpy as np

from benchmarks.sweep.scene import Scene
from benchmarks.table import at_most, text
from benchmarks.timing import best
from benchmarks.workloads import sample

# The rows, and the side of the map, of the three inputs.
SIZES = {
    "rows": ((500, 20), (10_000, 20), (100_000, 20)),
    "units": ((5000, 6), (5000, 20), (5000, 64)),
}
LABELS = ("small", "usual", "10×")
PEER_PATIENCE = 0.25  # seconds; a peer that takes longer on one input is spared the next


def measure(case, scenes):
    """Our seconds on each input, and the peer's on as many as it can bear."""
    ours, theirs = [], []
    for scene in scenes:
        case.prepare(scene)
        for call, times in ((case.ours, ours), (case.theirs, theirs)):
            if call is None or (times is theirs and max(times, default=0) > PEER_PATIENCE):
                continue
            if not times:
                call(scene)  # imports and warms up
            times.append(best(partial(call, scene), 0.1, pause=0.02).seconds)
    return ours, theirs


def sweep(workloads):
    """Every method, plot, reader and command, in ms; a cost is our time over the peer's."""
    from benchmarks.sweep import files, methods, pictures

    for w in workloads("patches"):
        X = np.ascontiguousarray(w.X[:, :60:3])  # one colour of 4 × 5 pixels
        costs, growths = [], []
        with tempfile.TemporaryDirectory() as root:
            scenes = {
                grows: [
                    Scene(sample(X, n), (side, side), tempfile.mkdtemp(dir=root))
                    for n, side in sizes
                ]
                for grows, sizes in SIZES.items()
            }
            for case in (*methods.CASES, *pictures.CASES, *files.CASES):
                ours, theirs = measure(case, scenes[case.grows])
                ratios = np.divide(ours[: len(theirs)], theirs).tolist()
                if ratios:
                    i = np.argmax(ratios)
                    costs.append((ratios[i], case.name, case.peer, LABELS[i], ours[i], theirs[i]))
                growths.append((ours[2] / ours[1], case.name, case.grows))
                yield {
                    "call": case.name,
                    "grows in": case.grows,
                    **{label: 1e3 * seconds for label, seconds in zip(LABELS, ours, strict=True)},
                    "growth": ours[2] / ours[1],
                    "peer": case.peer,
                    "costs": ", ".join(map(text, ratios)),
                }
        for cost, name, peer, size, our, their in sorted(costs, reverse=True)[:10]:
            yield {
                "worst costs": name,
                "peer": peer,
                "input": size,
                "ours": 1e3 * our,
                "theirs": 1e3 * their,
                "cost": cost,
                "target": at_most(cost, 1),
            }
        for growth, name, grows in sorted(growths, reverse=True)[:5]:
            yield {"worst growth": name, "for ten times the": grows, "times": growth}
