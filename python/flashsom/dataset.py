"""The record that `flashsom.read` gives."""

from __future__ import annotations

from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from flashsom.coordinates import Coordinates

# The reading options that turn the user's columns into other features.
TRANSFORMS = ("cofactor", "log", "categorical")
# Those without which a later file's values mean something else.
CHANGING_VALUES = (*TRANSFORMS, "compensate")


def _no_annotations() -> pd.DataFrame:
    import pandas as pd

    return pd.DataFrame()


@dataclass(eq=False, repr=False)
class Dataset:
    """Rows read from files. `fit` and every method of a map take one in place of `X`.

    Attributes
    ----------
    X : array or CSR matrix
        `(rows, features)`, with NaN for missing cells.
    feature_names : list of str or None
        One per column of `X`, or `None` when the file names none.
    annotations : pandas.DataFrame
        Keys, labels and categories, a row per row of `X`. `file` names each row's file, if there
        are several.
    image_shape : tuple or None
        The shape of each row before it was flattened, for stacks of images and for fields.
    options : dict
        The reading options that a map keeps for later data.
    set_aside : dict
        For each annotation that was a column of the file, why it is not a feature.
    key : str or None
        The annotation that the format declares to identify the rows, such as a field's time.
    compensated : bool or None
        Whether the first FCS file's spillover matrix was applied; `None` for other formats.
    coordinates : Coordinates or None
        Where the cells of a field lie.
    file_starts : tuple of int
        The rows at which files begin.
    """

    X: Any
    feature_names: list[str] | None = None
    annotations: pd.DataFrame = field(default_factory=_no_annotations)
    image_shape: tuple[int, ...] | None = None
    options: dict[str, Any] = field(default_factory=dict)
    set_aside: dict[str, str] = field(default_factory=dict)
    key: str | None = None
    compensated: bool | None = None
    coordinates: Coordinates | None = None
    file_starts: tuple[int, ...] = (0,)

    def column_label(self, feature: int) -> str:
        """What `columns` and `exclude` call a feature: its name, or its place in the file."""
        if self.feature_names:
            return self.feature_names[feature]
        column = (self.options.get("columns") or range(feature + 1))[feature]
        return column if isinstance(column, str) else f"column {column + 1}"

    def to_frame(self) -> pd.DataFrame:
        """The features as the user's columns, followed by the other annotations.

        Returns
        -------
        pandas.DataFrame
            Categories are given by name, and `log` and `cofactor` columns in the file's units.
        """
        from flashsom.readers.user_columns import as_table

        rows = self.X[:]
        own = SimpleNamespace(
            features=rows.shape[1], names=self.feature_names, options=self.options
        )
        table = as_table(own, rows.toarray() if hasattr(rows, "toarray") else rows)
        return table.join(self.annotations.drop(columns=table.columns, errors="ignore"))

    def __len__(self) -> int:
        return int(self.X.shape[0])

    def __repr__(self) -> str:
        rows, features = self.X.shape
        notes = list(self.annotations.columns)
        return f"Dataset({rows} rows × {features} features, annotations={notes})"
