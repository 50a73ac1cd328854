"""How often one row's winner is followed by another's."""

from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from flashsom.analysis.tallies import assigned
from flashsom.fitted_map import FittedMap
from flashsom.sources import Source, sizes
from flashsom.system.memory import require_memory


def transitions(fitted: FittedMap, source: Source, lag: int) -> NDArray[np.int64]:
    """(units, units) counts."""
    if isinstance(lag, bool) or not isinstance(lag, Integral) or lag < 1:
        raise ValueError(f"lag must be a whole number of rows, at least 1, but got {lag!r}.")
    units = fitted.grid.units
    require_memory(8 * units**2, f"A table of {units:,} by {units:,} units", "Use a smaller map.")
    winners = assigned(source, fitted.chunk_units)
    # Two rows are a pair only within one stretch, which a new file or a row without a winner ends.
    breaks = winners < 0
    breaks[[row for row in source.file_starts if row < len(breaks)]] = True
    stretches = np.cumsum(breaks, dtype=np.min_scalar_type(np.count_nonzero(breaks)))
    counts = np.zeros(units**2, np.int64)
    for first in range(lag, len(winners), sizes.CHUNK_ROWS):
        later = slice(first, min(first + sizes.CHUNK_ROWS, len(winners)))
        earlier = slice(later.start - lag, later.stop - lag)
        paired = (stretches[earlier] == stretches[later]) & (winners[earlier] >= 0)
        np.add.at(counts, (winners[earlier] * np.int64(units) + winners[later])[paired], 1)
    return counts.reshape(units, units)
