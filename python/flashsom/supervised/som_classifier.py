"""The estimator whose units learn the shares of classes."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import column_or_1d

from flashsom.analysis.labels import encode, plain_labels
from flashsom.help_text import documented
from flashsom.som import SOM
from flashsom.som_access import split_labels, training_labels
from flashsom.sources.gpu_arrays import to_host
from flashsom.sources.matrices import unmasked
from flashsom.storage.archive import Arrays
from flashsom.supervised.base import SupervisedMap, checked_known, row_weights
from flashsom.system.memory import require_memory
from flashsom.training.sample_weights import observation_weights
from flashsom.wrapper import map_of


@documented
class SOMClassifier(ClassifierMixin, SupervisedMap):  # type: ignore[misc]
    """A map that predicts classes.

    The classes are trained beside the features (an X-Y fused map), and both choose the
    best-matching units in training. Prediction searches on the features alone. `X` is anything that
    `SOM` takes, and only some of the rows need labels.

    Parameters
    ----------
    $untrained
    supervision : float, default=0.5
        The classes' share of the total variance in training, after `scale`, from 0 to 1. At 0 the
        map is an ordinary one. Higher values arrange the units along the features that bear on the
        classes, which helps most when many features do not.
    $random_state

    Attributes
    ----------
    som_ : SOM
        An ordinary map of the features, for plots and measures. The errors in its `history_` are
        those of the features and the target together.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    class_prior_ : ndarray of shape (n_classes,)
        Their shares among the training rows.
    unit_proba_ : ndarray of shape (rows, cols, n_classes)
        The probability of each class in each unit.
    unit_labels_ : ndarray of shape (rows, cols)
        Each unit's likeliest class.
    $features_in

    Notes
    -----
    $fused

    Examples
    --------
    >>> import flashsom
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> classifier = flashsom.SOMClassifier(flashsom.SOM((10, 10), scale="std"))
    >>> classifier.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    >>> classifier.predict_proba(X[:5]).shape
    (5, 3)
    """

    _KIND = "classifier"
    _LEARNED = ("classes", "class_prior", "unit_proba")

    classes_: NDArray[Any]
    class_prior_: NDArray[np.float64]
    unit_proba_: NDArray[np.float64]
    unit_labels_: NDArray[Any]

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Train the map, and estimate the classes of its units.

        Parameters
        ----------
        $X
        y : array-like of shape (n_samples,) or str
            Each row's class, as text or a whole number, or the name of a column or an annotation of
            `X`, which is then no feature. NaN or `None` marks an unlabelled row, which still shapes
            the map. -1 is a class like any other.
        $sample_weight

        Returns
        -------
        SOMClassifier
            This estimator, fitted.
        """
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
        """Give each row the class probabilities of its best-matching unit.

        Parameters
        ----------
        $X

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            In the order of `classes_`. A row without a unit is given `class_prior_`.
        """
        winners = self._winners(X)
        return self._shares[winners]

    def predict(self, X: Any) -> NDArray[Any]:
        """Give each row the likeliest class of its best-matching unit.

        Parameters
        ----------
        $X

        Returns
        -------
        ndarray of shape (n_samples,)
            Labels from `classes_`. A row without a unit is given the commonest class.
        """
        winners = self._winners(X)
        return np.take(self.classes_[self._shares.argmax(axis=1)], winners)

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Measure the accuracy of the predictions.

        Parameters
        ----------
        $X
        y : array-like of shape (n_samples,) or str
            The true classes, as in `fit`. Unlabelled rows are skipped.
        $sample_weight

        Returns
        -------
        float
            The share of the labelled rows that are predicted correctly.
        """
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
