"""The columns of an input, and the check that later input has the same."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import validate_data

from flashsom.coordinates import Coordinates


@dataclass(slots=True)
class FeatureSchema:
    """What a map remembers of its input. `dtype` is that of the weights trained on it."""

    features: int
    dtype: np.dtype[Any]
    names: NDArray[np.object_] | None = None
    image_shape: tuple[int, ...] | None = None
    options: dict[str, Any] = field(default_factory=dict)
    on_gpu: bool = False
    coordinates: Coordinates | None = None


def check_schema(estimator: Any, schema: FeatureSchema) -> None:
    """Refuse rows whose width, names or image shape are not those that `estimator` knows."""
    names = getattr(estimator, "feature_names_in_", None)
    same_names = names is schema.names or np.array_equal(names, schema.names)  # type: ignore[arg-type]
    if not same_names or schema.features != estimator.n_features_in_:
        import pandas as pd

        header = pd.DataFrame(np.empty((0, schema.features)), columns=schema.names)
        validate_data(estimator, header, reset=False, skip_check_array=True)
    image_shape = getattr(estimator, "image_shape_", None)
    if image_shape and schema.image_shape and tuple(schema.image_shape) != tuple(image_shape):
        raise ValueError(
            f"X has images of shape {schema.image_shape}, but the map was trained on {image_shape}."
        )
