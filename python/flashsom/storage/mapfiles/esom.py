"""Databionic ESOM's and somoclu's `.wts` (weights), `.bm` (winners) and `.umx` (U-matrix)."""

import os
import re
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from flashsom.readers.failures import reading
from flashsom.readers.options import Options
from flashsom.storage.atomic import replace_whole
from flashsom.storage.mapfiles.plain import PlainMap, check_finite

# ESOM Tools records its settings in comments such as "# g = databionics.esom.grid.Toroid...".
_SETTING = re.compile(r"#\s*([gdn])\s*=\s*(\S+)")
_GRIDS = {"planar": "Planar", "torus": "Toroid"}
_NEIGHBORHOODS = {"gaussian": "Gauss", "bubble": "Bubble", "triangle": "Cone"}
HOLDS = {
    "lattice": ("rectangular",),
    "boundary": tuple(_GRIDS),
    "neighborhood": tuple(_NEIGHBORHOODS),
    "metric": ("euclidean",),
}


def read_wts(path: str | os.PathLike[str]) -> PlainMap:
    from flashsom.readers.formats.esom import read_weights

    with reading(Path(path)):
        file, weights, names = read_weights(Path(path), Options())
        check_finite(weights)
        settings = {m[1]: m[2] for line in file.comments if (m := _SETTING.match(line))}
        grid, distance = settings.get("g", ""), settings.get("d", "euc")
        if "Hex" in grid or distance != "euc":
            raise ValueError(
                f"only rectangular maps with Euclidean distance are read, not {grid!r} with "
                f"{distance!r}. Pass flashsom.read(path).X, reshaped, to SOM.from_weights."
            )
    kernels = (name for name, word in _NEIGHBORHOODS.items() if word in settings.get("n", ""))
    boundary = "torus" if _GRIDS["torus"] in grid else "planar"
    return PlainMap(weights, boundary=boundary, neighborhood=next(kernels, "gaussian"), names=names)


def write_wts(path: str | os.PathLike[str], plain: PlainMap) -> None:
    plain.check_fits(".wts", HOLDS)
    if plain.labels is not None:
        raise ValueError("A .wts file cannot hold labels. Save the map as .som or .cod.")
    rows, cols, features = plain.weights.shape
    header = [
        f"# g = databionics.esom.grid.{_GRIDS[plain.boundary]}EuclideanGrid",
        f"# n = databionics.esom.neighborhood.{_NEIGHBORHOODS[plain.neighborhood]}Neighborhood",
        f"%{rows} {cols}",
        f"%{features}",
        "%" + "\t".join("1" * features),
        *(["%" + "\t".join(plain.names)] if plain.names else []),
    ]
    _write(path, chain(header, plain.unit_lines("\t", "NaN")))


def write_bm(
    path: str | os.PathLike[str], shape: tuple[int, int], keys: NDArray[Any], units: NDArray[Any]
) -> None:
    """Rows without a winner (unit -1) have no line."""
    placed = units >= 0
    rows, cols = divmod(units[placed], shape[1])
    matches = map("{}\t{}\t{}".format, keys[placed], rows, cols)
    _write(path, chain([f"%{shape[0]} {shape[1]}", f"%{len(rows)}"], matches))


def write_umx(path: str | os.PathLike[str], heights: NDArray[Any]) -> None:
    rows = ("\t".join(map(repr, row)).replace("nan", "NaN") for row in heights.tolist())
    _write(path, chain([f"%{heights.shape[0]} {heights.shape[1]}"], rows))


def _write(path: str | os.PathLike[str], lines: Iterable[str]) -> None:
    with (
        replace_whole(path) as temporary,
        temporary.open("w", encoding="utf-8", newline="\n") as file,
    ):
        file.writelines(f"{line}\n" for line in lines)
