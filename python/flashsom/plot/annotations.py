"""The labels that a picture gives to rows."""

from typing import Any

from flashsom.readers.spelling import with_classes_as_written
from flashsom.som import SOM
from flashsom.som_access import schema_of, split_labels
from flashsom.sources.files import annotated, is_named, later_options


def with_annotations(som: SOM, X: Any, names: list[str] | None = None) -> Any:
    """Files as a Dataset whose annotations, or those in `names`, keep their classes' spelling."""
    if not is_named(X):
        return X
    return with_classes_as_written(
        annotated(schema_of(som), X), X, later_options(schema_of(som)), names
    )


def labelled(som: SOM, X: Any, y: Any) -> tuple[Any, Any]:
    """`X` and `y`, where `y` may name an annotation or a column."""
    return split_labels(som, with_annotations(som, X, [y]) if isinstance(y, str) else X, y)
