"""Measures of a map's quality. Each takes `(som, X, y=None)` and uses the map's metric and scale.

`som` may also be a fitted clustering, classifier or regressor. Rows that take no part are left
out. A measure whose definition is quadratic takes a fixed sample, and `sample_size=None` takes all.
"""

import operator
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from sklearn.pipeline import Pipeline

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


def scorer(name: str, **options: Any) -> Callable[..., float]:
    """A measure for `scoring=`, on a map or a Pipeline that ends in one. Greater is better.

    Errors and the distortion are negated, and the topographic product P becomes -|P|.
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
