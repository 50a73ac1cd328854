"""The record that `flashsom.read` gives."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

# The reading options without which a later file's values mean something else.
CHANGING_VALUES = ("cofactor", "compensate")


def _no_annotations() -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame()


@dataclass(eq=False, repr=False)
class Dataset:
    """Rows read from files. `fit` and every method of a map take one in place of `X`.

    Attributes:
        X: `(rows, features)`: an array with NaN for missing cells, or a SciPy CSR matrix.
        feature_names: one per column of `X`, or `None` when the file names none.
        annotations: keys, labels and other columns that are not features, a row per row of `X`.
        image_shape: the shape of each row before it was flattened, for stacks of images.
        options: the options that a map file keeps for later files: those given of `columns`,
            `missing`, `real`, `cofactor` and `compensate`.
        set_aside: for each annotation that was a column of the file, why it is not a feature.
        key: the annotation that the file's format declares to identify its rows, if any.
        compensated: whether the first FCS file's spillover matrix was applied; `None` otherwise.
    """

    X: Any
    feature_names: list[str] | None = None
    annotations: pd.DataFrame = field(default_factory=_no_annotations)
    image_shape: tuple[int, ...] | None = None
    options: dict[str, Any] = field(default_factory=dict)
    set_aside: dict[str, str] = field(default_factory=dict)
    key: str | None = None
    compensated: bool | None = None

    def column_label(self, feature: int) -> str:
        """What `columns` and `exclude` call a feature: its name, or its place in the file."""
        if self.feature_names:
            return self.feature_names[feature]
        positions = self.options.get("columns")
        return f"column {(positions[feature] if positions else feature) + 1}"

    def __len__(self) -> int:
        return int(self.X.shape[0])

    def __repr__(self) -> str:
        rows, features = self.X.shape
        notes = list(self.annotations.columns)
        return f"Dataset({rows} rows × {features} features, annotations={notes})"
