"""What the classifier and the regressor share."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flashsom.help_text import documented
from flashsom.som import SOM
from flashsom.sources import checked_weights
from flashsom.sources.gpu_arrays import to_host
from flashsom.supervised.fusion import Fusion
from flashsom.wrapper import MapWrapper, map_of


@documented
class SupervisedMap(MapWrapper):
    """The parameters of a map that learns a target."""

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


def row_weights(sample_weight: ArrayLike | None, count: int) -> NDArray[np.float64]:
    return checked_weights(1 if sample_weight is None else sample_weight, count)


def checked_known(
    known: NDArray[np.bool_], weights: NDArray[np.float64] | None
) -> NDArray[np.bool_]:
    """`known` itself, once it is sure to hold a row that counts."""
    if not (known if weights is None else weights[known]).any():
        raise ValueError("Input y contains NaN or None in every row that takes part.")
    return known
