"""Read data files: all at once, in chunks, or as rows that stay on disk."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any

from flashsom.dataset import Dataset
from flashsom.readers.objects import is_labelled
from flashsom.readers.options import Options
from flashsom.system.memory import require_memory

if TYPE_CHECKING:
    from flashsom.readers.pieces import Paths

_CELLS_PER_CHUNK = 1 << 22
_ROWS_PER_CHUNK = 1 << 17


def read(paths: Paths | Any, **options: Any) -> Dataset:
    """Read files, or a DataFrame, an AnnData or an xarray field, into rows of features.

    A file's suffix gives its format; an unknown one is a table in text. Several files are matched
    by the names of their columns, or by their coordinates. Numeric columns become `X`, and text,
    dates and ids become `annotations`. A map that is trained on the result keeps the options that
    decide its features, and reads later data with them.

    Parameters
    ----------
    paths : path, list of paths, DataFrame, AnnData, DataArray or xarray.Dataset
        A folder holds images, or the parts of a Parquet data set.
    columns, exclude : list
        The features to take or to leave: names, or positions counted from 0.
    categorical : list or dict
        Columns of categories, as text or as codes. Each level becomes a feature `column=level`.
        A dict gives each column's levels, and any other value is then missing. A DataFrame's
        `category` columns need not be named.
    log : list or dict
        Columns to take as log(1 + x), and as -log(1 - x) below zero. A dict gives each column a
        unit, for log(1 + x / unit), which suits values that are mostly below 1.
    cofactor : float
        Take arcsinh(x / cofactor) of all numeric features.
    missing : number, str or list
        What stands for no value.
    real : number or list
        What looks like such a code, but was measured.
    lines : (int, int)
        The first and last line of a table in text, counted from 1.
    separator, decimal : str
        A table's marks, when they cannot be told from its first lines.
    header : int or None
        The number of lines above the header, or `None` for a table without one.
    encoding : str
        Of text that is not UTF-8.
    sheet : str or int
        A workbook's sheet, by name or position.
    array : str
        Which array of an `.npz` is the data.
    layer, obsm : str
        The layer or the embedding of an AnnData to take in place of its `X`.
    variable : str or list
        The variable of a netCDF file or an xarray Dataset. Several lie side by side in each row.
    compensate : bool
        Whether an FCS file's spillover matrix is applied (the default).
    zero_based : bool
        Whether the indices of svmlight files begin at 0.
    n_features : int
        The width of svmlight files.
    verbatim : bool or list
        Keep annotations and categories as the file spells them, so that `NA` and `1.10` are text.

    Returns
    -------
    Dataset
        Its `X` is `(rows, features)`. That of a backed AnnData or a lazy field stays on disk.

    Raises
    ------
    ValueError
        For data that is ambiguous or damaged. It names the place, and the option that settles it.
    """
    found = list(_pieces(paths, options))
    if is_labelled(paths) and not getattr(found[0].X, "in_memory", True):
        return found[0]
    return _joined(found)


def read_chunks(paths: Paths, **options: Any) -> Iterator[Dataset]:
    """`read`, in order, as Datasets of a bounded size.

    `.npy`, Parquet, `.h5ad` and netCDF files are never in memory whole; of other formats, one file
    at a time is. All chunks have the same levels of categories.
    """
    for piece in _pieces(paths, options):
        rows, width = piece.X.shape
        dense_step = max(1, min(_ROWS_PER_CHUNK, _CELLS_PER_CHUNK // max(1, width)))
        step = _ROWS_PER_CHUNK if _is_sparse(piece) else dense_step
        for start in range(0, rows, step):
            annotations = piece.annotations.iloc[start : start + step].reset_index(drop=True)
            X, starts = piece.X[start : start + step], () if start else piece.file_starts
            yield replace(piece, X=X, annotations=annotations, file_starts=starts)


def open_rows(paths: Paths | Any, **options: Any) -> Dataset:
    """`read` for training on more than memory holds: no annotations, and `X` is sliced by rows.

    `.npy`, `.h5ad` and netCDF files stay where they are. Other files are parsed once, and their
    rows past the first 128 MB wait in a temporary file.
    """
    import pandas as pd

    pieces = _pieces(paths, options | {"_annotated": False})
    return _opened(replace(piece, annotations=pd.DataFrame()) for piece in pieces)


def open_annotated(paths: Paths | Any, **options: Any) -> Dataset:
    """`open_rows` with the annotations, which are held in memory."""
    return _opened(_pieces(paths, options))


def _opened(pieces: Iterator[Dataset]) -> Dataset:
    from flashsom.readers.stacked import stack

    first = next(pieces)
    if _is_sparse(first):
        return _joined([first, *pieces])
    if not first.X.shape[1]:
        aside = ", ".join(f"{name} ({why})" for name, why in list(first.set_aside.items())[:10])
        raise ValueError(f"There are no numeric columns to use. Set aside: {aside or 'none'}.")
    seen: list[tuple[int, Dataset]] = []

    def matrices() -> Iterator[Any]:
        for piece in chain([first], pieces):
            seen.append((len(piece), replace(piece, X=None)))
            yield piece.X.toarray() if _is_sparse(piece) else piece.X

    return _one(stack(matrices()), seen)


def _pieces(paths: Any, options: dict[str, Any]) -> Iterator[Dataset]:
    from flashsom.readers.pieces import pieces

    return pieces(paths, Options.checked(options))


def _is_sparse(piece: Dataset) -> bool:
    return hasattr(piece.X, "tocsr")


def _joined(pieces: list[Dataset]) -> Dataset:
    import numpy as np

    first = pieces[0]
    if len(pieces) == 1 and _is_sparse(first):
        return first
    if any(_is_sparse(piece) or getattr(piece.X, "is_sparse", False) for piece in pieces):
        from scipy import sparse

        X = sparse.vstack([sparse.csr_matrix(piece.X[:]) for piece in pieces], format="csr")
    elif len(pieces) == 1 and isinstance(first.X, np.ndarray):
        return first
    else:
        size = sum(len(piece) * piece.X.shape[1] * piece.X.dtype.itemsize for piece in pieces)
        require_memory(
            size, "Joining these rows", "flashsom.readers.open_rows leaves them on disk."
        )
        X = first.X[:] if len(pieces) == 1 else np.concatenate([piece.X[:] for piece in pieces])
    return _one(X, [(len(piece), piece) for piece in pieces])


def _one(X: Any, pieces: list[tuple[int, Dataset]]) -> Dataset:
    """The Dataset whose `X` holds the rows of these pieces, each of so many."""
    import pandas as pd

    starts, row = [], 0
    for count, piece in pieces:
        starts += [row + start for start in piece.file_starts]
        row += count
    notes = [piece.annotations for _, piece in pieces]
    annotations = notes[0] if len(notes) == 1 else pd.concat(notes, ignore_index=True)
    return replace(pieces[0][1], X=X, annotations=annotations, file_starts=tuple(starts))
