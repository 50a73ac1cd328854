"""A package's names, imported when first used."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any


def import_name(package: dict[str, Any], homes: Mapping[str, str], name: str) -> Any:
    """The work of a `__getattr__`, given the package's globals and the module of each name."""
    if name not in homes:
        raise AttributeError(f"module {package['__name__']!r} has no attribute {name!r}")
    package[name] = getattr(import_module(f".{homes[name]}", package["__name__"]), name)
    return package[name]
