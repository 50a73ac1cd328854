"""From a map's features back to the columns that its user gave."""

from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flashsom.readers.values import in_file_units, indicator_names

if TYPE_CHECKING:
    import pandas as pd


class Features(Protocol):
    """A map's `FeatureSchema`, or the same of a Dataset."""

    features: int
    names: Any
    options: dict[str, Any]


class UserColumn(NamedTuple):
    """A column of numbers is one feature. A category column has an indicator for each level."""

    name: str
    features: slice
    levels: list[Any] | None = None


def user_columns(schema: Features) -> list[UserColumn]:
    """In the order of the features. Those without names are called `feature 0`, and so on."""
    names = schema.names
    if names is None:
        names = [f"feature {j}" for j in range(schema.features)]
    categories = {
        indicator_names(name, levels)[0]: (name, levels)
        for name, levels in schema.options.get("categorical", {}).items()
    }
    columns, start = [], 0
    while start < schema.features:
        name, levels = categories.get(names[start], (str(names[start]), None))
        columns.append(UserColumn(name, slice(start, start := start + len(levels or [0])), levels))
    return columns


def is_indicator(schema: Features) -> NDArray[np.bool_]:
    marked = np.zeros(schema.features, bool)
    for column in user_columns(schema):
        marked[column.features] = column.levels is not None
    return marked


def column_values(schema: Features, column: UserColumn, rows: NDArray[Any]) -> Any:
    """Numbers in the file's units, or a Categorical of the level with the largest share."""
    import pandas as pd

    own = rows[:, column.features]
    if column.levels is None:
        return in_file_units(schema.options, column.name, own[:, 0])
    codes = np.where(np.isnan(own).all(axis=1), -1, np.nan_to_num(own, nan=-np.inf).argmax(axis=1))
    return pd.Categorical.from_codes(codes, pd.Index(column.levels))


def as_table(schema: Features, values: ArrayLike) -> "pd.DataFrame":
    import pandas as pd

    rows = np.asarray(values)
    if rows.ndim != 2 or rows.shape[1] != schema.features:
        raise ValueError(f"values must have shape (m, {schema.features}), but has {rows.shape}.")
    columns = user_columns(schema)
    table = pd.DataFrame({j: column_values(schema, c, rows) for j, c in enumerate(columns)})
    return table.set_axis([column.name for column in columns], axis=1)
