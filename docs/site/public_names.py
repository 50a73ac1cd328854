"""The names that the reference documents, and whose docstrings the tests check."""

import inspect
from typing import Any

import flashsom
from flashsom import metrics, plot, readers, schedules


def _in_full(module: Any, names: list[str]) -> dict[str, Any]:
    found = {f"{module.__name__}.{name}": getattr(module, name) for name in names}
    return {name: each for name, each in found.items() if not inspect.ismodule(each)}


def _whole(module: Any) -> dict[str, Any]:
    return {module.__name__: module} | _in_full(module, module.__all__)


def methods(owner: Any) -> dict[str, Any]:
    """The public methods of a class, without those that only follow a base class's docstring."""
    members = inspect.getmembers(owner, inspect.isroutine) if inspect.isclass(owner) else []
    return {
        name: method
        for name, method in members
        if name[0] != "_" and method.__module__.startswith("flashsom")
        if method.__doc__ or not inspect.getdoc(method)
    }


SECTIONS = {
    "Estimators, data and files": _in_full(flashsom, flashsom.__all__),
    "Files too large for memory": _in_full(readers, ["open_rows", "read_chunks"]),
    "Plots": _whole(plot),
    "Measures of quality": _whole(metrics),
    "Schedules": _whole(schedules),
}
PAGES = {name: each for section in SECTIONS.values() for name, each in section.items()}
PUBLIC = PAGES | {
    f"{owner}.{name}": method for owner in PAGES for name, method in methods(PAGES[owner]).items()
}
