"""Tables with a line for each bin, or for each group and bin, in the user's columns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from flashsom.analysis import medians, tallies
from flashsom.analysis.labels import encode_groups
from flashsom.dataset import Dataset
from flashsom.readers import user_columns
from flashsom.readers.values import transform_name
from flashsom.sources import FeatureSchema, Source
from flashsom.sources.source import Job

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class BinnedRows:
    """Rows, and the job that sorts them into units or clusters."""

    source: Source
    assign: Job[tallies.Bins]
    names: NDArray[Any]  # of the bins
    title: str  # "unit" or "cluster"
    schema: FeatureSchema  # the map's, which knows how its files were read
    threads: int

    def hits(self, by: Any) -> Any:
        """(bins,) counts, or a DataFrame of groups × bins."""
        if by is None:
            return tallies.hits(self.source, self.assign, len(self.names))
        import pandas as pd

        codes, groups = encode_groups(by, len(self.source))
        table = tallies.cross_counts(self.source, self.assign, len(self.names), codes, len(groups))
        return pd.DataFrame(table, groups, self._index, copy=False)

    def aggregate(self, values: Any, stat: tallies.Statistic, by: Any) -> Any:
        """(bins, ...) statistics, or a DataFrame with a line for each group and bin."""
        bins = len(self.names)
        if by is None:
            return tallies.aggregate(self.source, self.assign, bins, values, stat, self.threads)
        import pandas as pd

        found, index = self._grouped(by, stat, self.schema.features if values is None else 1)
        count = len(index)
        if values is None and stat == "median":
            table = self._typical(found, count)
        else:
            result = tallies.of_assigned(self.source, found, count, values, stat, self.threads)
            table = pd.DataFrame(result.reshape(count, -1), columns=self._columns(values))
        return table.set_axis(index)

    def describe(self, by: Any = None) -> "pd.DataFrame":
        if by is None:
            found, index = tallies.assigned(self.source, self.assign), self._index
        else:
            found, index = self._grouped(by, "median", self.schema.features)
        table = self._typical(found, len(index)).set_axis(index)
        rows = np.zeros(len(index), np.int64)
        for part in self.source.parts:
            rows += np.bincount(found[part.start : part.stop] + 1, minlength=len(index) + 1)[1:]
        groups = rows.reshape(-1, len(self.names))
        shares = groups / groups.sum(axis=1, keepdims=True).clip(1)
        sizes = {"rows": rows, "share": shares.ravel()}
        for place, (name, column) in enumerate(sizes.items()):
            free = name
            while free in table.columns:
                free += " (feature)"
            table = table.rename(columns={name: free})
            table.insert(place, name, column)
        return table

    @property
    def _index(self) -> Any:
        import pandas as pd

        return pd.Index(self.names, name=self.title)

    def _grouped(
        self, by: Any, stat: tallies.Statistic, width: int
    ) -> tuple[NDArray[np.int32], Any]:
        """Each row's place, or -1, in the index of every group and bin."""
        import pandas as pd

        bins = len(self.names)
        codes, groups = encode_groups(by, len(self.source))
        if not len(groups):
            raise ValueError("by is missing in every row, so there is no group.")
        tallies.check_request(stat, len(groups) * bins, width)
        found = tallies.assigned(self.source, self.assign)
        found = np.where((found >= 0) & (codes >= 0), codes * bins + found, -1).astype(np.int32)
        lines = groups.repeat(bins).to_frame(index=False)
        lines.columns = ["group" if name in (None, self.title) else name for name in groups.names]
        lines[self.title] = np.tile(self.names, len(groups))
        return found, pd.MultiIndex.from_frame(lines)

    def _typical(self, found: NDArray[np.int32], bins: int) -> "pd.DataFrame":
        """Medians in the file's units, and each category's commonest level."""
        import pandas as pd

        schema, marked = self.schema, user_columns.is_indicator(self.schema)
        tallies.check_request("median", bins, schema.features)
        lower, upper = medians.middles(self.source, found, bins, self.threads)
        if marked.any():
            lower[:, marked] = tallies.means(self.source, found, bins, marked)
        columns, cells = user_columns.user_columns(schema), {}
        for j, column in enumerate(columns):
            cells[j] = user_columns.column_values(schema, column, lower)
            if column.levels is None:
                # A transform keeps the order of two values, but not their mean.
                cells[j] = (cells[j] + user_columns.column_values(schema, column, upper)) / 2
        return pd.DataFrame(cells).set_axis([column.name for column in columns], axis=1)

    def _columns(self, values: Any) -> Any:
        """Those of `values`, or the features with their transforms named."""
        if isinstance(values, Dataset):
            if values.coordinates and values.X.shape[1] == 1:
                return [values.coordinates.name or "value"]
            names = values.feature_names
            return names and [transform_name(values.options, name) or name for name in names]
        if values is not None:
            if np.ndim(values) == 1:
                return [getattr(values, "name", None) or "value"]
            return getattr(values, "columns", None)
        if self.schema.names is None:
            names = [column.name for column in user_columns.user_columns(self.schema)]
        else:
            names = self.schema.names.tolist()
        return [transform_name(self.schema.options, name) or name for name in names]
