"""Fast, exact self-organizing maps.

Names are imported when first used, so that the command line starts without scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from flashsom.lazy import import_name

if TYPE_CHECKING:
    from flashsom import metrics, plot, schedules
    from flashsom.clustering import SOMClustering
    from flashsom.dataset import Dataset
    from flashsom.explorer import report
    from flashsom.readers import read
    from flashsom.som import SOM
    from flashsom.supervised import SOMClassifier, SOMRegressor
    from flashsom.system.devices import info
    from flashsom.wrapper import load
    from flashsom.writers import annotate, export

__all__ = [
    "SOM",
    "Dataset",
    "SOMClassifier",
    "SOMClustering",
    "SOMRegressor",
    "annotate",
    "export",
    "info",
    "load",
    "metrics",
    "plot",
    "read",
    "report",
    "schedules",
]

_HOMES = {
    "SOM": "som",
    "Dataset": "dataset",
    "SOMClassifier": "supervised",
    "SOMClustering": "clustering",
    "SOMRegressor": "supervised",
    "annotate": "writers",
    "export": "writers",
    "info": "system.devices",
    "load": "wrapper",
    "read": "readers",
    "report": "explorer",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("flashsom")
    if name in (*__all__, "readers") and name not in _HOMES:
        return import_module(f"flashsom.{name}")
    return import_name(globals(), _HOMES, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
