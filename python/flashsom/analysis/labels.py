"""Labels and groups given for each row, as whole-number codes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom.sources.gpu_arrays import to_host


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
        labels = np.asarray(labels)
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
