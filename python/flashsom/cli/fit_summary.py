"""How well the rows that `map` places fit the map."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom.choices import ANGULAR
from flashsom.cli.inputs import columns_of
from flashsom.cli.models import has_clusters
from flashsom.cli.sizes import show_sizes
from flashsom.cli.terminal import complain, counted, rounded, say
from flashsom.dataset import Dataset
from flashsom.readers.columns import listed
from flashsom.readers.features.categories import blank_keys, level_key
from flashsom.readers.user_columns import UserColumn, column_values
from flashsom.som_access import schema_of
from flashsom.wrapper import map_of

_KEPT_CELLS = 1 << 18
_MOST_COLUMNS = 1_000
_FEWEST_ROWS = 5
# A map lies closer to its own rows than to others of their kind, most of all to few and wide ones.
# So only rows that are well past the training rows' distances count towards a warning.
_WELL_PAST = 1.5
_MANY = 0.1
# The share of those rows' squared distances at which a column is named.
_BLAMED = 0.4
# A column in another unit need not move its rows far, but its median is off all units by this much.
_OUTSIDE = 3


class _FirstRows:
    """The first rows of a stream with their winners, in bounded memory."""

    def __init__(self, features: int) -> None:
        self.rows, self.units = np.empty((0, features)), np.empty(0, np.int64)
        self._most = max(_FEWEST_ROWS, _KEPT_CELLS // features)

    def add(self, X: Any, units: NDArray[np.int64], wanted: NDArray[np.bool_]) -> None:
        if len(which := np.flatnonzero(wanted)[: self._most - len(self.units)]):
            rows = X[which].toarray() if hasattr(X, "toarray") else X[which]
            self.rows, self.units = np.vstack([self.rows, rows]), np.r_[self.units, units[which]]


class FitSummary:
    """Is shown each chunk with its winners, and then says what it saw."""

    def __init__(self, model: Any) -> None:
        self._model, som = model, map_of(model)
        self._map, self._schema = som.map_, schema_of(som)
        self._limit = self._map.errors.percentiles[99] if self._map.errors else np.inf
        self._columns: list[UserColumn] = []
        self._hits = np.zeros(self._map.grid.units, np.int64)
        self._unplaced = self._far_count = self._misfit_count = 0
        self._new_levels: dict[str, Counter[Any]] = defaultdict(Counter)
        self._first, self._misfits = _FirstRows(som.n_features_in_), _FirstRows(som.n_features_in_)

    def add(self, chunk: Dataset, distances: NDArray[Any], units: NDArray[np.int64]) -> None:
        self._columns = self._columns or self._telling_columns(chunk)
        counts = np.bincount(units + 1, minlength=len(self._hits) + 1)
        misfit = distances > _WELL_PAST * self._limit
        self._unplaced += int(counts[0])
        self._hits += counts[1:]
        self._far_count += int(np.count_nonzero(distances > self._limit))
        self._misfit_count += int(np.count_nonzero(misfit))
        self._first.add(chunk.X, units, units >= 0)
        self._misfits.add(chunk.X, units, misfit)
        self._count_new_levels(chunk)

    def _count_new_levels(self, chunk: Dataset) -> None:
        """Such a cell is missing among the features, though not in the file."""
        for column in columns_of(chunk) if "categorical" in chunk.options else []:
            if column.levels and column.name in chunk.annotations:
                blank = blank_keys(self._schema.options.get("missing", ()))
                lost = np.isnan(chunk.X[:, column.features.start])
                for cell, count in chunk.annotations[column.name][lost].value_counts().items():
                    if count and level_key(str(cell)) not in blank:
                        self._new_levels[column.name][cell] += count

    def tell(self) -> None:
        if has_clusters(self._model):
            show_sizes(self._model, self._hits)
        if self._unplaced:
            say(f"  rows with nothing observed, and so no unit: {self._unplaced:,}")
        for name, levels in self._new_levels.items():
            say(
                f"  new in {name}, and taken as missing in {counted(levels.total(), 'row')}: "
                f"{listed((level for level, _ in levels.most_common()), 8)}"
            )
        placed, far = int(self._hits.sum()), self._far_count
        if placed and self._map.errors:
            say(
                f"  {far:,} of {placed:,} rows ({far / placed:.1%}) lie farther from the map than "
                f"99% of the training rows did (distance above {self._limit:.4g})"
            )
        if placed >= _FEWEST_ROWS:
            self._warn(self._misfit_count / placed)

    def _warn(self, misfits: float) -> None:
        first = self._first.rows
        if empty := [c.name for c in self._columns if np.isnan(first[:, c.features]).all()]:
            complain(
                "warning",
                f"The first {len(first):,} rows have no value in {listed(empty, 8)}, and are "
                "placed by the other columns alone.",
            )
        if outside := list(filter(self._is_outside, self._columns)):
            names, medians = (
                listed((c.name for c in outside), 8),
                self._medians(outside[0], self._first),
            )
            complain(
                "warning", f"Outside the map's range: {names}. {medians} Is it in another unit?"
            )
        elif misfits > _MANY and self._misfit_count >= _FEWEST_ROWS:
            complain(
                "warning",
                f"{misfits:.0%} of the rows lie far off the map (distance above "
                f"{_WELL_PAST * self._limit:.4g}). {self._cause()}",
            )

    def _telling_columns(self, chunk: Dataset) -> list[UserColumn]:
        """Those whose differences add up to a distance, and that a user can look up."""
        space = self._map.space
        if space.metric in ANGULAR or chunk.image_shape or len(space.factors) > _MOST_COLUMNS:
            return []
        return [column for column in columns_of(chunk) if space.factors[column.features].any()]

    def _cause(self) -> str:
        differences = self._misfits.rows - self._map.flat_weights[self._misfits.units]
        sizes = np.nan_to_num(abs(differences * self._map.space.factors))
        squares = (sizes / sizes.max(axis=1, keepdims=True)) ** 2
        shares = (squares / squares.sum(axis=1, keepdims=True)).mean(axis=0)
        worst = max(self._columns, key=lambda c: shares[c.features].sum(), default=None)
        if worst is None or shares[worst.features].sum() < _BLAMED:
            return "Check that they were measured and prepared as the training rows were."
        if worst.levels:
            return f"They differ most in {worst.name}."
        return f"They differ most in {worst.name}. {self._medians(worst, self._misfits)}"

    def _is_outside(self, column: UserColumn) -> bool:
        # A marker may well be off in all of one sample, and on in all of another.
        if column.levels or "cofactor" in self._schema.options:
            return False
        units = column_values(self._schema, column, self._map.flat_weights)
        median = self._median(column, self._first.rows)
        return bool(0 < median * _OUTSIDE < units.min() or median > _OUTSIDE * abs(units).max() > 0)

    def _medians(self, column: UserColumn, rows: _FirstRows) -> str:
        units, hits = column_values(self._schema, column, self._map.flat_weights), self._map.hits
        order = np.argsort(units)
        reached = np.cumsum(np.ones(len(units)) if hits is None else hits[order])
        usual = units[order[np.searchsorted(reached, reached[-1] / 2)]]
        own = self._median(column, rows.rows)
        return (
            f"The median of {column.name} is {rounded(own)} in these rows, and about "
            f"{rounded(float(f'{usual:.2g}'))} in training."
        )

    def _median(self, column: UserColumn, rows: NDArray[Any]) -> float:
        values = column_values(self._schema, column, rows)
        values = values[~np.isnan(values)]
        return float(np.median(values)) if len(values) else np.nan
