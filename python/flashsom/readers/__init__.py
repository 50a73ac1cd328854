"""Read data files: all at once, in chunks, or as rows that stay on disk."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any

from flashsom.dataset import Dataset
from flashsom.readers.options import Options
from flashsom.system.memory import require_memory

if TYPE_CHECKING:
    from flashsom.readers.pieces import Paths

_CELLS_PER_CHUNK = 1 << 22
_ROWS_PER_CHUNK = 1 << 17


def read(paths: Paths, **options: Any) -> Dataset:
    """Read a file, a folder of images, or a list of files whose columns are matched by name.

    The suffix gives the format; an unknown one is a table in text. Numeric columns become `X`,
    and text, dates and ids become `annotations`. A file that is ambiguous or damaged raises
    `ValueError`, which names the place and the option that settles it.

    Options:
        columns, exclude: the features to take or to leave: names, or positions counted from 0.
        missing: a number or word, or a list of them, that stands for no value.
        real: a number, or a list of them, that looks like such a code but was measured.
        lines: the first and last line of a table in text, counted from 1, as `(2, 11)`.
        separator, decimal: a table's marks, when they cannot be told from its first lines.
        header: the number of lines above the header, or `None` for a table without one.
        encoding: of text that is not UTF-8.
        sheet: a workbook's sheet, by name or position.
        array: which array of an `.npz` is the data.
        cofactor: take arcsinh(x / cofactor) of the features.
        compensate: whether an FCS file's spillover matrix is applied (the default).
        zero_based, n_features: the first index and the width of svmlight files.
        verbatim: keep annotations as the file spells them, so that `NA` and `1.10` are text.
            `True` for all of them, or a list of names.
    """
    return _joined(list(_pieces(paths, options)))


def read_chunks(paths: Paths, **options: Any) -> Iterator[Dataset]:
    """`read`, in order, as Datasets of a bounded size.

    `.npy` and Parquet files are never in memory whole; of other formats, one file at a time is.
    """
    for piece in _pieces(paths, options):
        rows, width = piece.X.shape
        dense_step = max(1, min(_ROWS_PER_CHUNK, _CELLS_PER_CHUNK // max(1, width)))
        step = _ROWS_PER_CHUNK if _is_sparse(piece) else dense_step
        for start in range(0, rows, step):
            annotations = piece.annotations.iloc[start : start + step].reset_index(drop=True)
            yield replace(piece, X=piece.X[start : start + step], annotations=annotations)


def open_rows(paths: Paths, **options: Any) -> Dataset:
    """`read` for training on more than memory holds: no annotations, and `X` is sliced by rows.

    `.npy` files stay where they are. Other files are parsed once, and their rows past the first
    128 MB wait in a temporary file.
    """
    import pandas as pd

    from flashsom.readers.stacked import stack

    pieces = _pieces(paths, options)
    first = next(pieces)
    if _is_sparse(first):
        return replace(_joined([first, *pieces]), annotations=pd.DataFrame())
    if not first.X.shape[1]:
        aside = ", ".join(f"{name} ({why})" for name, why in list(first.set_aside.items())[:10])
        raise ValueError(f"There are no numeric columns to use. Set aside: {aside or 'none'}.")
    first.annotations = pd.DataFrame()
    matrices = (p.X.toarray() if _is_sparse(p) else p.X for p in chain([first], pieces))
    return replace(first, X=stack(matrices))


def _pieces(paths: Paths, options: dict[str, Any]) -> Iterator[Dataset]:
    from flashsom.readers.pieces import pieces

    return pieces(paths, Options.checked(options))


def _is_sparse(piece: Dataset) -> bool:
    return hasattr(piece.X, "tocsr")


def _joined(pieces: list[Dataset]) -> Dataset:
    import numpy as np
    import pandas as pd

    first = pieces[0]
    if any(map(_is_sparse, pieces)):
        from scipy import sparse

        X = sparse.vstack([sparse.csr_matrix(piece.X[:]) for piece in pieces], format="csr")
    elif len(pieces) == 1 and isinstance(first.X, np.ndarray):
        return first
    else:
        size = sum(len(piece) * piece.X.shape[1] * piece.X.dtype.itemsize for piece in pieces)
        require_memory(
            size, "Joining these rows", "flashsom.readers.open_rows leaves them on disk."
        )
        X = np.concatenate([piece.X[:] for piece in pieces])
    annotations = pd.concat([piece.annotations for piece in pieces], ignore_index=True)
    return replace(first, X=X, annotations=annotations)
