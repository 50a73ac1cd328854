"""The estimator whose units learn one or several measurements."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from flashsom import spaces
from flashsom.help_text import documented
from flashsom.som_access import split_labels, training_labels
from flashsom.sources import open_source
from flashsom.sources.gpu_arrays import to_host
from flashsom.sources.matrices import unmasked
from flashsom.supervised.base import SupervisedMap, checked_known, row_weights
from flashsom.training import fill_values
from flashsom.wrapper import map_of


@documented
class SOMRegressor(RegressorMixin, SupervisedMap):  # type: ignore[misc]
    """A map that predicts one or several measurements.

    The targets are trained beside the features (an X-Y fused map), and both choose the
    best-matching units in training. Prediction searches on the features alone. A prediction is one
    unit's value, so a map of K units gives at most K different answers, all within the range of the
    training targets. `X` is anything that `SOM` takes.

    Parameters
    ----------
    $untrained
    supervision : float, default=0.5
        The targets' share of the total variance in training, after `scale`, from 0 to 1. Several
        targets split it equally, whatever their units. At 0 the map is an ordinary one. Higher
        values arrange the units along the features that bear on the targets, which helps most when
        many features do not.
    $random_state

    Attributes
    ----------
    som_ : SOM
        An ordinary map of the features, for plots and measures. The errors in its `history_` are
        those of the features and the target together.
    unit_values_ : ndarray of shape (rows, cols) or (rows, cols, n_targets)
        Each unit's prediction.
    $features_in

    Notes
    -----
    $fused

    Examples
    --------
    >>> import flashsom
    >>> from sklearn.datasets import load_iris
    >>> flowers = load_iris(as_frame=True).data
    >>> regressor = flashsom.SOMRegressor(flashsom.SOM((6, 6), scale="std"))
    >>> regressor = regressor.fit(flowers[::2], "petal width (cm)")
    >>> regressor.score(flowers[1::2], "petal width (cm)") > 0.8
    True
    >>> regressor.unit_values_.shape
    (6, 6)
    """

    _KIND = "regressor"
    _LEARNED = ("unit_values",)

    unit_values_: NDArray[np.float64]

    def fit(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Train the map, and estimate the targets of its units.

        Parameters
        ----------
        $X
        y : array-like of shape (n_samples,) or (n_samples, n_targets), or str
            The targets, or the name of a column or an annotation of `X`, which is then no feature.
            NaN or `None` marks an unknown value, whose row still shapes the map, and each target
            may have its own gaps. A fill value such as -9999 that lies over 300 standard deviations
            from the other values raises a `ValueError`, which names the row.
        $sample_weight

        Returns
        -------
        SOMRegressor
            This estimator, fitted.
        """
        X, y = training_labels(X, y)
        fusion = self._open(X, y, sample_weight)
        source = fusion.source
        targets = _targets(y, len(source))
        columns = targets.reshape(len(source), -1)
        for column in columns.T:
            checked_known(~np.isnan(column), source.weights)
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
        """Give each row the prediction of its best-matching unit.

        Parameters
        ----------
        $X

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_targets)
            In the units of the training targets. A row without a unit has NaN.
        """
        winners = self._winners(X)
        values = self.unit_values_.reshape(-1, *self.unit_values_.shape[2:])[winners]
        values[winners < 0] = np.nan
        return values

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Measure the coefficient of determination, R², of the predictions.

        Parameters
        ----------
        $X
        y : array-like of shape (n_samples,) or (n_samples, n_targets), or str
            The true targets, as in `fit`. Unknown values, and rows without a unit, are skipped.
        $sample_weight

        Returns
        -------
        float
            The mean R² over the targets. The best is 1.
        """
        X, y = split_labels(map_of(self), X, y)
        predicted = self.predict(X)
        count = len(predicted)
        predicted, truth = predicted.reshape(count, -1), _targets(y, count).reshape(count, -1)
        if truth.shape != predicted.shape:
            raise ValueError(
                f"y has {truth.shape[1]} targets, but {predicted.shape[1]} were fitted."
            )
        weights, scores = row_weights(sample_weight, count), []
        for wanted, given in zip(truth.T, predicted.T, strict=True):
            known = checked_known(~np.isnan(wanted - given), weights)
            scores.append(r2_score(wanted[known], given[known], sample_weight=weights[known]))
        return float(np.mean(scores))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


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
