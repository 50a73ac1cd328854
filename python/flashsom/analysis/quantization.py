"""Each row replaced by its winner's weights."""

from dataclasses import replace
from typing import Any

import numpy as np

from flashsom.analysis.labelled_results import like_field
from flashsom.dataset import Dataset
from flashsom.fitted_map import FittedMap
from flashsom.readers.objects import is_field, is_frame
from flashsom.readers.user_columns import as_table
from flashsom.sources import FeatureSchema, Source
from flashsom.system.memory import require_memory


def quantize(fitted: FittedMap, schema: FeatureSchema, source: Source, X: Any) -> Any:
    """Of the kind of `X`, which `source` reads. `schema` is the map's."""
    table = np.vstack([fitted.flat_weights, np.full(schema.features, np.nan, schema.dtype)])
    units, shape = fitted.predict(source), (len(source), schema.features)
    if isinstance(units, np.ndarray):
        size = len(source) * table[0].nbytes
        require_memory(size, f"A result of shape {shape}", "Pass the rows a part at a time.")
        rows = table.take(units, axis=0)
    else:
        chunks = (units.chunks[0], shape[1:])
        rows = units.map_blocks(table.take, 0, new_axis=1, chunks=chunks, meta=table[:0])
    if isinstance(X, Dataset):
        # The map's levels and order of cells need not be the Dataset's.
        return replace(
            X,
            X=rows.reshape(-1, *X.X.shape[1:]) if len(X.X.shape) > 2 else rows,
            feature_names=None if schema.names is None else list(schema.names),
            options=schema.options,
            coordinates=schema.coordinates,
            image_shape=schema.image_shape or X.image_shape,
        )
    if is_field(X):
        return like_field(rows, X, schema if schema.coordinates else source.schema)
    if is_frame(X, "pandas") or is_frame(X, "polars"):
        frame = as_table(schema, rows)
        if is_frame(X, "polars"):
            return type(X)(frame)
        # A map knows names only as text.
        same = schema.names is None or list(map(str, X.columns)) == list(frame.columns)
        return frame.set_axis(X.index).set_axis(X.columns if same else frame.columns, axis=1)
    image_shape = source.schema.image_shape
    return rows.reshape(-1, *image_shape) if image_shape else rows
