"""SOM_PAK's `.cod`: `dim hexa|rect xdim ydim bubble|gaussian`, then a unit a line, x fastest."""

import os
from pathlib import Path

import numpy as np

from flashsom._core import MAX_UNITS
from flashsom.readers.failures import reading
from flashsom.readers.limits import declared
from flashsom.readers.options import Options
from flashsom.storage.atomic import replace_whole
from flashsom.storage.mapfiles.plain import PlainMap, check_finite

_LATTICES = {"hexa": "hexagonal", "rect": "rectangular"}
_NEIGHBORHOODS = ("bubble", "gaussian")
HOLDS = {"boundary": ("planar",), "neighborhood": _NEIGHBORHOODS, "metric": ("euclidean",)}


def read_cod(path: str | os.PathLike[str]) -> PlainMap:
    from flashsom.readers.formats.sompak import read_entries

    with reading(Path(path)):
        entries = read_entries(Path(path), Options())
        header = entries.header
        if len(header) != 5 or header[1] not in _LATTICES or header[4] not in _NEIGHBORHOODS:
            raise ValueError(
                "the first line must be 'dim hexa|rect xdim ydim bubble|gaussian', "
                f"not {' '.join(header)[:60]!r}."
            )
        cols, rows = (declared(side, "units", MAX_UNITS) for side in header[2:4])
        if rows * cols != len(entries.values):
            raise ValueError(f"it declares {cols}×{rows} units, but has {len(entries.values):,}.")
        weights = entries.values.reshape(rows, cols, -1)
        check_finite(weights)
    labels = np.array(entries.labels, object).reshape(rows, cols) if any(entries.labels) else None
    return PlainMap(
        weights, _LATTICES[header[1]], neighborhood=header[4], labels=labels, names=entries.names
    )


def write_cod(path: str | os.PathLike[str], plain: PlainMap) -> None:
    plain.check_fits(".cod", HOLDS)
    rows, cols, features = plain.weights.shape
    labels = [None] * (rows * cols) if plain.labels is None else plain.labels.ravel().tolist()
    with (
        replace_whole(path) as temporary,
        temporary.open("w", encoding="utf-8", newline="\n") as file,
    ):
        file.write(f"{features} {plain.lattice[:4]} {cols} {rows} {plain.neighborhood}\n")
        if plain.names:
            file.write("#n " + "\t".join(plain.names) + "\n")
        for line, label in zip(plain.unit_lines(" ", "x"), labels, strict=True):
            file.write(
                f"{line}\n" if label is None or label != label else f"{line} {_word(label)}\n"
            )


def _word(label: object) -> str:
    text = str(label)
    if not text.isprintable() or " ".join(text.split()) != text or not text:
        raise ValueError(f"A .cod file cannot hold the label {text!r}. Save the map as .som.")
    return text
