"""Measures of a map's quality.

Each takes `(som, X, y=None)`, uses the map's metric and scale, and leaves out rows that have no
best-matching unit. Those with a `sample_size` take a sample of larger inputs, the same on every
call. The others read all rows, a chunk at a time.
"""

import operator
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from sklearn.pipeline import Pipeline

from flashsom.help_text import documented
from flashsom.metrics.closeness import distortion, explained_variance, purity, quantization_error
from flashsom.metrics.order import (
    kaski_lagus_error,
    topographic_error,
    topographic_product,
    trustworthiness,
)

__all__ = [
    "distortion",
    "explained_variance",
    "kaski_lagus_error",
    "purity",
    "quantization_error",
    "scorer",
    "topographic_error",
    "topographic_product",
    "trustworthiness",
]

# Each measure, and what makes a score of it, for which greater is better.
_MEASURES: dict[str, tuple[Callable[..., float], Callable[[float], float]]] = {
    "quantization_error": (quantization_error, operator.neg),
    "topographic_error": (topographic_error, operator.neg),
    "distortion": (distortion, operator.neg),
    "kaski_lagus_error": (kaski_lagus_error, operator.neg),
    "topographic_product": (topographic_product, lambda product: -abs(product)),
    "trustworthiness": (trustworthiness, operator.pos),
    "purity": (purity, operator.pos),
    "explained_variance": (explained_variance, operator.pos),
}


@documented
def scorer(name: str, **options: Any) -> Callable[..., float]:
    """Turn a measure into a scorer for `GridSearchCV` or `cross_val_score`.

    Parameters
    ----------
    name : str
        The name of a measure in `flashsom.metrics`, such as `"trustworthiness"`.
    **options
        That measure's keyword arguments, such as `sigma` or `sample_size`.

    Returns
    -------
    callable
        `score(model, X, y=None)`, for a map or a `Pipeline` that ends in one. Greater is better, so
        the errors and the distortion are negated, and the topographic product P becomes −abs(P).

    Examples
    --------
    >>> import flashsom
    >>> from sklearn.datasets import load_iris
    >>> X = load_iris().data
    >>> score = flashsom.metrics.scorer("trustworthiness", n_neighbors=10)
    >>> score(flashsom.SOM((8, 8)).fit(X), X) > 0.9
    True
    """
    if name not in _MEASURES:
        choices = ", ".join(map(repr, _MEASURES))
        raise ValueError(f"name must be one of {choices}, but got {name!r}.")
    return partial(_score, name, options)


def _score(name: str, options: Mapping[str, Any], model: Any, X: Any, y: Any = None) -> float:
    while isinstance(model, Pipeline):
        X, model = model[:-1].transform(X) if len(model) > 1 else X, model[-1]
    measure, as_score = _MEASURES[name]
    return as_score(measure(model, X, y, **options))
