"""A Dataset given to a trained map, which may have been read with other options than the map's."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom.dataset import CHANGING_VALUES, Dataset
from flashsom.messages import Message, Option
from flashsom.readers.converted import converted
from flashsom.readers.features.alignment import cell_order
from flashsom.readers.user_columns import user_columns
from flashsom.sources.matrices import as_matrix
from flashsom.sources.schema import FeatureSchema

# These choose or change the values in ways that cannot be made up for afterwards.
_MUST_AGREE = ("log", "layer", "obsm", "variable")
_ROWS_SEEN = 100_000


def conformed(trained: FeatureSchema, data: Dataset, trains: bool) -> Dataset:
    """`data` with the map's levels and the map's order of cells, or a refusal."""
    _check_options(trained, data)
    if trained.coordinates and data.coordinates and data.coordinates is not trained.coordinates:
        if absent := trained.coordinates.sizes.keys() - data.coordinates.sizes.keys():
            raise ValueError(f"X lacks the map's dimension {absent.pop()!r}.")
        order = cell_order(trained.coordinates, data.coordinates, "X")
        if not np.array_equal(order, np.arange(data.X.shape[1])):
            data = replace(data, X=converted(data.X, lambda rows: rows.take(order, axis=1)))
        return replace(data, coordinates=trained.coordinates, image_shape=trained.image_shape)
    if trained.options.get("categorical", {}) != data.options.get("categorical", {}):
        return _with_levels(trained, data, trains)
    return data


def _check_options(trained: FeatureSchema, data: Dataset) -> None:
    ours, theirs = trained.options, data.options
    for name in dict.fromkeys([*CHANGING_VALUES, *_MUST_AGREE]):
        if name in ours and name in theirs:
            differs = name in _MUST_AGREE and ours[name] != theirs[name]
        elif name in ours:
            # A DataArray has no `variable`, and an embedding shows in the features' names.
            differs = name in (*CHANGING_VALUES, "layer")
        else:
            differs = (
                name in theirs and name in ("log", "categorical") and trained.names is not None
            )
        if differs:
            raise ValueError(
                Message(
                    "The map's files were read ",
                    *("with ", Option(name, ours[name]))
                    if name in ours
                    else ("without ", Option(name)),
                    ", but this data was not. Give the map the file's path without such options, "
                    "since it applies its own.",
                )
            )


def _with_levels(trained: FeatureSchema, data: Dataset, trains: bool) -> Dataset:
    from flashsom.readers.features.categories import indicators, places_among, point_out_unknown

    ours, theirs = user_columns(trained), user_columns(as_matrix(data).schema)
    if trained.names is None or [(c.name, not c.levels) for c in ours] != [
        (c.name, not c.levels) for c in theirs
    ]:
        return data  # The check of names says what differs.
    places = {}
    for our, their in zip(ours, theirs, strict=True):
        if our.levels and their.levels:
            places[our.name] = own = places_among(their.levels, our.levels)
            counts = np.nansum(data.X[:_ROWS_SEEN][:, their.features], axis=0)
            lost = {
                their.levels[i]: int(counts[i])
                for i in np.flatnonzero((own[:-1] < 0) & (counts > 0))
            }
            point_out_unknown(our.name, lost, int(counts[own[:-1] >= 0].sum()), our.levels, trains)

    def convert(rows: NDArray[Any]) -> NDArray[Any]:
        X = np.empty((len(rows), trained.features), rows.dtype)
        for our, their in zip(ours, theirs, strict=True):
            cells = rows[:, their.features]
            if our.levels:
                codes = np.where(np.isnan(cells[:, 0]), -1, cells.argmax(axis=1))
                cells = indicators(places[our.name][codes], len(our.levels), X.dtype)
            X[:, our.features] = cells
        return X

    options = data.options | {"categorical": trained.options["categorical"]}
    return replace(
        data, X=converted(data.X, convert), feature_names=list(trained.names), options=options
    )
