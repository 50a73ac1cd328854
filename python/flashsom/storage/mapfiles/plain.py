"""A map as other programs' files hold it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom.messages import Message, Option


@dataclass(frozen=True, eq=False)
class PlainMap:
    """`weights` is (rows, cols, features); `labels` is (rows, cols), with None for no label."""

    weights: NDArray[Any]
    lattice: str = "rectangular"
    boundary: str = "planar"
    neighborhood: str = "gaussian"
    metric: str = "euclidean"
    labels: NDArray[Any] | None = None
    names: list[str] | None = None

    def check_fits(self, suffix: str, allowed: Mapping[str, tuple[str, ...]]) -> None:
        """Refuse what a format cannot hold."""
        for key, values in allowed.items():
            if getattr(self, key) not in values:
                raise ValueError(
                    Message(
                        f"A {suffix} file cannot hold ",
                        Option(key, getattr(self, key)),
                        ", only "
                        f"{' or '.join(values)}. Save the map as .som, which holds everything.",
                    )
                )
        for name in self.names or ():
            if not name.isprintable() or not name or name != name.strip():
                raise ValueError(f"A {suffix} file cannot hold the feature name {name!r}.")

    def unit_lines(self, separator: str, missing: str) -> Iterator[str]:
        """Each unit's weights, in digits that read back to the same bits."""
        for unit in self.weights.reshape(-1, self.weights.shape[2]):
            yield separator.join(map(repr, unit.astype(np.float64).tolist())).replace(
                "nan", missing
            )


def check_finite(weights: NDArray[Any]) -> None:
    if np.isinf(weights).any():
        row, col, _ = np.argwhere(np.isinf(weights))[0]
        raise ValueError(f"the unit in row {row}, column {col} has an infinite weight.")
