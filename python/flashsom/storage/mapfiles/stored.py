"""What is saved of a fitted map."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom.fitted_map import FittedMap
from flashsom.sources import FeatureSchema
from flashsom.training.online import StreamPosition
from flashsom.training.run import History, empty_history


@dataclass(frozen=True)
class StoredMap:
    params: dict[str, Any]
    map: FittedMap
    schema: FeatureSchema
    labels: NDArray[Any] | None = None
    history: History = field(default_factory=empty_history)
    position: StreamPosition = field(default_factory=StreamPosition)


def checked_labels(labels: Any, shape: tuple[int, int]) -> NDArray[Any] | None:
    if labels is None:
        return None
    if isinstance(labels, np.ma.MaskedArray):
        labels = labels.tolist()
    # Through objects, a list keeps its numbers as numbers among words.
    array = np.array(labels, dtype=object) if isinstance(labels, list) else np.asarray(labels)
    if array.shape not in (shape, (shape[0] * shape[1],)):
        raise ValueError(f"labels needs one value for each unit, {shape}, but has {array.shape}.")
    return array.reshape(shape)
