"""Annotations for pictures: classes as the file spells them, and measurements as numbers."""

import warnings
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from flashsom.dataset import Dataset
from flashsom.readers import read_chunks
from flashsom.readers.pieces import Paths

# Numbers that take more different values than this are a measurement.
MOST_CLASSES = 20
# Past this many values, numbers are not worth a second reading to look for 1.1 beside 1.10.
_MOST_COMPARED = 1_000


def with_classes_as_written(
    data: Dataset, paths: Paths, options: dict[str, Any], names: Collection[str] | None = None
) -> Dataset:
    """`data`, read from `paths`, with `NA` and `1.10` as classes of their own.

    Only the annotations in `names` are looked at, or by default all. Options that say
    `verbatim`, either way, or that name `missing` words, are obeyed.
    """
    notes = data.annotations
    doubtful = [str(n) for n in notes if (names is None or n in names) and _may_differ(notes[n])]
    if "verbatim" in options or not doubtful:
        return data
    missing = data.options.get("missing", [])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # The first reading gave them.
        chunks = read_chunks(paths, **options, verbatim=doubtful)
        written = pd.concat((chunk.annotations for chunk in chunks), ignore_index=True)
    written = written[doubtful].mask(notes[doubtful].isna() & written[doubtful].isin(missing))
    return replace(
        data, annotations=notes.assign(**{n: _as(notes[n], written[n]) for n in doubtful})
    )


def _may_differ(values: "pd.Series[Any]") -> bool:
    """Whether reading may have taken a word for a gap, or dropped a number's last zeros."""
    if values.dtype == np.float64 or isinstance(values.dtype, pd.Int64Dtype):
        return values.nunique() <= _MOST_COMPARED
    return values.dtype.kind == "O" and values.hasnans


def _as(values: "pd.Series[Any]", written: "pd.Series[Any]") -> "pd.Series[Any]":
    """The values, unless they are classes that the file spells otherwise."""
    if written.dtype.kind != "O":
        return values
    spellings = written.astype("string").str.strip().replace("", None)
    if values.dtype.kind == "O":
        return values.astype(object).fillna(spellings.astype(object))
    pairs = pd.DataFrame({"value": values, "spelling": spellings}).drop_duplicates("spelling")
    pairs = pairs.dropna(subset="spelling")
    if all(str(value).removesuffix(".0") == spelling for value, spelling in pairs.to_numpy()):
        return values
    # 5 beside 5.0, or -0.0 beside 0.0, is common in a measurement.
    fractions = pairs["value"][pairs["value"] % 1 > 0]
    if values.nunique() > MOST_CLASSES and fractions.is_unique:
        return values
    order = pairs.sort_values(["value", "spelling"])["spelling"]
    return spellings.astype(pd.CategoricalDtype(pd.Index(order, dtype=object)))
