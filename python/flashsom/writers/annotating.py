"""Add a model's results to data that is in Python."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from flashsom.dataset import Dataset
from flashsom.readers import objects
from flashsom.readers.columns import listed
from flashsom.readers.formats.fields import Field
from flashsom.readers.options import Options
from flashsom.som_access import schema_of
from flashsom.sources.files import is_named, later_options
from flashsom.sources.gpu_arrays import to_host
from flashsom.wrapper import map_of
from flashsom.writers.parts import Mapper, map_columns
from flashsom.writers.results import by_row, giving_way, repeated, verdicts


def annotate(data: Any, model: Any, *, prefix: str = "") -> Any:
    """Add each row's unit, distance, and cluster or prediction to the data.

    `unit` is the best-matching unit, counted row by row from 0, and `distance` is the distance to
    it, after the map's `scale`. A row with nothing observed has unit -1 and no distance. `cluster`
    and `prediction` are what `model.predict` gives, and several targets are `prediction_0`,
    `prediction_1` and so on.

    A column of yours that has one of these names and other values is kept as `data_unit`,
    `data_distance` and so on, with a warning.

    Parameters
    ----------
    data : AnnData, DataFrame, DataArray, Dataset, array-like, path or list of paths
        The map's features are found by name, so a table may have other columns too.
    model : SOM, SOMClustering, SOMClassifier or SOMRegressor
        A fitted map, or an estimator that holds one.
    prefix : str, default=""
        Text to put before the new names, which keeps the results of several models apart.

    Returns
    -------
    AnnData, DataFrame, DataArray or Dataset
        An AnnData is changed in place, in `obs`, and returned. A DataFrame or Dataset is copied
        with the new columns, and a DataArray with new coordinates along its time. Files give a
        DataFrame of their own columns and the new ones. An array gives the new ones alone.

    See Also
    --------
    export : Write the data and its results to a file, a part at a time.

    Examples
    --------
    >>> import pandas as pd
    >>> import flashsom
    >>> table = pd.DataFrame({"id": ["a", "b"], "size": [1.0, 9.0]})
    >>> som = flashsom.SOM((1, 2)).fit(table[["size"]])
    >>> list(flashsom.annotate(table, som))
    ['id', 'size', 'unit', 'distance']
    """
    som, by_unit = map_of(model), verdicts(model)
    trained = schema_of(som)
    if is_named(data):
        parts = list(Mapper(model, later_options(trained)).parts(data, "typed"))
        data = pd.concat([part.own for part in parts], ignore_index=True)
        distances, units = (
            np.concatenate([part.results[name] for part in parts]) for name in ("distance", "unit")
        )
    else:
        found = som.winners(map_columns(trained, data))
        distances, units = (np.asarray(to_host(each))[:, 0] for each in found)
    if objects.is_anndata(data):
        # scanpy takes a column of plain numbers for a measurement.
        classes = by_unit if not hasattr(model, "unit_values_") else {}
        by_unit |= {name: _as_classes(table, units) for name, table in classes.items()}
    ours = {prefix + name: column for name, column in by_row(by_unit, distances, units).items()}
    if objects.is_anndata(data):
        data.obs = _with_columns(data.obs, ours)
        return data
    if objects.is_field(data):
        return _with_coordinates(data, ours, Options.checked(later_options(trained)))
    if isinstance(data, Dataset):
        notes = data.annotations if len(data.annotations) else pd.DataFrame(index=range(len(data)))
        return replace(data, annotations=_with_columns(notes, ours))
    if objects.is_frame(data, "pandas"):
        return _with_columns(data, ours)
    return _with_foreign_columns(data, ours) if objects.is_table(data) else pd.DataFrame(ours)


def _as_classes(table: Any, units: Any) -> Any:
    """The last entry, for unit -1, is a category of its own only where a row has it."""
    if isinstance(table, pd.Categorical):
        return table
    return pd.Categorical(table if units.min() < 0 else table[:-1])


def _renamed(theirs: Any, names: list[Any], ours: dict[str, Any]) -> dict[str, str]:
    """Those of `theirs` that would be lost. A column that holds our values already is not."""
    shared = {name: column for name, column in ours.items() if name in names}
    same = repeated(theirs, shared)
    if renamed := giving_way(names, [name for name in shared if name not in same]):
        warnings.warn(
            f"The data's own {listed(renamed)} will be called {listed(renamed.values())}. Give "
            "`prefix` to put the results under other names.",
            stacklevel=4,
        )
    return renamed


def _with_columns(frame: pd.DataFrame, ours: dict[str, Any]) -> pd.DataFrame:
    frame = frame.rename(columns=_renamed(frame, list(frame.columns), ours))
    for name, column in ours.items():
        frame[name] = column
    return frame


def _with_coordinates(data: Any, ours: dict[str, Any], options: Options) -> Any:
    along = Field(data, options).along
    names = [*data.coords, *data.dims, *getattr(data, "data_vars", ())]
    coords = {
        name: ((), np.asarray(column)[0]) if along is None else (along, np.asarray(column))
        for name, column in ours.items()
    }
    return data.rename(_renamed(data, names, ours)).assign_coords(coords)


def _with_foreign_columns(table: Any, ours: dict[str, Any]) -> Any:
    """For polars and Arrow."""
    names = objects.column_names(table)
    renamed = _renamed(table, names, ours)
    if objects.is_frame(table, "polars"):
        import polars as pl

        def series(column: Any) -> Any:
            if not isinstance(column, pd.Categorical):
                return pl.Series(column)
            levels = list(column.categories)
            return pl.Series([None, *levels], dtype=pl.Enum(levels)).gather(column.codes + 1)

        return table.rename(renamed).with_columns(**{n: series(c) for n, c in ours.items()})
    import pyarrow as pa

    columns = {renamed.get(name, name): table[name] for name in names}
    return pa.table(columns | {name: pa.array(column) for name, column in ours.items()})
