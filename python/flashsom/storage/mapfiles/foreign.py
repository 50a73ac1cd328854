"""Between a fitted map and the plain arrays that other programs' files hold."""

from typing import Any

import numpy as np

from flashsom import _core
from flashsom.dataset import CHANGING_VALUES
from flashsom.fitted_map import FittedMap
from flashsom.messages import Message, Option
from flashsom.sources import FeatureSchema
from flashsom.storage.mapfiles.plain import PlainMap
from flashsom.storage.mapfiles.stored import StoredMap
from flashsom.training.start import checked_map


def check_reading_fits(options: dict[str, Any], suffix: str) -> None:
    if lost := [name for name in (*CHANGING_VALUES, "layer", "obsm") if name in options]:
        raise ValueError(
            Message(
                f"A {suffix} file cannot hold ",
                Option(lost[0], options[lost[0]]),
                ". Save this map as .som.",
            )
        )


def to_plain(stored: StoredMap, suffix: str) -> PlainMap:
    grid, space, schema = stored.map.grid, stored.map.space, stored.schema
    check_reading_fits(schema.options, suffix)
    if schema.coordinates and schema.coordinates.coords:
        raise ValueError(f"A {suffix} file cannot hold coordinates. Save this map as .som.")
    if not np.isin(space.factors, (0, 1)).all():
        raise ValueError(f"A {suffix} file cannot hold a feature scale. Save this map as .som.")
    return PlainMap(
        weights=stored.map.weights,
        lattice=grid.lattice,
        boundary=grid.boundary,
        neighborhood=stored.params["neighborhood"],
        metric=space.metric,
        labels=None if stored.labels is None else stored.labels.astype(object),
        names=None if schema.names is None else schema.names.tolist(),
    )


def from_plain(plain: PlainMap) -> StoredMap:
    weights = checked_map(plain.weights, "The file's map")
    rows, cols, features = weights.shape
    params = {
        name: getattr(plain, name) for name in ("lattice", "boundary", "neighborhood", "metric")
    }
    grid = _core.Grid(rows, cols, plain.lattice, plain.boundary)
    space = _core.Space(plain.metric, np.where(np.isnan(weights[0, 0]), 0.0, 1.0))
    names = None if plain.names is None else np.array(plain.names, dtype=object)
    return StoredMap(
        params | {"shape": grid.shape},
        FittedMap(grid, space, weights),
        FeatureSchema(features, weights.dtype, names),
        plain.labels,
    )
