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
    """Rows of features with their names and annotations, as `flashsom.read` gives them.

    `fit` and every method of a map take a Dataset in place of `X`. Arguments such as `by` and `y`
    may then name one of its annotations. Each parameter is also an attribute.

    Parameters
    ----------
    X : ndarray or CSR matrix of shape (n_rows, n_features)
        The features, after any transform, with NaN for missing cells.
    feature_names : list of str or None
        A name for each column of `X`, or `None` when the file names none.
    annotations : pandas.DataFrame
        All the other columns, such as ids, labels and text, with a row for each row of `X`. If
        there are several files, `file` names each row's.
    image_shape : tuple of int or None
        The shape of each row before it was flattened, for images and fields.
    options : dict
        The reading options that a map keeps for later data: the columns, and each option that
        changes their values.
    set_aside : dict
        For each annotation that was a column of the file, why it is not a feature.
    key : str or None
        The annotation that identifies the rows, if the format declares one, such as the key of an
        ESOM file or a field's time.
    compensated : bool or None
        Whether the first FCS file's spillover matrix was applied, or `None` for other formats.
    coordinates : object or None
        The dimensions and coordinates of a field's cells.
    file_starts : tuple of int
        The row at which each file begins.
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
        """Give the name by which messages call a feature.

        Parameters
        ----------
        feature : int
            A column of `X`, counted from 0.

        Returns
        -------
        str
            Its name or, if it has none, its place in the file counted from 1, such as `"column 3"`.
        """
        if self.feature_names:
            return self.feature_names[feature]
        column = (self.options.get("columns") or range(feature + 1))[feature]
        return column if isinstance(column, str) else f"column {column + 1}"

    def to_frame(self) -> pd.DataFrame:
        """Make a table of the features, followed by the other annotations.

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
