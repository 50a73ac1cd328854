"""Number a column's categories as they come, over many runs of rows."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def level_codes(column: "pd.Series[Any]", levels: dict[Any, int]) -> NDArray[np.int32]:
    """Each cell's number in `levels`, which takes in those that are new. An empty cell has -1."""
    # After codes such as 007, the number 12 is the text "12".
    numbers = column.dtype.kind in "iu" and not isinstance(next(iter(levels), 0), str)
    plain = numbers or isinstance(column.dtype, pd.CategoricalDtype)
    own = pd.Categorical(column if plain else column.astype("string"))
    places = [levels.setdefault(level, len(levels)) for level in own.categories]
    return np.array([*places, -1], np.int32).take(own.codes)
