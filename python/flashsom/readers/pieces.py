"""Choose each file's reader, and give all the files' rows the columns of the first."""

import os
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from flashsom.dataset import Dataset
from flashsom.readers.columns import listed
from flashsom.readers.failures import reading
from flashsom.readers.formats import arrays, esom, images
from flashsom.readers.formats.fcs import read_fcs
from flashsom.readers.formats.parquet import read_parquet
from flashsom.readers.formats.sompak import read_sompak
from flashsom.readers.formats.svmlight import read_svmlight, settle_indices
from flashsom.readers.options import Options
from flashsom.readers.tables import conversion
from flashsom.readers.tables.delimited import read_delimited
from flashsom.readers.tables.excel import read_excel
from flashsom.readers.tables.table import Table
from flashsom.readers.text import format_suffix
from flashsom.readers.values import warn_of_codes

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
Reader = Callable[[Path, Options], Iterator[Table | arrays.FileArray]]

_READERS: dict[str, Reader] = {
    ".xlsx": read_excel,
    ".xlsm": read_excel,
    ".parquet": read_parquet,
    ".pq": read_parquet,
    ".npy": arrays.read_npy,
    ".npz": arrays.read_npz,
    ".fcs": read_fcs,
    ".dat": read_sompak,
    ".data": read_sompak,
    ".cod": read_sompak,
    ".lrn": esom.read_lrn,
    ".cls": esom.read_cls,
    ".wts": esom.read_units,
    ".bm": esom.read_bm,
    ".umx": esom.read_umx,
    ".svm": read_svmlight,
    ".libsvm": read_svmlight,
    ".svmlight": read_svmlight,
}
_FOREIGN = {".xls", ".ods", ".json", ".jsonl", ".h5", ".hdf5", ".nc", ".mat", ".zst", ".tar"}
_CELLS_SEEN = 1 << 20


def pieces(paths: Paths, options: Options) -> Iterator[Dataset]:
    """A Dataset for each file, or for each run of a Parquet file's rows."""
    files = [
        Path(p).expanduser() for p in ([paths] if isinstance(paths, str | os.PathLike) else paths)
    ]
    if not files:
        raise ValueError("The list of files is empty.")
    files = [part for path in files for part in _parts(path)]
    readers = [_reader(path) for path in files]
    if sparse := [f for f, reader in zip(files, readers, strict=True) if reader is read_svmlight]:
        options = settle_indices(sparse, options)
    uses = Counter(path.name for path in files)
    first, known = None, set[str]()
    # The first piece settles the columns, unless the user has.
    later = options
    for path, reader in zip(files, readers, strict=True):
        with reading(path):
            for number, found in enumerate(reader(path, options)):
                if isinstance(found, Table):
                    piece = conversion.to_dataset(found, later)
                else:
                    piece = arrays.to_dataset(found, later)
                if first is None:
                    first, known = (piece.X.shape[1], piece.image_shape), set(piece.set_aside)
                    if options.columns is None or piece.feature_names:
                        later = replace(options, columns=_pinned(piece), exclude=())
                elif (piece.X.shape[1], piece.image_shape) != first:
                    raise ValueError(
                        f"its rows have the shape {piece.image_shape or piece.X.shape[1]}, but "
                        f"those of {files[0]} have {first[1] or first[0]}."
                    )
                new = [
                    n
                    for n, why in piece.set_aside.items()
                    if why == conversion.UNCHOSEN and n not in known
                ]
                if new and options.columns is None:
                    known.update(new)
                    warnings.warn(
                        f"Set aside in {path}, as {files[0]} lacks them: {listed(new)}.",
                        stacklevel=2,
                    )
                if number == 0 and reader not in (read_fcs, images.read_images):
                    _look_for_codes(piece)
                if len(files) > 1:
                    _name_the_file(piece, path.name if uses[path.name] == 1 else str(path))
                yield piece


def is_data_file(path: Path) -> bool:
    return format_suffix(path) in {".csv", ".tsv", ".txt", *_READERS, *_FOREIGN}


def _parts(path: Path) -> list[Path]:
    """Spark and Dask write a Parquet data set as a folder of files."""
    path.stat()
    if path.is_dir() and (parts := sorted(path.glob("[!._]*.parquet"))):
        return parts
    return [path]


def _reader(path: Path) -> Reader:
    if path.is_dir():
        return images.read_images
    if not path.is_file():
        raise ValueError(f"{path} is not a regular file. Save its data to one first.")
    suffix = format_suffix(path)
    if suffix in images.SUFFIXES:
        raise ValueError(f"{path} is one image. Give the folder that holds the images.")
    if suffix == ".som":
        raise ValueError(f"{path} is a map, where data is expected.")
    if suffix in _FOREIGN:
        raise ValueError(f"{path}: {suffix} files are not read. Save it as .csv, .xlsx or .npy.")
    return _READERS.get(suffix, read_delimited)


def _pinned(piece: Dataset) -> tuple[str | int, ...] | None:
    columns = piece.options.get("columns")
    return tuple(columns) if columns else None


def _look_for_codes(piece: Dataset) -> None:
    X = piece.X
    if X.shape[1] and isinstance(X, np.ndarray | arrays.MappedRows) and X.dtype.itemsize > 1:
        # Of an array on disk, only the start is looked at.
        rows = len(X) if type(X) is np.ndarray else max(1, _CELLS_SEEN // X.shape[1])
        warn_of_codes(X[:rows], piece.feature_names)


def _name_the_file(piece: Dataset, name: str) -> None:
    column = "file"
    while column in piece.annotations:
        column = f"source {column}"
    codes = np.zeros(len(piece), np.int8)
    piece.annotations.insert(
        0, column, pd.Series(pd.Categorical.from_codes(codes, pd.Index([name])))
    )
