"""The estimators' methods and the measures."""

import contextlib
import io
import pickle

import numpy as np
from sklearn.metrics import euclidean_distances

import flashsom
from benchmarks.suites.search import MEASURES
from benchmarks.sweep.scene import Case


def fastersom_fit(s):
    return type(s.fastersom)(*s.shape, device="cpu").fit(s.X)


def numbasom_pass(s):
    import numbasom

    with contextlib.redirect_stdout(io.StringIO()):
        numbasom.SOM(s.shape).train(s.X, len(s.X))


def on_rows(method, peer="", theirs=None):
    return Case(method, lambda s: getattr(s.som, method)(s.X), peer, theirs)


def start(init):
    return Case(f"fit, init={init!r} alone", lambda s: s.unfitted(init=init, epochs=0).fit(s.X))


def clustering(method):
    return Case(
        f"SOMClustering.fit, {method}",
        lambda s: flashsom.SOMClustering(s.som, method=method, prefit=True).fit(s.X),
        grows="units",
    )


def measure(name):
    theirs = {"distortion": ("MiniSom", lambda s: s.minisom.distortion_measure(s.X))}
    return Case(
        f"metrics.{name}",
        lambda s: getattr(flashsom.metrics, name)(s.som, s.X, s.y),
        *theirs.get(name, ()),
        grows="units" if name == "topographic_product" else "rows",
    )


def map_file(suffix):
    def save(s):
        s.som.save(s.folder / f"map{suffix}")

    def load(s):
        flashsom.load(s.folder / f"map{suffix}")

    return [
        Case(f"save {suffix}", save, grows="units"),
        Case(f"load {suffix}", load, grows="units", prepare=save),
    ]


CASES = [
    Case("fit", lambda s: s.unfitted().fit(s.X), "fastersom", fastersom_fit),
    Case("fit, by units", lambda s: s.unfitted().fit(s.X), "fastersom", fastersom_fit, "units"),
    Case(
        "fit, hexagonal torus, bubble",
        lambda s: s.unfitted(lattice="hexagonal", boundary="torus", neighborhood="bubble").fit(s.X),
        grows="units",
    ),
    Case("fit, with gaps", lambda s: s.unfitted().fit(s.gappy)),
    Case(
        "fit, one online pass",
        lambda s: s.unfitted(algorithm="online", epochs=1).fit(s.X),
        "numbasom",
        numbasom_pass,
    ),
    Case(
        "partial_fit",
        lambda s: s.unfitted(algorithm="online", epochs=None).partial_fit(s.X),
        "numbasom",
        numbasom_pass,
    ),
    *map(start, ("pca", "corners", "uniform", "gaussian", "samples", "trials", "grid")),
    on_rows("predict", "faiss", lambda s: s.faiss.search(s.X, 1)),
    on_rows("transform", "faiss", lambda s: np.divmod(s.faiss.search(s.X, 1)[1], s.shape[1])),
    on_rows("embed"),
    Case(
        "winners, k=10",
        lambda s: s.som.winners(s.X, 10),
        "faiss",
        lambda s: s.faiss.search(s.X, 10),
    ),
    on_rows(
        "distances",
        "scikit-learn",
        lambda s: euclidean_distances(s.X, s.som.weights_.reshape(-1, s.X.shape[1])),
    ),
    on_rows("quantization_error", "fastersom", lambda s: s.fastersom.quantization_error(s.X)),
    on_rows("topographic_error", "fastersom", lambda s: s.fastersom.topographic_error(s.X)),
    on_rows("score"),
    on_rows("hits", "MiniSom", lambda s: s.minisom.activation_response(s.X)),
    Case("hits, by", lambda s: s.som.hits(s.X, by=s.y)),
    on_rows("aggregate"),
    Case("aggregate, median", lambda s: s.som.aggregate(s.X, stat="median")),
    Case("calibrate, nearest", lambda s: s.som.calibrate(s.X, s.y)),
    Case(
        "calibrate, majority",
        lambda s: s.som.calibrate(s.X, s.y, rule="majority"),
        "MiniSom",
        lambda s: s.minisom.labels_map(s.X, s.y),
    ),
    Case("impute", lambda s: s.som.impute(s.gappy)),
    Case(
        "umatrix", lambda s: s.som.umatrix(), "MiniSom", lambda s: s.minisom.distance_map(), "units"
    ),
    Case("umatrix, full", lambda s: s.som.umatrix(full=True), grows="units"),
    Case("from_weights", lambda s: flashsom.SOM.from_weights(s.som.weights_), grows="units"),
    Case("pickle", lambda s: pickle.loads(pickle.dumps(s.som)), grows="units"),
    *map_file(".som"),
    *map_file(".cod"),
    *map_file(".wts"),
    *map(clustering, ("graph", "ward", "kmeans", "watershed")),
    Case("SOMClustering.predict", lambda s: s.clustering.predict(s.X)),
    Case("SOMClustering.hits", lambda s: s.clustering.hits(s.X, by=s.y)),
    Case("SOMClustering.aggregate", lambda s: s.clustering.aggregate(s.X)),
    Case("SOMClassifier.fit", lambda s: flashsom.SOMClassifier(s.unfitted()).fit(s.X, s.y)),
    Case("SOMClassifier.predict", lambda s: s.classifier.predict(s.X)),
    Case("SOMClassifier.predict_proba", lambda s: s.classifier.predict_proba(s.X)),
    Case("SOMRegressor.fit", lambda s: flashsom.SOMRegressor(s.unfitted()).fit(s.X, s.X[:, 0])),
    Case("SOMRegressor.predict", lambda s: s.regressor.predict(s.X)),
    *map(measure, MEASURES),
]
