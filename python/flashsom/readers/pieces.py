"""Choose each file's reader, and give all the files' rows the columns of the first."""

import os
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from flashsom.dataset import Dataset
from flashsom.readers import objects
from flashsom.readers.by_suffix import (
    BY_SUFFIX,
    FCS,
    IMAGES,
    MATRIX_MARKET,
    NOT_READ,
    SOM_PAK,
    SVMLIGHT,
    TEXT,
    Format,
)
from flashsom.readers.columns import listed
from flashsom.readers.failures import reading
from flashsom.readers.features.categories import with_indicators
from flashsom.readers.features.transforms import to_piece
from flashsom.readers.folders import parts
from flashsom.readers.formats import annotated, fields, images, netcdf
from flashsom.readers.formats.fcs_segments import SIGNATURE
from flashsom.readers.formats.svmlight import is_svmlight, settle_indices
from flashsom.readers.options import Options
from flashsom.readers.tables import conversion
from flashsom.readers.text import format_suffix

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def pieces(data: Any, options: Options) -> Iterator[Dataset]:
    """A Dataset for a labelled object, for each file, or for each run of a Parquet file's rows."""
    if objects.is_labelled(data):
        return with_indicators(partial(_of_object, data, options), options)
    paths = [data] if isinstance(data, str | os.PathLike) else list(data)
    if others := [path for path in paths if not isinstance(path, str | os.PathLike)]:
        raise TypeError(
            "Expected one or more paths, or one DataFrame, AnnData or DataArray, but got "
            f"{type(data).__name__} of {type(others[0]).__name__}."
        )
    return with_indicators(partial(_of_files, paths, options), options)


def _of_object(data: Any, options: Options) -> Iterator[Dataset]:
    with reading(f"The {type(data).__name__}"):
        if objects.is_table(data):
            data, options = objects.from_frame(data, options)
        elif objects.is_anndata(data):
            data = annotated.from_anndata(data, options)
        piece = _to_piece(data, options, may_hold_codes=False)
    yield piece


def _to_piece(found: Any, options: Options, may_hold_codes: bool) -> Dataset:
    if isinstance(found, netcdf.FieldFile):
        return fields.to_dataset(found.data, options, found.close)
    if objects.is_field(found):
        return fields.to_dataset(found, options)
    return to_piece(found, options, may_hold_codes)


def _of_files(paths: list[Any], options: Options) -> Iterator[Dataset]:
    files = [Path(path).expanduser() for path in paths]
    if not files:
        raise ValueError("The list of files is empty.")
    partitions = [part for path in files for part in parts(path)]
    files = [path for path, _ in partitions]
    formats = [format_of(path, options) for path in files]
    if sparse := [path for path, its in zip(files, formats, strict=True) if its is SVMLIGHT]:
        options = settle_indices(sparse, options)
    uses = Counter(path.name for path in files)
    first, known = None, set[str]()
    # The first piece settles the columns, unless the user has.
    later = options
    compensated: dict[bool | None, Path] = {}
    for (path, keys), file_format in zip(partitions, formats, strict=True):
        with reading(path):
            for number, found in enumerate(file_format.load()(path, options)):
                piece = _to_piece(found, later, file_format.may_hold_codes)
                piece.file_starts = () if number else (0,)
                if first is None:
                    first, known = (piece.X.shape[1], piece.image_shape), set(piece.set_aside)
                    if options.columns is None or piece.feature_names:
                        later = _pinned(piece, options)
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
                compensated.setdefault(piece.compensated, path)
                for name in [name for name in keys if name not in piece.annotations]:
                    piece.annotations[name], piece.set_aside[name] = keys[name], "a partition"
                if len(files) > 1:
                    _name_the_file(piece, path.name if uses[path.name] == 1 else str(path))
                yield piece
    if True in compensated and False in compensated:
        warnings.warn(
            f"A spillover matrix is applied to {compensated[True]}, but none to "
            f"{compensated[False]}.",
            stacklevel=2,
        )


def is_data_file(path: Path) -> bool:
    return format_suffix(path) in {*BY_SUFFIX, *NOT_READ}


def format_of(path: Path, options: Options) -> Format:
    if path.is_dir():
        return IMAGES
    if not path.is_file():
        raise ValueError(f"{path} is not a regular file. Save its data to one first.")
    suffix = format_suffix(path)
    if suffix in images.SUFFIXES:
        raise ValueError(f"{path} is one image. Give the folder that holds the images.")
    if suffix == ".som":
        raise ValueError(f"{path} is a map, where data is expected.")
    if suffix in NOT_READ:
        raise ValueError(f"{path}: {suffix} files are not read. Save it as .csv, .xlsx or .npy.")
    named = BY_SUFFIX.get(suffix, TEXT)
    return (named in (TEXT, SOM_PAK) and _format_by_content(path, options)) or named


def _format_by_content(path: Path, options: Options) -> Format | None:
    """Suffixes such as `.txt`, `.dat` and `.001` say little, but some formats show at once."""
    with path.open("rb") as file:
        start = file.read(14)
    if SIGNATURE.match(start):
        return FCS
    if start == b"%%MatrixMarket":
        return MATRIX_MARKET
    with reading(path):
        return SVMLIGHT if options.separator is None and is_svmlight(path, options) else None


def _pinned(first: Dataset, options: Options) -> Options:
    """The options under which later pieces have the features of the first."""
    kept = Options.checked({name: first.options.get(name) for name in ("categorical", "log")})
    return replace(
        options,
        columns=tuple(first.options.get("columns", ())) or None,
        exclude=(),
        categorical=kept.categorical,
        log=kept.log,
        _coordinates=first.coordinates,
    )


def _name_the_file(piece: Dataset, name: str) -> None:
    column = "file"
    while column in piece.annotations:
        column = f"source {column}"
    codes = np.zeros(len(piece), np.int8)
    piece.annotations.insert(
        0, column, pd.Series(pd.Categorical.from_codes(codes, pd.Index([name])))
    )
