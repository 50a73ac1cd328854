"""The summaries of a map or a clustering, from the arguments that a user gives."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from flashsom.analysis import labelled_results, tallies
from flashsom.analysis.summaries import BinnedRows
from flashsom.dataset import Dataset
from flashsom.readers.objects import is_anndata, is_field
from flashsom.som_access import as_dataset, schema_of, source_for
from flashsom.sources.gpu_arrays import to_host
from flashsom.sources.row_labels import several_labelled
from flashsom.sources.source import Job
from flashsom.system.devices import thread_count

if TYPE_CHECKING:
    from flashsom.som import SOM

_IN_THE_FIELDS_UNITS = ("mean", "median", "sum", "std", "min", "max")


def binned(som: SOM, X: Any, assign: Job[Any], names: NDArray[Any], title: str) -> BinnedRows:
    """`X`, read as the map's own rows were, with the job that gives each row's unit or cluster."""
    threads = thread_count(som.n_jobs)
    return BinnedRows(source_for(som, X), assign, names, title, schema_of(som), threads)


def split_columns(som: SOM, X: Any, names: Any) -> tuple[Any, Any]:
    """`split_labels`, where a list of names gives a DataFrame."""
    return several_labelled(schema_of(som), X, names)


def aggregated(
    som: SOM,
    by_bin: Callable[[Any], BinnedRows],
    sizes: dict[str, int],
    X: Any,
    values: Any,
    stat: tallies.Statistic,
    by: Any,
) -> Any:
    """The `aggregate` of a map or a clustering, whose bins lie along the dimensions in `sizes`."""
    X, values = split_columns(som, to_host(X), values)
    X, by = split_columns(som, X, by)
    if is_field(values) or is_anndata(values) or isinstance(values, Dataset):
        values = labelled_results.beside_rows(X := as_dataset(som, X), values)
    result = by_bin(X).aggregate(values, stat, by)
    if by is not None:
        return result
    result = result.reshape(*sizes.values(), *result.shape[1:])
    if not (isinstance(values, Dataset) and (cells := values.coordinates)):
        return result
    cells = cells if stat in _IN_THE_FIELDS_UNITS else replace(cells, attrs={})
    return labelled_results.on_coordinates(result, tuple(sizes), cells)
