"""Any data as runs of rows, each with its own columns and the model's results."""

import os
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from flashsom import _core
from flashsom.dataset import Dataset
from flashsom.fitted_map import FittedMap
from flashsom.readers import folders, objects, read_chunks
from flashsom.readers.by_suffix import FCS, Format
from flashsom.readers.formats.annotated import from_anndata
from flashsom.readers.options import Options
from flashsom.readers.pieces import format_of
from flashsom.readers.user_columns import user_columns
from flashsom.som_access import as_dataset, schema_of, source_for
from flashsom.sources import Chunk, FeatureSchema
from flashsom.sources.files import is_named, later_rows
from flashsom.sources.gpu_arrays import to_host
from flashsom.wrapper import map_of
from flashsom.writers import own_columns
from flashsom.writers.own_columns import Cells, OwnColumns
from flashsom.writers.results import Results, by_row, giving_way, repeated, verdicts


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
        data: its features.
        file: the place of its file among all the inputs.
        measured: the `own` columns that are the numeric features, or a cytometer's channels. It is
            empty where they do not hold all of those as numbers.
        repeated: the data's columns that equal ours in all its rows. They are written once.
    """

    own: pd.DataFrame
    results: pd.DataFrame
    data: Dataset
    file: int = 0
    measured: list[str] = field(default_factory=list)
    repeated: Collection[str] = ()

    def table(self) -> pd.DataFrame:
        own = self.own.copy(deep=False)
        for name in self.repeated:
            del own[name]
        renamed = giving_way(own.columns, list(self.results.columns))
        own.columns = pd.Index([renamed.get(name, name) for name in own.columns])
        return pd.concat([own, self.results], axis=1)


def input_files(data: Any, options: dict[str, Any]) -> list[InputFile]:
    """None for data that is in Python."""
    if not is_named(data):
        return []
    paths = [data] if isinstance(data, str | os.PathLike) else data
    found = [part for path in paths for part in folders.parts(Path(path).expanduser())]
    return [
        InputFile(path, format_of(path, Options.checked(options)), keys) for path, keys in found
    ]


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
        cells = "annotations as text" if cells == "text" and not self.features else cells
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
            notes, file = found.annotations, files[number]
            part = Part(notes, results.of(chunk.X, distances, units), found, number)
            if cells != "none" and has_columns(found):
                if found.file_starts:
                    frames = own_columns.of_file(file.path, file.format, verbatim, {*notes}, cells)
                    own = OwnColumns(frames)
                part.own = _with_origin(own.take(len(found)), notes, file, len(files) > 1)
                unused = {str(name).removesuffix("[0]") for name in notes} | {*notes}
                self._choose(part, {*part.own.columns} - unused, every=file.format is FCS)
            yield part

    def _of_object(self, data: Any, cells: Cells) -> Iterator[Part]:
        som, results, data = map_of(self.model), Results(self.model), to_host(data)
        trained = schema_of(som)
        rows = as_dataset(som, map_columns(trained, data))
        source, own = source_for(som, rows), None
        names = None if trained.names is None else [*map(str, trained.names)]
        if isinstance(rows, Dataset):
            described = later_rows(trained, rows)
        else:
            described = Dataset(None, names, image_shape=source.schema.image_shape)
        used = {*objects.column_names(rows)} if objects.is_table(rows) else None
        theirs = described.annotations if used is None else own_columns.of_frame(data)
        same = self._repeated(theirs, rows)
        if used is not None:
            own = OwnColumns(iter([theirs]))
            described.options = trained.options
        elif objects.is_anndata(data) and has_columns(rows) and cells != "none":
            whole = from_anndata(data, Options.checked(trained.options))
            own = OwnColumns(own_columns.of_matrix(whole.values, whole.names, whole.annotations))
        for chunk, distances, units in source.map(partial(_searched, som.map_)):
            notes = described.annotations.iloc[chunk.span].reset_index(drop=True)
            notes = notes.reindex(pd.RangeIndex(len(chunk)))
            found = replace(described, X=chunk.values, annotations=notes)
            part = Part(notes, results.of(chunk.values, distances[:, 0], units[:, 0]), found)
            part.repeated = same
            if cells != "none" and (own or has_columns(found)):
                labels = [*map(found.column_label, range(trained.features))]
                named = replace(found, feature_names=labels)
                part.own = own.take(len(chunk)) if own else named.to_frame()
                self._choose(part, used or {*labels}, every=False)
            yield part

    def _repeated(self, theirs: pd.DataFrame, rows: Any) -> list[str]:
        """Data that may have been through `annotate` is searched once more, to tell."""
        if not {"unit", "distance"} <= {*theirs.columns}:
            return []
        distances, units = (each[:, 0] for each in map_of(self.model).winners(rows))
        ours = by_row(verdicts(self.model), distances, units)
        return repeated(theirs, {name: ours[name] for name in ours if name in theirs})

    def _choose(self, part: Part, used: set[str], every: bool) -> None:
        """Find the numeric features among the own columns, and drop them unless they are wanted."""
        categories = part.data.options.get("categorical", {})
        used = used - {*categories}
        if not self.features:
            part.own = part.own.drop(columns=list(used), errors="ignore")
            return
        types = part.own.dtypes.items()
        numbers = [str(n) for n, dtype in types if (every or n in used) and dtype.kind in "iufb"]
        if len(numbers) >= part.data.X.shape[1] - sum(map(len, categories.values())):
            part.measured = numbers


def _searched(fitted: FittedMap, device: _core.Device, chunk: Chunk) -> tuple[Chunk, Any, Any]:
    return chunk, *fitted.chunk_winners(1, device, chunk)


def _renamed(data: Dataset, trained: FeatureSchema) -> Dataset:
    """Columns that were found by name take the map's names, whatever their markers are called."""
    if trained.names is None or data.X.shape[1] != trained.features:
        return data
    return replace(data, feature_names=list(map(str, trained.names)))


def has_columns(data: Dataset) -> bool:
    """Sparse rows, images and fields have too many cells for a column each."""
    sparse = hasattr(data.X, "tocsr") or getattr(data.X, "is_sparse", False)
    return not (sparse or data.image_shape or data.coordinates)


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
