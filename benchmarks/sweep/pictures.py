"""Every plot, up to its PNG on disk, and the report."""

import matplotlib.pyplot as plt
import numpy as np

import flashsom
from benchmarks.sweep.scene import Case


def saved(figure, s):
    figure.savefig(s.folder / "picture.png")
    plt.close(figure)


def plot(name, arguments=lambda s: (), grows="units", minisom=None, **options):
    def ours(s):
        saved(getattr(flashsom.plot, name)(s.som, *arguments(s), **options).figure, s)

    def theirs(s):
        figure = plt.figure(layout="constrained")
        minisom(s)
        saved(figure, s)

    return Case(f"plot.{name}", ours, *(("MiniSom", theirs) if minisom else ()), grows=grows)


# MiniSom has no plots of its own; these draw its results with the least that matplotlib needs.
def shaded(values):
    plt.colorbar(plt.pcolormesh(values))


def minisom_components(s):
    planes = np.moveaxis(s.minisom.get_weights(), 2, 0)
    for i, plane in enumerate(planes):
        plt.subplot(len(planes) // 5 + 1, 5, i + 1, xticks=[], yticks=[], title=f"x{i}")
        shaded(plane)


def minisom_pies(s):
    ax = plt.gca()
    for unit, counts in s.minisom.labels_map(s.X, s.y).items():
        ax.pie(list(counts.values()), center=unit, radius=0.5, frame=True)


def train_on_fields(s):
    s.fields = s.X.reshape(-1, 4, 5)
    s.patterns = s.unfitted().set_params(shape=(4, 5)).fit(s.fields)


def fields(s):
    saved(flashsom.plot.fields(s.patterns, s.fields), s)


def film(s):
    online = s.unfitted(algorithm="online", epochs=1)
    flashsom.plot.animate(online, s.X, frames=20).save(s.folder / "film.gif", writer="pillow")
    plt.close()


CASES = [
    plot(
        "heatmap",
        lambda s: [s.som.weights_[..., 0]],
        minisom=lambda s: shaded(s.som.weights_[..., 0]),
    ),
    plot("umatrix", minisom=lambda s: shaded(s.minisom.distance_map())),
    plot("components", minisom=minisom_components),
    plot("hits", lambda s: [s.X], "rows", lambda s: shaded(s.minisom.activation_response(s.X))),
    plot("labels", lambda s: [s.X, s.y]),
    plot("pies", lambda s: [s.X, s.y], minisom=minisom_pies),
    plot("codes"),
    plot("clusters", lambda s: [s.clustering]),
    plot("mesh", lambda s: [s.X], "rows"),
    plot("images", shape=(4, 5)),
    plot("embedding", lambda s: [s.X, s.y], "rows"),
    plot("trajectory", lambda s: [s.X[: len(s.X) // 100]], "rows"),
    plot("history"),
    *(
        Case(
            f"plot.{name}, by {size}",
            lambda s, name=name: saved(getattr(flashsom.plot, name)(s.clustering, s.X).figure, s),
            grows=size,
        )
        for name in ("profiles", "tree", "transitions")
        for size in ("rows", "units")
    ),
    Case(
        "plot.mesh, Sammon",
        lambda s: saved(flashsom.plot.mesh(s.som, projection="sammon").figure, s),
        grows="units",
    ),
    Case("plot.fields, 4×5 units", fields, prepare=train_on_fields),
    Case("plot.animate, 20 frames", film, grows="units"),
    Case("notebook picture", lambda s: s.som._repr_html_(), grows="units"),
    *(
        Case(
            f"report, by {size}",
            lambda s: flashsom.report(s.som, s.X, s.folder / "a.html", s.y),
            grows=size,
        )
        for size in ("rows", "units")
    ),
]
