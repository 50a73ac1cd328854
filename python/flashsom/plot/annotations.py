"""The labels that a picture gives to rows."""

from typing import Any

from flashsom.readers.spelling import with_classes_as_written
from flashsom.som import SOM
from flashsom.sources.files import annotated, is_named, later_options


def with_annotations(som: SOM, X: Any, names: list[str] | None = None) -> Any:
    """Files as a Dataset whose annotations, or those in `names`, keep their classes' spelling."""
    if not is_named(X):
        return X
    return with_classes_as_written(annotated(som._schema, X), X, later_options(som._schema), names)


def labelled(som: SOM, X: Any, y: Any) -> tuple[Any, Any]:
    """`X` and `y`, where `y` may name an annotation or a column."""
    return som._labelled(with_annotations(som, X, [y]) if isinstance(y, str) else X, y)
