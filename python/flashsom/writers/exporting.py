"""Choose the writer, and see that outputs are whole and never an input."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from flashsom.dataset import Dataset
from flashsom.readers.by_suffix import BY_SUFFIX, FCS
from flashsom.readers.columns import listed
from flashsom.readers.objects import is_anndata
from flashsom.som_access import schema_of
from flashsom.sources.files import is_named, later_options
from flashsom.storage.atomic import replace_whole
from flashsom.wrapper import map_of
from flashsom.writers import delimited, fcs, h5ad, parquet
from flashsom.writers.parts import Mapper, Part, input_files

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": ","}
SUFFIXES = (*_SEPARATORS, ".parquet", ".fcs", ".h5ad")
_EXTRAS = {".parquet": ("pyarrow", "parquet"), ".h5ad": ("anndata", "anndata")}
_NAME = "{name}"


def export(
    data: Any, model: Any, path: str | os.PathLike[str], *, features: bool = True, **options: Any
) -> int:
    """Write the data to a file, with each row's unit, distance, and cluster or prediction.

    The data's own columns come first, without any `log` or `cofactor`. Sparse rows, images and
    fields have no such columns, so a table gets only their annotations. These columns follow:

    - `unit`: the best-matching unit, counted row by row from 0, or -1 if nothing is observed.
    - `row` and `col`: that unit's place on the map, counted from 0.
    - `distance`: from the row to that unit, after the map's `scale`.
    - `observed`: how many of the map's features the row has. FCS files do not get it.
    - `cluster` or `prediction`: what `model.predict` gives. Several targets are `prediction_0`,
      `prediction_1` and so on.
    - `unit_label`: the unit's label, if the map was saved with labels.

    A column of yours that has one of these names is kept as `data_unit`, `data_distance` and so
    on, unless `annotate` added it with the same values. No output appears until all are complete,
    and an input is never overwritten.

    Parameters
    ----------
    data : path, list of paths, AnnData, DataFrame, DataArray, Dataset or array-like
        Files are read as the map's own were. Give FCS files by their paths, which keeps their
        stored values and keywords. FCS, Parquet, `.npy`, `.h5ad` and netCDF files are read a part
        at a time. So is a text table, until an irregular row, such as a comment, a footer or a
        short row, makes it necessary to read it whole. Workbooks are read whole.
    model : SOM, SOMClustering, SOMClassifier or SOMRegressor
        A fitted map, or an estimator that holds one.
    path : str or path-like
        The suffix chooses the format: `.csv`, `.tsv`, `.parquet`, `.h5ad` or `.fcs`. Several inputs
        are joined, with a column `file`. With `{name}` in the file's name, as in
        `"out/{name}.fcs"`, each input gets an output of its own.
    features : bool, default=True
        `False` leaves the map's numeric features out of a table.
    **options
        Those of `flashsom.read` that the files need, such as `separator` or `sheet`.

    Returns
    -------
    int
        The number of rows written.

    See Also
    --------
    annotate : Add the results to data in Python.

    Notes
    -----
    CSV and TSV
        Cells stay as the input spells them, such as `007`, `NA` and `1.10`, but a decimal comma
        becomes a point. Text that a spreadsheet would run as a formula (it begins with `=`, `+`,
        `-` or `@`, and is no number) gains a leading apostrophe. `distance` has 7 digits.
    Parquet
        Numbers are numbers, and codes such as `007` are text. Parquet input keeps its types.
    AnnData
        An AnnData is copied whole, with the results in `obs`. Joined `.h5ad` files keep only `obs`
        and the matrix that the map reads. From other data, `X` holds the numeric features, or all
        the channels of an FCS file, and `obs` holds the rest.
    FCS from FCS
        The stored values, the keywords, the supplemental TEXT and the ANALYSIS segment are copied
        byte for byte. Only the keywords of the layout change, and `$ORIGINALITY`. Of several data
        sets, the first is written. The results are further channels, and if the file has a channel
        `cluster` already, the new one is `cluster2`. `FLASHSOM_CHANNELS` lists them, so that
        flashsom does not take them for measurements. In a file of whole numbers, `distance` has a
        gain (`$PnG`), and 2147483647 stands for no value. Files are joined only if they agree in
        channels, scales and spillover matrix. The result has the keywords of the first, and those
        that differ in the next as `FLASHSOM_FILE_1_DATE` and the like.
    FCS from other data
        The file is FCS 3.1. Categories are numbered from 0 and named in keywords, as clusters are
        in `FLASHSOM_CLUSTER_0` and so on. Ids that are text are left out, with a warning.

    Examples
    --------
    >>> import flashsom
    >>> from sklearn.datasets import load_wine
    >>> wines = load_wine(as_frame=True).data
    >>> flashsom.export(wines, flashsom.SOM(scale="std").fit(wines), "wines.csv")
    178
    """
    if options and not is_named(data):
        raise TypeError(f"`{min(options)}` is for reading files, but the data is no path.")
    options = later_options(schema_of(map_of(model))) | options
    return write_annotated(model, data, path, options, features=features)


def write_annotated(
    model: Any,
    data: Any,
    output: str | os.PathLike[str],
    options: dict[str, Any],
    *,
    prepare: Callable[[Dataset], Dataset] | None = None,
    observe: Callable[[Dataset, NDArray[Any], NDArray[Any]], object] | None = None,
    features: bool = True,
) -> int:
    """`export`, with all the `options` that files are read with.

    Each chunk of a file passes through `prepare` before its search, and is then shown to `observe`
    with its distances and units.
    """
    output = Path(output).expanduser()
    if output.suffix.lower() not in SUFFIXES:
        raise ValueError(f"The output {output} must end in one of {', '.join(SUFFIXES)}.")
    if (needed := _EXTRAS.get(output.suffix.lower())) and not find_spec(needed[0]):
        raise ImportError(
            f"Writing {output} needs {needed[0]}. Install it, or flashsom's extra '{needed[1]}'."
        )
    jobs = _outputs(data, output)
    backing = [getattr(data, "filename", None)] if is_anndata(data) else []
    for path in [*(file.path for file in input_files(data, options)), *filter(None, backing)]:
        for target in jobs:
            if target.exists() and any(map(path.samefile, [target, *target.resolve().parents])):
                raise ValueError(
                    f"{target} is an input, so it is not overwritten. Choose another name."
                )
    mapper = Mapper(model, options, features, prepare, observe)
    with ExitStack() as unfinished:
        return sum(
            _write(mapper, rows, unfinished.enter_context(replace_whole(target)))
            for target, rows in jobs.items()
        )


def _outputs(data: Any, output: Path) -> dict[Path, Any]:
    """Each output with its rows."""
    if _NAME not in output.name:
        return {output: data}
    if not is_named(data):
        raise ValueError(
            f"{_NAME} in {output} stands for an input's name, but the data is no path."
        )
    jobs: dict[Path, Any] = {}
    for path in [data] if isinstance(data, str | os.PathLike) else data:
        target = output.with_name(output.name.replace(_NAME, Path(path).stem))
        if target in jobs:
            raise ValueError(f"{jobs[target]} and {path} would both be written to {target}.")
        jobs[target] = path
    return jobs


def _write(mapper: Mapper, data: Any, path: Path) -> int:
    suffix, files = path.suffix.lower(), input_files(data, mapper.options)
    formats = [file.format for file in files]
    if suffix in _SEPARATORS:
        tables = _tables(mapper.parts(data, "text"))
        return delimited.write(path, tables, _SEPARATORS[suffix], {"distance"})
    if suffix == ".parquet":
        return parquet.write(path, _tables(mapper.parts(data, "typed")))
    if suffix == ".fcs" and set(formats) == {FCS}:
        sources, encoding = [file.path for file in files], mapper.options.get("encoding")
        return fcs.extend(path, sources, mapper.parts(data, "none"), encoding)
    if suffix == ".fcs":
        return fcs.write(path, _alike(mapper.parts(data, "typed")))
    if is_anndata(data) or formats == [BY_SUFFIX[".h5ad"]]:
        return h5ad.extend(path, files[0].path if files else data, mapper.parts(data, "none"))
    return h5ad.write(path, _alike(mapper.parts(data, "typed")))


def _tables(parts: Iterator[Part]) -> Iterator[pd.DataFrame]:
    return (part.table() for part in _alike(parts))


def _alike(parts: Iterator[Part]) -> Iterator[Part]:
    """All with the columns of the first."""
    first = next(parts)
    names, measured, known = first.own.columns, first.measured, set(first.own.columns)
    yield first
    del first
    for part in parts:
        if not part.own.columns.equals(names):
            if extra := [name for name in part.own.columns if name not in known]:
                known.update(extra)
                problem = f"Not written, as the first file lacks them: {listed(extra)}."
                warnings.warn(problem, stacklevel=1)
            part.own = part.own.reindex(columns=names)
        part.measured = measured
        yield part
