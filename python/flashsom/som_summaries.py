"""The methods of `SOM` that give a value for each unit, and what a clustering shares of them."""

# A mixin's `self` is the whole `SOM`.
# mypy: disable-error-code="misc"

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from flashsom.analysis import calibration, labelled_results, tallies, transitions, umatrix
from flashsom.analysis.summaries import BinnedRows
from flashsom.dataset import Dataset
from flashsom.help_text import documented
from flashsom.readers.objects import is_anndata, is_field
from flashsom.som_access import as_dataset, schema_of, source_for, split_labels
from flashsom.sources.gpu_arrays import to_host
from flashsom.sources.row_labels import several_labelled
from flashsom.sources.source import Job
from flashsom.system.devices import thread_count

if TYPE_CHECKING:
    from flashsom.som import SOM

_IN_THE_FIELDS_UNITS = ("mean", "median", "sum", "std", "min", "max")


@documented
class SummariesMixin:
    def umatrix(self: SOM, full: bool = False) -> NDArray[np.float64]:
        """Compute the U-matrix: each unit's mean distance to its neighbours, in the data.

        Low values lie within clusters, and ridges of high values between them.

        Parameters
        ----------
        full : bool, default=False
            Whether to add a cell between each two neighbours, which holds their distance.

        Returns
        -------
        ndarray of shape (rows, cols), or (2 * rows - 1, 2 * cols - 1) if `full`
            Distances in the map's metric and scale.

        Notes
        -----
        In the full form:

        - `[2r, 2c]` is the mean of unit (r, c).
        - `[2r, 2c + 1]` is the distance from (r, c) to (r, c + 1).
        - `[2r + 1, 2c]` is the distance from (r, c) to (r + 1, c).
        - `[2r + 1, 2c + 1]` is, among squares, the mean distance along the two diagonals. Among
          hexagons it is the distance from (r, c + 1) to (r + 1, c) for even r, and from (r, c) to
          (r + 1, c + 1) for odd r.

        A map that wraps has no cells across its seams, but its means count the neighbours there.
        A neighbour that is reached both ways round a small torus counts once.
        """
        return (umatrix.full_umatrix if full else umatrix.umatrix)(self._fitted)

    def hits(self: SOM, X: Any, by: Any = None) -> Any:
        """Count the rows that each unit wins.

        Parameters
        ----------
        $X
        $by

        Returns
        -------
        ndarray of shape (rows, cols), or DataFrame
            The counts. With `by`, a DataFrame of groups × units, which keeps zeros and unused
            categories.
        """
        X, by = split_columns(self, X, by)
        counts = self._by_unit(X).hits(by)
        return counts.reshape(self._fitted.grid.shape) if by is None else counts

    def aggregate(
        self: SOM, X: Any, values: Any = None, stat: tallies.Statistic = "mean", by: Any = None
    ) -> Any:
        """Compute a statistic of the rows that each unit wins.

        Parameters
        ----------
        $X
        $values
        $stat
        $by

        Returns
        -------
        ndarray of shape (rows, cols, ...), or DataFrame
            The rows' own statistics are in the units of the weights. With `by`, a DataFrame with a
            line for every group and unit. Its medians are in the file's units, with a category's
            commonest value. Its other statistics are of the features, such as `sex=male` or
            `log(1 + age)`.
        """
        grid = dict(zip(("row", "col"), self._fitted.grid.shape, strict=True))
        return aggregated(self, self._by_unit, grid, X, values, stat, by)

    def transitions(self: SOM, X: Any, lag: int = 1) -> NDArray[np.int64]:
        """Count how often one row's best-matching unit is followed by another's.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows in their order in time, in any form that `SOM` takes. No pair reaches across a
            row without a unit, nor from one file into the next.
        lag : int, default=1
            How many rows later the second of a pair comes.

        Returns
        -------
        ndarray of shape (n_units, n_units)
            `[i, j]` counts the rows of unit i that are followed by a row of unit j.
        """
        source = source_for(self, X)
        return transitions.transitions(self._fitted, source, lag)

    def calibrate(
        self: SOM, X: Any, y: Any, rule: str = "nearest", fill: bool = True
    ) -> NDArray[Any]:
        """Label the units from labelled rows.

        Parameters
        ----------
        $X
        y : array-like of shape (n_samples,) or str
            A label for each row, or the name of a column or an annotation of `X`. NaN and `None`
            mark unlabelled rows.
        rule : {"nearest", "majority"}, default="nearest"
            `"nearest"` gives each unit the label of its nearest labelled row. `"majority"` gives it
            the commonest label among the rows that it wins, and the first in sorted order on a tie.
        fill : bool, default=True
            Whether a unit that wins no labelled row takes the label of its nearest one, or `None`.

        Returns
        -------
        ndarray of shape (rows, cols)
            Each unit's label, among the values of `y`.
        """
        X, y = split_labels(self, X, y)
        return calibration.calibrate(
            self._fitted, source_for(self, to_host(X)), y, rule, bool(fill)
        )

    def _by_unit(self: SOM, X: Any) -> BinnedRows:
        fitted = self._fitted
        return binned(self, X, fitted.chunk_units, np.arange(fitted.grid.units), "unit")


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
