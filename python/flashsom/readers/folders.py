"""Parquet data sets, which Spark, Dask and Arrow write as folders of files."""

import re
from pathlib import Path
from urllib.parse import unquote


def parts(path: Path) -> list[tuple[Path, dict[str, str]]]:
    """The files that `path` stands for, each with the values of its `name=value` folders."""
    path.stat()
    return (_parquet_files(path, {}) if path.is_dir() else []) or [(path, {})]


def _parquet_files(folder: Path, keys: dict[str, str]) -> list[tuple[Path, dict[str, str]]]:
    found = []
    for path in sorted(folder.glob("[!._]*"), key=_natural_order):
        name, equals, value = path.name.partition("=")
        if equals and path.is_dir():
            found += _parquet_files(path, keys | {unquote(name): unquote(value)})
        elif path.suffix in (".parquet", ".pq"):
            found.append((path, keys))
    return found


def _natural_order(path: Path) -> list[str | int]:
    """`part.2` comes before `part.10`."""
    return [int(run) if i % 2 else run for i, run in enumerate(re.split(r"([0-9]+)", path.name))]
