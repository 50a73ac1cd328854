"""Read data files: all at once, in chunks, or as rows that stay on disk."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import fields, replace
from inspect import Parameter, Signature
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
    """Read files, a DataFrame, an AnnData or an xarray field into rows of features.

    Numeric columns become the features, and text, dates and ids become annotations. A map that is
    trained on the result keeps the options that decide its features, and reads later data with
    them. The manual's page "Reading files" gives the rules for tables.

    Parameters
    ----------
    paths : path, list of paths, DataFrame, AnnData, DataArray or xarray.Dataset
        A file's suffix gives its format, and an unknown suffix means a table in text. A folder
        holds images, or the parts of a Parquet data set. Several files are matched by column name,
        or by their coordinates, and gain the annotation `file`. The first file decides the
        features. A later one without names is taken in order, with a warning.
    columns : list of str or int, optional
        The features to take, in this order: names, or positions counted from 0. Failing an exact
        match, case and underscores are ignored in names of three letters or more. By default,
        every column of measurements is taken.
    exclude : list of str or int, optional
        Columns that are not features. They become annotations.
    missing : number, str or list, optional
        What stands for no value, such as `-200` or `"<LOD"`. An empty cell, `NA`, `N/A`, `NaN`,
        `NULL` and `?` are always missing.
    real : number or list, optional
        A value that looks like a code for no value, such as `999`, but was measured.
    lines : (int, int), optional
        The first and last line of a table in text, counted from 1. It picks a table out of a longer
        text, as in GEO's and NOAA PSL's files.
    separator : str, optional
        One character, `"tab"`, or `"space"` for any run of white space. By default it is detected.
    decimal : {".", ","}, optional
        The decimal mark. By default it is detected.
    header : int, None or "auto", default="auto"
        The number of lines above the header, so 0 for the first line, or `None` for a table without
        a header.
    sheet : str or int, optional
        A workbook's sheet, by name or position. By default, the one visible sheet with numbers.
    encoding : str, optional
        For text that is not UTF-8, such as `"cp1252"` or `"utf-16"`. It is never guessed.
    array : str, optional
        Which array of an `.npz` is the data. By default, the only one with several dimensions.
    layer, obsm : str, optional
        A layer of an AnnData, or an embedding such as `"X_pca"`, to take in place of its `X`.
    variable : str or list of str, optional
        The variable of a netCDF file or an xarray Dataset. Several lie side by side in each row,
        along a new dimension `variable`.
    categorical : list or dict, optional
        Columns of categories, as text or as codes, with up to 1,000 levels each. Each level becomes
        a feature `column=level`, which is 1 or 0. The codes `7`, `7.0` and `007` are one level, and
        `GOLD` in a later file is the map's `gold`. A dict gives each column's levels, and any other
        value is then missing. A `category` column of pandas or polars need not be named.
    log : list or dict, optional
        Skewed columns, to take as log(1 + x), and as -log(1 - x) below zero. That hardly changes
        values below 1, so a dict gives each column the size below which differences do not matter:
        `{"dose": 0.001}` takes log(1 + x / 0.001). It cannot be combined with `cofactor`.
    cofactor : float, optional
        Take arcsinh(x / cofactor) of all numeric features, in any format. About 150 is usual for
        flow cytometry, and 5 for mass cytometry.
    compensate : bool, default=True
        Whether to apply an FCS file's spillover matrix. Give `False` for a file that was
        compensated elsewhere and still has its matrix.
    zero_based : bool, optional
        Whether the indices of svmlight files begin at 0. By default they do if any index is 0.
    n_features : int, optional
        The width of svmlight files. By default, the largest index decides it.
    verbatim : bool or list of str, default=False
        Keep all annotations and categories, or the named ones, as the file spells them. `NA`,
        `1.10` and `+49` then stay that text, and only an empty cell is missing.

    Returns
    -------
    Dataset
        Its `X` has the shape (n_rows, n_features). That of a backed AnnData or a lazy field stays
        on disk.

    Raises
    ------
    ValueError
        For data that is ambiguous or damaged. It names the place, and the option that settles it.

    Notes
    -----
    Text may be packed as `.gz`, `.bz2`, `.xz` or `.zip`. FCS, Matrix Market and svmlight files are
    also known by their content, under a suffix that says little, such as `.001` or `.txt`.

    Workbooks (`.xlsx`, `.xlsm`)
        Formulas give their saved values, and a column of formulas without any is refused. Error
        cells are missing.
    Parquet (`.parquet`, `.pq`, or a folder)
        Numeric columns are features. So is a column `v` of equally long lists, as `v[0]`, `v[1]`
        and so on. The index and `name=value` subfolders are annotations, and `part.2` is read
        before `part.10`.
    NumPy (`.npy`, `.npz`)
        A stack of shape (n, h, w) gives n flattened rows. An `.npy` is memory-mapped, and pickled
        objects are refused. In an `.npz`, vectors with a value for each row are annotations, and a
        vector of text with a value for each column gives the names. SciPy's sparse `.npz` is read
        too.
    A folder of images
        All have one size, and are read in order of path. They are grey, or RGB if any has colour.
        Subfolders give the annotation `folder`.
    FCS 2.0 to 3.2 (`.fcs`, `.lmd`)
        Gains of linear channels and logarithmic scales of whole numbers are undone before
        compensation. There is a warning in place of compensation if flowCore has transformed the
        values (`transformation` is `custom`), if the matrix has no numbers, or if there is only FCS
        3.0's `$COMP`. Clocks and event counters are annotations. They are known by their names, or
        by never falling over 100 events or more. Of several data sets, the first is read.
    Sparse rows (`.mtx`, `.svm`, `.libsvm`, `.svmlight`)
        The rows of a Matrix Market matrix, or lines of `index:value` pairs with or without labels.
    SOM_PAK (`.dat`, `.data`)
        The first line has the dimension, a `#n` line has the names, and `x` is missing. The words
        after the numbers are the annotation `label`. The qualifiers `weight=` and `fixed=` become
        annotations, which training does not use. Without that first line, the file is a table.
    ESOM and somoclu (`.lrn`, `.cls`, `.bm`)
        Columns of type 1 are features, and those of type 9 (key), 3 (class) and 0 are annotations.
        Classes and best matches give annotations alone.
    Other programs' maps (`.cod`, `.wts`, `.umx`)
        The units' weights, or the U-matrix, become `X`. To get a map, use `flashsom.load`.

    The sizes that a file declares are checked before memory is taken for them. A table or an FCS
    file may have 1,048,576 columns, a line 67,108,864 characters, and a cell 131,072. An `.npz`, a
    workbook or a folder of images must fit in memory when it is unpacked.

    Examples
    --------
    >>> from pathlib import Path
    >>> import flashsom
    >>> _ = Path("trees.csv").write_text("id,kind,height\\n1,oak,21.5\\n2,elm,17.0\\n3,oak,?\\n")
    >>> trees = flashsom.read("trees.csv", categorical=["kind"])
    >>> trees.feature_names
    ['kind=elm', 'kind=oak', 'height']
    >>> trees.set_aside["id"]
    'an id'
    """
    found = list(_pieces(paths, options))
    if is_labelled(paths) and not getattr(found[0].X, "in_memory", True):
        return found[0]
    return _joined(found)


# `help()` lists the options by name, without those that only the package passes.
read.__signature__ = Signature(  # type: ignore[attr-defined]
    [
        Parameter("paths", Parameter.POSITIONAL_OR_KEYWORD),
        *(
            Parameter(option.name, Parameter.KEYWORD_ONLY, default=option.default)
            for option in fields(Options)
            if not option.name.startswith("_")
        ),
    ],
    return_annotation="Dataset",
)


def read_chunks(paths: Paths, **options: Any) -> Iterator[Dataset]:
    """Read files a part at a time, in order, as for `SOM.partial_fit`.

    FCS, Parquet, `.npy`, `.h5ad` and netCDF files are never in memory whole. Of other formats, one
    file at a time is.

    Parameters
    ----------
    paths : path or list of paths
        As for `flashsom.read`.
    **options
        Those of `flashsom.read`.

    Yields
    ------
    Dataset
        Up to 131,072 rows. All have the same features, and the same levels of categories.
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
    """Open data that is larger than memory, for training with reading options.

    `.npy`, `.h5ad` and netCDF files stay where they are. Other files are parsed once, and their
    rows past the first 128 MiB wait in a temporary file, in the folder that `TMPDIR` names. Sparse
    text files are held in memory.

    Parameters
    ----------
    paths : path, list of paths, AnnData, DataArray or xarray.Dataset
        As for `flashsom.read`.
    **options
        Those of `flashsom.read`.

    Returns
    -------
    Dataset
        It has no annotations, and its `X` reads rows when it is sliced.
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
