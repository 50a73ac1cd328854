"""The seam between a `SOM` and what is built on it: plots, measures, the page and the wrappers.

Beside the map's public attributes, they need only these functions. A typical one begins:

    som = map_of(model)                 # from `wrapper`: the fitted SOM inside any estimator
    X, y = split_labels(som, X, y)      # y may name a column
    source = source_for(som, X)         # checked rows, in chunks, on the map's devices
    units = som.map_.predict(source)
"""

from __future__ import annotations

from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flashsom.analysis import labelled_results
from flashsom.fitted_map import FittedMap
from flashsom.sources import (
    FeatureSchema,
    Purpose,
    Source,
    check_schema,
    files,
    open_source,
    row_labels,
    user_columns,
)
from flashsom.training.fitting import Outcome
from flashsom.training.online import StreamPosition
from flashsom.training.run import empty_history
from flashsom.training.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

    from flashsom.som import SOM

_SETTINGS = [field.name for field in fields(Settings)]


def settings_of(som: SOM) -> Settings:
    """The parameters that decide a fit, checked. The map need not be fitted."""
    return Settings(*(getattr(som, name) for name in _SETTINGS))


def schema_of(som: SOM) -> FeatureSchema:
    """The features that a fitted map was trained on, and how their files were read."""
    dtype, names = som.weights_.dtype, getattr(som, "feature_names_in_", None)
    return FeatureSchema(
        som.n_features_in_,
        dtype,
        names,
        som.image_shape_,
        som.read_options_,
        # Older pickles lack the attribute.
        coordinates=getattr(som, "coordinates_", None),
    )


def as_table(som: SOM, values: ArrayLike) -> pd.DataFrame:
    """`(m, features)` values, such as weights or medians, in the columns that the user gave.

    A category column holds the name of the level with the largest value, and `log` and `cofactor`
    columns are back in the file's units. NaN stays missing.
    """
    return user_columns.as_table(schema_of(som), values)


def is_indicator(som: SOM) -> NDArray[np.bool_]:
    """`(features,)`: which are a category's 0 or 1. Their mean is a share; a median says little."""
    return user_columns.is_indicator(schema_of(som))


def source_for(
    som: SOM, X: Any, sample_weight: ArrayLike | None = None, purpose: Purpose = "measure"
) -> Source:
    """Any `X` as a source, read as the map's own rows were and checked against them."""
    if type(X) is not np.ndarray:
        X = files.later_rows(schema_of(som), X, trains=purpose in ("batch", "online"))
    source = open_source(X, sample_weight, device=som.device, n_jobs=som.n_jobs, purpose=purpose)
    check_schema(som, source.schema)
    return source


def split_labels(som: SOM, X: Any, y: Any) -> tuple[Any, Any]:
    """`X` and a value for each row, where `y` may name an annotation or a column of `X`."""
    return row_labels.labelled(schema_of(som), X, y)


def training_labels(X: Any, y: Any) -> tuple[Any, Any]:
    """`split_labels` before there is a map. The column that `y` names is no feature."""
    return row_labels.first_labelled(X, y)


def as_dataset(som: SOM, X: Any) -> Any:
    """Paths, AnnData and fields as a Dataset with annotations, and any other `X` as it is.

    Its rows are the map's features. They may be on disk, so reach them through `source_for`.
    """
    return files.as_dataset(schema_of(som), X)


def to_xarray(som: SOM) -> Any:
    """The weights as a DataArray `(row, col, *dims)`, or `(row, col, feature)`."""
    return labelled_results.weights_array(som.weights_, schema_of(som))


def adopt(som: SOM, fitted: FittedMap, schema: FeatureSchema, **training: Any) -> None:
    """Replace all the fitted state in one step, which Ctrl-C cannot split."""
    state = {name: value for name, value in vars(som).items() if not name.endswith("_")}
    state.update(
        map_=fitted,
        n_features_in_=schema.features,
        image_shape_=schema.image_shape,
        read_options_=dict(schema.options),
        coordinates_=schema.coordinates,
        unit_labels_=None,
        history_=empty_history(),
        _position=StreamPosition(),
    )
    if schema.names is not None:
        state["feature_names_in_"] = schema.names
    som.__dict__ = state | training


def adopt_outcome(som: SOM, outcome: Outcome, schema: FeatureSchema) -> None:
    """`adopt` the result of a training run."""
    adopt(
        som,
        outcome.map,
        schema,
        labels_=outcome.labels,
        history_=outcome.history,
        _position=outcome.position,
    )
