"""Classification and regression with a map that is trained on features and target together."""

from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import column_or_1d

from flashsom import spaces
from flashsom.gpu_arrays import to_host
from flashsom.labels import encode
from flashsom.memory import require_memory
from flashsom.som import SOM
from flashsom.sources import checked_weights, open_source
from flashsom.sources.matrices import unmasked
from flashsom.supervised.fusion import Fusion
from flashsom.training import fill_values
from flashsom.training.sample_weights import observation_weights
from flashsom.wrapper import MapWrapper, map_of


class _Supervised(MapWrapper):
    def __init__(
        self, som: SOM | None = None, supervision: float = 0.5, random_state: Any = None
    ) -> None:
        self.som = som
        self.supervision = supervision
        self.random_state = random_state

    def _open(self, X: Any, y: Any, sample_weight: ArrayLike | None) -> Fusion:
        share = self.supervision
        if not (isinstance(share, Real) and 0 <= share <= 1):
            raise ValueError(f"supervision must be a share from 0 to 1, but got {share!r}.")
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        return Fusion(self._untrained(), X, sample_weight)

    def _winners(self, X: Any) -> NDArray[np.int64]:
        return np.asarray(map_of(self).predict(to_host(X)))


class SOMClassifier(ClassifierMixin, _Supervised):  # type: ignore[misc]
    """A map whose units also learn the shares of the classes. Prediction searches on X alone.

    NaN or `None` in `y` marks an unlabelled row, which still shapes the map. -1 is a class.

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

    classes_: NDArray[Any]
    class_prior_: NDArray[np.float64]
    unit_proba_: NDArray[np.float64]
    unit_labels_: NDArray[Any]

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        fusion = self._open(X, y, sample_weight)
        source = fusion.source
        codes, classes = _classes(y, len(source))
        known = _labelled(codes >= 0, source.weights)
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
        return self._adopt(
            fusion.som,
            classes_=classes,
            class_prior_=totals[1:] / totals[1:].sum(),
            unit_proba_=shares,
            unit_labels_=classes[shares.argmax(axis=2)],
        )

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
        predicted = self.predict(X)
        codes, classes = _classes(y, len(predicted))
        weights = _weights(sample_weight, len(predicted))
        known = _labelled(codes >= 0, weights)
        truth = classes[codes[known]]
        return float(accuracy_score(truth, predicted[known], sample_weight=weights[known]))

    @property
    def _shares(self) -> NDArray[np.float64]:
        """A row for each unit, and a last one for unit -1."""
        return np.vstack([self.unit_proba_.reshape(-1, len(self.classes_)), self.class_prior_])


class SOMRegressor(RegressorMixin, _Supervised):  # type: ignore[misc]
    """A map whose units also learn one or several targets. Prediction searches on X alone.

    NaN or `None` in `y` marks an unknown value, whose row still shapes the map.

    Args:
        som: the map, which is cloned and trained. `None` is `SOM()`.
        supervision: the targets' share of the total variance in training, from 0 to 1. They
            split it equally, whatever their units.
        random_state: if given, replaces the map's.

    Attributes:
        som_: the trained map, of the features alone.
        unit_values_: `(rows, cols)`, or `(rows, cols, targets)`: each unit's prediction.
    """

    unit_values_: NDArray[np.float64]

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        fusion = self._open(X, y, sample_weight)
        source = fusion.source
        targets = _targets(y, len(source))
        columns = targets.reshape(len(source), -1)
        for column in columns.T:
            _labelled(~np.isnan(column), source.weights)
        # Standardizing first keeps a target's precision beside float32 features.
        layer = open_source(columns, source.weights)
        summary = spaces.summarize(layer)
        fill_values.check_targets(layer, summary)
        factors = spaces.scale_factors("std", summary)
        standard = (columns - summary.mean) * factors
        winners = fusion.train(standard, self.supervision)
        # Targets that are known in the same rows share one search of the units.
        alike: dict[bytes, list[int]] = {}
        for index, column in enumerate(columns.T):
            alike.setdefault(np.packbits(np.isnan(column)).tobytes(), []).append(index)
        learned = np.empty((*fusion.som.map_.grid.shape, columns.shape[1]))
        for group in alike.values():
            learned[..., group] = fusion.estimate(winners, standard[:, group], together=False)
        values = (summary.mean + learned / factors).clip(summary.minimum, summary.maximum)
        return self._adopt(fusion.som, unit_values_=values if targets.ndim == 2 else values[..., 0])

    def predict(self, X: Any) -> NDArray[np.float64]:
        """The values of each row's winner, or NaN for a row that takes no part."""
        winners = self._winners(X)
        values = self.unit_values_.reshape(-1, *self.unit_values_.shape[2:])[winners]
        values[winners < 0] = np.nan
        return values

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """R² over the rows that have a target and take part, averaged over the targets."""
        predicted = self.predict(X)
        count = len(predicted)
        predicted, truth = predicted.reshape(count, -1), _targets(y, count).reshape(count, -1)
        if truth.shape != predicted.shape:
            raise ValueError(
                f"y has {truth.shape[1]} targets, but {predicted.shape[1]} were fitted."
            )
        weights, scores = _weights(sample_weight, count), []
        for wanted, given in zip(truth.T, predicted.T, strict=True):
            known = _labelled(~np.isnan(wanted - given), weights)
            scores.append(r2_score(wanted[known], given[known], sample_weight=weights[known]))
        return float(np.mean(scores))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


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


def _targets(y: Any, count: int) -> NDArray[np.float64]:
    """`(n,)` or `(n, targets)` as given, NaN where unknown."""
    import pandas as pd

    given = y.toarray() if sparse.issparse(y) else unmasked(to_host(y))
    if given.dtype.kind in "cmM":
        kind = "Complex data" if given.dtype.kind == "c" else f"Data of type {given.dtype} is"
        raise ValueError(f"{kind} not supported in y.")
    if given.ndim not in (1, 2) or len(given) != count or given.size == 0:
        raise ValueError(
            f"y needs a value, or a row of values, for each of {count} rows, but has shape "
            f"{given.shape}."
        )
    if given.dtype.kind == "O":
        given = np.where(pd.isna(given), np.nan, given)
    targets = given.astype(np.float64)
    if np.isinf(targets).any():
        row = np.nonzero(np.isinf(targets))[0][0]
        raise ValueError(f"Input y contains infinity at row {row}. Use NaN for an unknown value.")
    return targets


def _weights(sample_weight: ArrayLike | None, count: int) -> NDArray[np.float64]:
    return checked_weights(1 if sample_weight is None else sample_weight, count)


def _labelled(known: NDArray[np.bool_], weights: NDArray[np.float64] | None) -> NDArray[np.bool_]:
    """`known` itself, once it is sure to hold a row that counts."""
    if not (known if weights is None else weights[known]).any():
        raise ValueError("Input y contains NaN or None in every row that takes part.")
    return known
