"""What is saved of a fitted map."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom.fitted_map import FittedMap
from flashsom.sources import FeatureSchema
from flashsom.storage.archive import Arrays
from flashsom.training.online import StreamPosition
from flashsom.training.run import History, empty_history
from flashsom.training.settings import Settings

# The device, the threads and the progress bar belong to a machine, not to a map.
KEPT_PARAMETERS = (*(setting.name for setting in fields(Settings)), "warm_start")


@dataclass(frozen=True)
class StoredEstimator:
    """What a clustering, classifier or regressor adds to its map."""

    kind: str
    params: dict[str, Any]
    som_params: dict[str, Any] | None  # those of the parameter `som`
    learned: Arrays


@dataclass(frozen=True)
class StoredMap:
    params: dict[str, Any]
    map: FittedMap
    schema: FeatureSchema
    labels: NDArray[Any] | None = None
    history: History = field(default_factory=empty_history)
    position: StreamPosition = field(default_factory=StreamPosition)
    estimator: StoredEstimator | None = None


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


def encode_labels(name: str, labels: Any, arrays: Arrays) -> list[Any] | None:
    """Labels of one NumPy type are an array, and others a list in the record."""
    if labels is None:
        return None
    if not labels.dtype.hasobject:
        arrays[name] = labels
        return None
    cells = [cell.item() if isinstance(cell, np.generic) else cell for cell in labels.flat]
    for cell in cells:
        if not isinstance(cell, str | int | float | None):
            raise ValueError(f"A label must be text, a number or None, but got {cell!r}.")
    return cells
