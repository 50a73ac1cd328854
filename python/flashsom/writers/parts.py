"""Any data as runs of rows, each with its own columns and the model's results."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flashsom import _core
from flashsom.dataset import Dataset
from flashsom.fitted_map import FittedMap
from flashsom.readers import folders, objects, read_chunks
from flashsom.readers.by_suffix import FCS, Format
from flashsom.readers.formats.annotated import from_anndata
from flashsom.readers.options import Options
from flashsom.readers.pieces import _format
from flashsom.readers.user_columns import as_table, user_columns
from flashsom.som_access import as_dataset, schema_of, source_for
from flashsom.sources import Chunk, FeatureSchema
from flashsom.sources.files import is_named
from flashsom.sources.gpu_arrays import to_host
from flashsom.wrapper import map_of
from flashsom.writers import own_columns
from flashsom.writers.own_columns import OwnColumns
from flashsom.writers.results import Results, giving_way

# The input's cells as it spells them, as numbers where they are such, or not at all.
Cells = Literal["text", "typed", "none"]


@dataclass(frozen=True)
class InputFile:
    """`keys` are the values of the `name=value` folders that it lies in."""

    path: Path
    format: Format
    keys: dict[str, str]


@dataclass
class Part:
    """A run of rows.

    Attributes:
        file: the place of its file among all the inputs.
        measured: those of the `own` columns that are the map's features, or a cytometer's channels.
        matrix: sparse rows, images or fields, whose cells are not among the `own` columns.
    """

    own: pd.DataFrame
    results: pd.DataFrame
    file: int = 0
    measured: list[str] = field(default_factory=list)
    matrix: Dataset | None = None

    def table(self) -> pd.DataFrame:
        own = self.own.copy(deep=False)
        renamed = giving_way(own.columns, list(self.results))
        own.columns = pd.Index([renamed.get(name, name) for name in own.columns])
        return pd.concat([own, self.results], axis=1)


def input_files(data: Any, options: dict[str, Any]) -> list[InputFile]:
    """None for data that is in Python."""
    if not is_named(data):
        return []
    paths = [data] if isinstance(data, str | os.PathLike) else data
    found = [part for path in paths for part in folders.parts(Path(path).expanduser())]
    return [InputFile(path, _format(path, Options.checked(options)), keys) for path, keys in found]


def map_columns(trained: FeatureSchema, data: Any) -> Any:
    """A table without the columns that the map does not use, such as ids; the rest as it is."""
    if not objects.is_table(data) or trained.names is None:
        return data
    names, wanted = objects.column_names(data), [column.name for column in user_columns(trained)]
    if names == wanted or not set(wanted) <= set(names):
        return data
    if twice := [name for name in wanted if names.count(name) > 1]:
        raise ValueError(f"The table has several columns called {twice[0]!r}.")
    if objects.is_frame(data, "pandas"):
        return data.iloc[:, [names.index(name) for name in wanted]]
    return data.select(wanted)


@dataclass(frozen=True)
class Mapper:
    """The search of a model, with the options and hooks of `write_annotated`."""

    model: Any
    options: dict[str, Any]
    features: bool = True
    prepare: Callable[[Dataset], Dataset] | None = None
    observe: Callable[[Dataset, NDArray[Any], NDArray[Any]], object] | None = None

    def parts(self, data: Any, cells: Cells) -> Iterator[Part]:
        return self._of_files(data, cells) if is_named(data) else self._of_object(data, cells)

    def _of_files(self, paths: Any, cells: Cells) -> Iterator[Part]:
        som, results = map_of(self.model), Results(self.model)
        files, number = input_files(paths, self.options), -1
        # Only the own columns need their spelling.
        verbatim = Options.checked({"verbatim": True} | self.options)
        options = self.options | {"verbatim": False, "_annotated": cells != "none"}
        for found in read_chunks(paths, **options):
            chunk = self.prepare(found) if self.prepare else _renamed(found, schema_of(som))
            distances, units = (each[:, 0] for each in som.winners(chunk))
            if self.observe:
                self.observe(chunk, distances, units)
            number += bool(found.file_starts)
            part = Part(found.annotations, results.of(chunk.X, distances, units), number)
            if cells == "none":
                pass
            elif not _has_columns(found):
                part.matrix = found
            else:
                file, notes = files[number], found.annotations
                if found.file_starts:
                    as_text = cells == "text"
                    own = OwnColumns(
                        own_columns.of_file(file.path, file.format, verbatim, [*notes], as_text)
                    )
                part.own = _with_origin(own.take(len(found)), notes, file, len(files) > 1)
                self._choose(part, found, every=file.format is FCS)
            yield part

    def _of_object(self, data: Any, cells: Cells) -> Iterator[Part]:
        som, results, data = map_of(self.model), Results(self.model), to_host(data)
        trained = schema_of(som)
        rows = as_dataset(som, map_columns(trained, data))
        source, own = source_for(som, rows), None
        described = rows if isinstance(rows, Dataset) else _renamed(Dataset(data), trained)
        if objects.is_table(data):
            own = OwnColumns(iter([own_columns.of_frame(data)]))
        elif objects.is_anndata(data) and _has_columns(rows) and cells != "none":
            found = from_anndata(data, Options.checked(trained.options))
            own = OwnColumns(own_columns.of_matrix(found.values, found.names, found.annotations))
        for chunk, distances, units in source.map(partial(_searched, som.map_)):
            notes = described.annotations.iloc[chunk.span].reset_index(drop=True)
            found = replace(
                described,
                X=chunk.values,
                annotations=notes.reindex(pd.RangeIndex(len(chunk))),
                image_shape=source.schema.image_shape,
            )
            part = Part(found.annotations, results.of(chunk.values, distances[:, 0], units[:, 0]))
            if own:
                part.own = own.take(len(chunk))
            elif not _has_columns(found):
                part.matrix = found
            elif cells != "none":
                part.own = _as_columns(found, trained if rows is not described else None)
            self._choose(part, found, every=False)
            yield part

    def _choose(self, part: Part, found: Dataset, every: bool) -> None:
        """Find the features among the own columns, and drop them unless they are wanted."""
        names = found.feature_names or map(found.column_label, range(found.X.shape[1]))
        wanted = {*names, *found.options.get("columns", ())}
        if not self.features:
            part.own = part.own[[n for n in part.own if n in found.annotations or n not in wanted]]
        part.measured = [
            name
            for name, dtype in zip(part.own.columns, part.own.dtypes, strict=True)
            if (every or name in wanted) and dtype.kind in "iufb"
        ]


def _searched(fitted: FittedMap, device: _core.Device, chunk: Chunk) -> tuple[Chunk, Any, Any]:
    return chunk, *fitted.chunk_winners(1, device, chunk)


def _renamed(data: Dataset, trained: FeatureSchema) -> Dataset:
    """Columns that were found by name take the map's names, whatever their markers are called."""
    if trained.names is None or data.X.shape[1] != trained.features:
        return data
    return replace(data, feature_names=list(map(str, trained.names)))


def _has_columns(data: Dataset) -> bool:
    sparse = hasattr(data.X, "tocsr") or getattr(data.X, "is_sparse", False)
    return not (sparse or data.image_shape or data.coordinates)


def _as_columns(data: Dataset, trained: FeatureSchema | None) -> pd.DataFrame:
    """Features that are all there is of the input: a Dataset, or an array for this map."""
    if not data.feature_names:
        data = replace(data, feature_names=[*map(data.column_label, range(data.X.shape[1]))])
    if trained is None:
        return data.to_frame()
    return as_table(
        replace(trained, names=np.array(data.feature_names, object), options={}), data.X
    )


def _with_origin(
    own: pd.DataFrame, annotations: pd.DataFrame, file: InputFile, several: bool
) -> pd.DataFrame:
    """With the name of the file first, and its folders' keys last."""
    if several:
        name = str(annotations.columns[0])
        while name in own:
            name = f"source {name}"
        own = pd.concat([annotations.iloc[:, 0].rename(name), own], axis=1)
    keys = {name: value for name, value in file.keys.items() if name not in own}
    return own.assign(**keys) if keys else own
