"""The estimator whose units learn the shares of classes."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import column_or_1d

from flashsom.analysis.labels import encode, plain_labels
from flashsom.som import SOM
from flashsom.som_access import split_labels, training_labels
from flashsom.sources.gpu_arrays import to_host
from flashsom.sources.matrices import unmasked
from flashsom.storage.archive import Arrays
from flashsom.supervised.base import SupervisedMap, checked_known, row_weights
from flashsom.system.memory import require_memory
from flashsom.training.sample_weights import observation_weights
from flashsom.wrapper import map_of


class SOMClassifier(ClassifierMixin, SupervisedMap):  # type: ignore[misc]
    """A map whose units also learn the shares of the classes. Prediction searches on X alone.

    NaN or `None` in `y` marks an unlabelled row, which still shapes the map. -1 is a class.

    `y` may be the name of a column or annotation of `X`, which is then no feature.

    Args:
        som: the map, which is cloned and trained. `None` is `SOM()`.
        supervision: the classes' share of the total variance in training, from 0 to 1.
        random_state: if given, replaces the map's.

    Attributes:
        som_: the trained map, of the features alone.
        classes_: the labels, sorted.
        class_prior_: their shares in training, which a row that takes no part is given.
        unit_proba_: `(rows, cols, classes)`: each unit's shares.
        unit_labels_: `(rows, cols)`: each unit's likeliest class.
    """

    _KIND = "classifier"
    _LEARNED = ("classes", "class_prior", "unit_proba")

    classes_: NDArray[Any]
    class_prior_: NDArray[np.float64]
    unit_proba_: NDArray[np.float64]
    unit_labels_: NDArray[Any]

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        X, y = training_labels(X, y)
        fusion = self._open(X, y, sample_weight)
        source = fusion.source
        codes, classes = _classes(y, len(source))
        known = checked_known(codes >= 0, source.weights)
        purpose = f"Training on {len(source):,} rows of {len(classes):,} classes"
        require_memory(8 * len(source) * len(classes), purpose, "Is the target a measurement?")
        one_hot = np.zeros((len(source), len(classes)))
        one_hot[known, codes[known]] = 1
        totals = np.bincount(codes + 1, source.weights, len(classes) + 1)
        one_hot[~known] = np.nan

        winners = fusion.train(one_hot, self.supervision)
        # Without its only row a class would have no place, so that row keeps its own winner.
        alone = totals[codes + 1] <= observation_weights(fusion.weights)
        winners = np.where(alone, fusion.som.labels_, winners)
        shares = fusion.estimate(winners, one_hot, together=True)
        prior = totals[1:] / totals[1:].sum()
        learned = {"classes": classes, "class_prior": prior, "unit_proba": shares}
        return self._restore(fusion.som, learned)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """`(n, classes)`: the shares in each row's winner."""
        winners = self._winners(X)
        return self._shares[winners]

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class in each row's winner."""
        winners = self._winners(X)
        return np.take(self.classes_[self._shares.argmax(axis=1)], winners)

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy on the labelled rows."""
        X, y = split_labels(map_of(self), X, y)
        winners = self._winners(X)
        likeliest = self._shares.argmax(axis=1)[winners]
        codes, classes = _classes(y, len(likeliest))
        weights = row_weights(sample_weight, len(likeliest))
        known = checked_known(codes >= 0, weights)
        truth, predicted = plain_labels(classes)[codes], plain_labels(self.classes_)[likeliest]
        return float(accuracy_score(truth[known], predicted[known], sample_weight=weights[known]))

    def _restore(self, som: SOM, learned: Arrays) -> Self:
        classes, shares = learned["classes"], learned["unit_proba"]
        return super()._restore(som, learned | {"unit_labels": classes[shares.argmax(axis=2)]})

    @property
    def _shares(self) -> NDArray[np.float64]:
        """A row for each unit, and a last one for unit -1."""
        return np.vstack([self.unit_proba_.reshape(-1, len(self.classes_)), self.class_prior_])


def _classes(y: Any, count: int) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """Each row's code, -1 where unlabelled, and the labels that occur, sorted."""
    if np.asarray(y := to_host(y)).ndim != 1:
        y = column_or_1d(unmasked(y), warn=True)
    codes, labels = encode(y, count)
    used = np.flatnonzero(np.bincount(codes + 1)[1:])
    classes = np.asarray(labels[used].infer_objects())
    if classes.dtype.kind in "fc":
        odd = classes[~np.isfinite(classes) | (classes != classes.real.round())]
        if len(odd):
            raise ValueError(
                f"Unknown label type: continuous. y holds {odd[0]}, but a class is text or a whole "
                "number. Use SOMRegressor for a measurement."
            )
    if len({isinstance(label, str) for label in classes}) > 1:
        raise ValueError("y mixes text and numbers. Give classes of one kind.")
    classes, ranks = np.unique(classes, return_inverse=True)
    renumbered = np.full(len(labels) + 1, -1)
    renumbered[used] = ranks
    return renumbered[codes], classes
