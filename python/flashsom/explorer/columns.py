"""The user's columns on the page: categories by name, and numbers in the file's units."""

from typing import Any

import numpy as np

from flashsom.explorer.labels import counted_by_unit
from flashsom.explorer.numbers import DIGITS, rounded
from flashsom.plot.drawing.colors import Categories
from flashsom.plot.features import has_directions
from flashsom.readers.user_columns import UserColumn, column_values, user_columns
from flashsom.readers.values import in_file_units, transform_name
from flashsom.som import SOM
from flashsom.som_access import schema_of
from flashsom.sources import Source
from flashsom.sources.matrices import Block, dense

_STEPS = 33


def most_varied(som: SOM, most: int | None = None) -> list[UserColumn]:
    """The columns that the map uses, or the `most` of them that vary most on it, in their order."""
    columns = user_columns(schema_of(som))
    factors, starts = som.map_.space.factors, [column.features.start for column in columns]
    live = np.flatnonzero(np.maximum.reduceat(factors, starts))
    spread = np.maximum.reduceat(np.ptp(som.map_.flat_weights, axis=0) * factors, starts)
    return [columns[j] for j in np.sort(live[np.argsort(-spread[live], kind="stable")[:most]])]


def values_of(som: SOM, column: UserColumn, rows: Block) -> Any:
    """One column of rows that may be sparse: numbers in the file's units, or a Categorical."""
    own = dense(rows[:, column.features])
    return column_values(schema_of(som), column._replace(features=slice(None)), own)


def column_content(som: SOM, column: UserColumn, source: Source, units: Any) -> dict[str, Any]:
    """What colours the map by a column, and what a unit's profile says of it."""
    if column.levels is None:
        return _numbers(som, column)
    codes = np.concatenate([values_of(som, column, part.values).codes for part in source.chunks()])
    levels = Categories.named(codes.astype(np.intp), [str(level) for level in column.levels])
    typical = values_of(som, column, som.map_.flat_weights).codes
    return {"name": column.name, "typical": typical.tolist(), **counted_by_unit(som, units, levels)}


def _numbers(som: SOM, column: UserColumn) -> dict[str, Any]:
    name, kept = column.name, som.read_options_
    weights = som.map_.flat_weights[:, column.features.start].astype(float)
    transform = transform_name(kept, name if "log" in kept else "x")
    if has_directions(som):
        meaning = f"{transform or 'x'}, rows normalised"
    elif transform is None:
        meaning = "in the data's units"
    else:
        # Values at equal steps of colour, so that the page need not know the transform.
        steps = np.linspace(weights.min(), weights.max(), _STEPS)
        return {
            "name": name,
            "weights": rounded(in_file_units(kept, name, weights), DIGITS),
            "steps": rounded(in_file_units(kept, name, steps), DIGITS),
            "meaning": f"in the file's units, shaded by {transform}",
        }
    return {"name": name, "weights": rounded(weights, DIGITS), "meaning": meaning}
