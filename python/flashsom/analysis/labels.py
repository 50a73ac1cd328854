"""Labels and groups given for each row, as whole-number codes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom.sources.gpu_arrays import to_host
from flashsom.sources.matrices import unmasked


def encode(labels: Any, count: int, name: str = "y") -> tuple[NDArray[np.intp], Any]:
    """Each row's code (-1 for NaN, None or masked), and a pandas Index of the labels, sorted.

    Categorical labels keep their own order, and their unused categories.
    """
    import pandas as pd

    labels = to_host(labels)
    if hasattr(labels, "has_nulls") and labels.has_nulls():
        labels = labels.to_list()
    if isinstance(labels, np.ma.MaskedArray):
        labels = labels.ravel().tolist()
    if isinstance(labels, list | tuple):
        # Any other dtype makes text of numbers among words, or floats of integers beside a gap.
        labels = pd.Series(labels, dtype=object)
    elif not isinstance(labels, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        labels = unmasked(labels)
        native = labels.dtype.newbyteorder("=")
        labels = labels.astype(np.float32 if native == np.float16 else native, copy=False)
    if labels.shape not in ((count,), (count, 1)):
        raise ValueError(
            f"{name} needs one value for each of {count} rows, but has shape {labels.shape}."
        )
    labels = labels[:, 0] if labels.ndim == 2 else labels
    title = getattr(labels, "name", None)
    if isinstance(labels.dtype, pd.CategoricalDtype):
        given = pd.Categorical(labels)
        return given.codes.astype(np.intp), given.categories.rename(title)
    codes, values = pd.factorize(labels, sort=True)
    return codes, pd.Index(values, name=title).infer_objects()


def plain_labels(labels: NDArray[Any]) -> NDArray[Any]:
    """With text for objects that are neither text nor numbers, such as `pd.cut`'s intervals."""
    if not labels.dtype.hasobject:
        return labels
    plain = [v if isinstance(v, str | int | float | np.generic) else str(v) for v in labels]
    return np.array(plain, object)


def encode_groups(by: Any, count: int) -> tuple[NDArray[np.intp], Any]:
    """`encode`, where a DataFrame's groups are the combinations that occur, as a MultiIndex."""
    import pandas as pd

    if not isinstance(by, pd.DataFrame):
        return encode(by, count, "by")
    codes, levels = zip(*(encode(column, count, "by") for _, column in by.items()), strict=True)
    if len(levels) == 1:
        return codes[0], levels[0]
    sizes, known = [len(level) for level in levels], np.min(codes, axis=0) >= 0
    groups = np.full(count, -1)
    groups[known], found = pd.factorize(
        np.ravel_multi_index([own[known] for own in codes], sizes), sort=True
    )
    places: Any = np.unravel_index(found, sizes)
    return groups, pd.MultiIndex(levels, places, names=list(by.columns))
