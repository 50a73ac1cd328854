"""What a case of the sweep is, and what it works on."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import flashsom
from benchmarks import peers


@dataclass(frozen=True)
class Case:
    """A call of ours and a peer's, each taking a Scene. `prepare` runs before the timing."""

    name: str
    ours: Callable
    peer: str = ""
    theirs: Callable | None = None
    grows: str = "rows"  # or "units"
    prepare: Callable = lambda scene: None


class Scene:
    """Rows with labels, one fitted map in each package's form, and a folder for files."""

    def __init__(self, X, shape, folder):
        self.X, self.shape, self.folder = X, shape, Path(folder)
        self.y = np.searchsorted(np.quantile(X[:, 0], [0.2, 0.4, 0.6, 0.8]), X[:, 0])
        self.gappy = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)
        self.som = self.unfitted().fit(X)
        self.minisom = peers.minisom_with(self.som.weights_)
        self.fastersom = peers.fastersom_with(self.som.weights_)
        self.faiss = peers.faiss_index(self.som.weights_)
        self.clustering = flashsom.SOMClustering(self.som, 5, prefit=True).fit(X)
        self.classifier = flashsom.SOMClassifier(self.unfitted()).fit(X, self.y)
        self.regressor = flashsom.SOMRegressor(self.unfitted()).fit(X, X[:, 0])

    def unfitted(self, **parameters):
        defaults = {"epochs": 10, "random_state": 0, "verbose": False}
        return flashsom.SOM(self.shape, **defaults | parameters)
