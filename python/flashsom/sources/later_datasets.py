"""A Dataset given to a trained map, which may have been read with other options than the map's."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom.dataset import CHANGING_VALUES, Dataset
from flashsom.messages import Message, Option
from flashsom.readers.alignment import cell_order
from flashsom.readers.converted import converted
from flashsom.readers.user_columns import user_columns
from flashsom.sources.matrices import as_matrix
from flashsom.sources.schema import FeatureSchema

# These choose or change the values in ways that cannot be made up for afterwards.
_MUST_AGREE = ("log", "layer", "obsm", "variable")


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
            # A layer or a variable says nothing about a table or a DataArray.
            differs = name in CHANGING_VALUES or (
                name == "layer" and "obs_names" in data.annotations
            )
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
                    ", but this Dataset was not. Read it with the map's read_options_, or pass the "
                    "path.",
                )
            )


def _with_levels(trained: FeatureSchema, data: Dataset, trains: bool) -> Dataset:
    from flashsom.readers.categories import level_key, unknown_levels

    ours, theirs = user_columns(trained), user_columns(as_matrix(data).schema)
    if trained.names is None or [(c.name, not c.levels) for c in ours] != [
        (c.name, not c.levels) for c in theirs
    ]:
        return data  # The check of names says what differs.
    # For each column: where it goes, and where it comes from. -1 is a level that `data` lacks.
    taken, groups = np.empty(trained.features, np.intp), []
    for our, their in zip(ours, theirs, strict=True):
        if not (our.levels and their.levels):
            taken[our.features] = their.features.start
            continue
        places = {level_key(each): j for j, each in enumerate(their.levels, their.features.start)}
        taken[our.features] = [places.pop(level_key(level), -1) for level in our.levels]
        groups.append(our.features)
        if places and (trains or len(places) == len(their.levels)):
            warnings.warn(unknown_levels(our.name, places, our.levels), stacklevel=2)

    def convert(rows: NDArray[Any]) -> NDArray[Any]:
        X = rows.take(taken, axis=1)
        X[:, taken < 0] = 0
        for group in groups:
            X[~(X[:, group].sum(axis=1) > 0), group] = np.nan
        return X

    options = data.options | {"categorical": trained.options["categorical"]}
    return replace(
        data, X=converted(data.X, convert), feature_names=list(trained.names), options=options
    )
