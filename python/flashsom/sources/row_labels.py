"""What a user gives for each row beside `X`, as `y`, `by` or `values`: by name, or as values."""

from functools import partial
from typing import Any

import numpy as np

from flashsom import readers
from flashsom.dataset import TRANSFORMS, Dataset
from flashsom.readers.objects import is_anndata, is_field
from flashsom.readers.user_columns import user_columns
from flashsom.readers.values import in_file_units
from flashsom.sources.files import as_dataset, is_named
from flashsom.sources.matrices import dense
from flashsom.sources.schema import FeatureSchema

_CELLS_PER_RUN = 1 << 22


def first_labelled(X: Any, y: Any) -> tuple[Any, Any]:
    """`labelled` for training data. The column that `y` names is no feature."""
    if not (isinstance(y, str) or _has_times(y)):
        return X, y
    data = readers.open_annotated(X) if is_named(X) or is_anndata(X) or is_field(X) else X
    if not isinstance(y, str):
        return data, _at_same_times(data, y)
    if not isinstance(data, Dataset):
        labels = _of_table(X, y)
        return X[[column for column in X.columns if column != y]], labels
    if y in (*(data.feature_names or ()), *data.options.get("categorical", ())):
        if data is X:
            raise ValueError(f"{y!r} is among the features. Read the data without it.")
        data = readers.open_annotated(X, exclude=[y])
    return data, _of_dataset(X, data, y)


def labelled(trained: FeatureSchema, X: Any, y: Any) -> tuple[Any, Any]:
    """`X` and `y`, where `y` may name an annotation or a column, which need not be a feature."""
    if not (isinstance(y, str) or _has_times(y)):
        return X, y
    data = as_dataset(trained, X)
    if not isinstance(y, str):
        labels = _at_same_times(data, y)
    elif isinstance(data, Dataset):
        labels = _of_dataset(X, data, y)
    else:
        labels = _of_table(X, y)
        if trained.names is None or y not in [column.name for column in user_columns(trained)]:
            data = X[[column for column in X.columns if column != y]]
    return X if is_field(X) else data, labels


def several_labelled(trained: FeatureSchema, X: Any, y: Any) -> tuple[Any, Any]:
    """`labelled`, where a list of names gives a DataFrame. Other lists label the rows."""
    if not (isinstance(y, list) and y and all(isinstance(name, str) for name in y)):
        return labelled(trained, X, y)
    data = as_dataset(trained, X)
    columns = getattr(data.annotations if isinstance(data, Dataset) else data, "columns", None)
    if columns is None or (len(y) == len(data) and not set(y) <= set(columns)):
        return data, y
    import pandas as pd

    find = partial(_of_dataset, X, data) if isinstance(data, Dataset) else partial(_of_table, X)
    return data, pd.DataFrame({name: _as_series(find(name)) for name in y})


def require_same_times(data: Any, times: Any) -> None:
    """Values at these `times` belong to the rows of `data` only if a field has the same."""
    if not (isinstance(data, Dataset) and data.coordinates and data.key):
        return
    ours, theirs = data.annotations[data.key].to_numpy(), np.asarray(times)
    if len(ours) != len(theirs):
        raise ValueError(
            f"The values have {len(theirs):,} steps of {data.key!r}, but X has {len(ours):,}."
        )
    if "O" in (ours.dtype.kind, theirs.dtype.kind) or ours.dtype.kind != theirs.dtype.kind:
        ours, theirs = _comparable(ours), _comparable(theirs)
    if not (same := ours == theirs).all():
        row = int(same.argmin())
        told = [_comparable(own[row : row + 1])[0] for own in (theirs, ours)]
        raise ValueError(
            f"The values and X differ in the coordinate {data.key!r}: row {row} has {told[0]} "
            f"in the values, but {told[1]} in X. Select the same times, or pass the values with "
            ".to_numpy()."
        )


def _comparable(times: Any) -> Any:
    """Dates of any calendar as the text that they share, and numbers as they are."""
    cells = (times.astype("M8[us]") if times.dtype.kind == "M" else times).tolist()
    return np.fromiter((str(cell) if hasattr(cell, "year") else cell for cell in cells), object)


def _has_times(y: Any) -> bool:
    """Whether `y` is a vector with a coordinate, or a Series with dates."""
    if is_field(y):
        return getattr(y, "ndim", 0) == 1 and y.dims[0] in y.coords
    return type(getattr(y, "index", None)).__name__ == "DatetimeIndex"


def _at_same_times(data: Any, y: Any) -> Any:
    require_same_times(data, y[y.dims[0]] if is_field(y) else y.index)
    return y


def _as_series(column: Any) -> Any:
    import pandas as pd

    if isinstance(column, Dataset):
        raise ValueError("A list of names takes columns, but one names a field. Give it alone.")
    return column.array if isinstance(column, pd.Series) else np.asarray(column)


def _of_table(X: Any, name: str) -> Any:
    if name not in (columns := list(getattr(X, "columns", []))):
        raise ValueError(_absent(name, columns))
    return X[name]


def _of_dataset(X: Any, data: Dataset, name: str) -> Any:
    """`data` was read from `X`. A variable that is a field comes back as a Dataset."""
    import pandas as pd

    notes, (dates, _, part) = data.annotations, name.rpartition(".")
    if name in notes:
        return notes[name]
    if data.coordinates and dates in notes:
        import xarray as xr

        # xarray derives names such as time.season, in any calendar.
        found = getattr(getattr(xr.DataArray(notes[dates].to_numpy()), "dt", None), part, None)
        if isinstance(found, xr.DataArray):
            return pd.Series(found.values, name=name)
    if name in (data.feature_names or ()) and (X is data or not data.options.keys() & TRANSFORMS):
        return _feature(data, name, (data.feature_names or []).index(name))
    if X is data or (is_field(X) and name not in getattr(X, "data_vars", ())):
        raise ValueError(_absent(name, [*notes, *(data.feature_names or ())]))
    kept = {key: value for key, value in data.options.items() if key not in TRANSFORMS}
    chosen = {"variable": name, "_along": data.key} if data.coordinates else {"columns": [name]}
    try:
        other = readers.open_annotated(X, **kept | chosen, _map_features=1)
    except ValueError as error:
        raise ValueError(_absent(name, [*notes, *(data.feature_names or ())])) from error
    if other.X.shape[1] > 1 and other.coordinates:
        return other
    if other.coordinates and other.key != data.key:
        raise ValueError(f"The variable {name!r} does not run along the rows' {data.key!r}.")
    return _feature(other, name, 0)


def _feature(data: Dataset, name: str, place: int) -> Any:
    """In the file's units, from rows that may be on disk."""
    import pandas as pd

    step = max(1, _CELLS_PER_RUN // data.X.shape[1])
    runs = [dense(data.X[row : row + step][:, [place]]) for row in range(0, len(data), step)]
    return pd.Series(in_file_units(data.options, name, np.concatenate(runs)[:, 0]), name=name)


def _absent(name: str, known: list[Any]) -> str:
    return f"There is no column {name!r} to label the rows with, only {known[:20]}."
