"""Files as a source. Small data is read once; large data is read again on each pass."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from flashsom import _core
from flashsom.dataset import Dataset
from flashsom.readers import pieces
from flashsom.sources import sizes
from flashsom.sources.layout import Layout
from flashsom.sources.matrices import Block, as_matrix, is_mapped, stack
from flashsom.sources.source import Part, Source


def open_files(paths: Any, options: Mapping[str, Any], devices: Sequence[_core.Device]) -> Source:
    """Reads each piece once, to count its rows. `paths` may already be `readers.pieces`."""
    given = isinstance(paths, list | tuple) and callable(paths[0])
    layout: Layout | None = None
    parts: list[Part] = []
    blocks: list[Block] = []
    size = 0.0
    for piece in paths if given else pieces(paths, **options):
        if len(data := piece()) == 0:
            continue
        matrix = as_matrix(data)
        layout = layout or matrix.layout
        if matrix.layout.features != layout.features:
            raise ValueError(
                f"The files have {layout.features} and {matrix.layout.features} features. "
                "Files that are used together need the same columns."
            )
        layout = replace(layout, dtype=np.promote_types(layout.dtype, matrix.layout.dtype))
        first = parts[-1].stop if parts else 0
        if is_mapped(data.X):
            edges = pairwise(sizes.chunk_edges(matrix))
            parts += [Part(first + a, first + b, partial(matrix.read, a, b)) for a, b in edges]
        else:
            parts.append(Part(first, first + matrix.count, partial(_read, piece, matrix.count)))
        size += matrix.count * matrix.row_bytes
        if size <= sizes.HELD_BYTES:
            blocks.append(matrix.read(0, matrix.count))
        else:
            blocks.clear()
    if layout is None:
        raise ValueError("Found 0 sample(s) in the files while a minimum of 1 is required.")
    if not blocks:
        return Source(layout, parts, devices)
    matrix = as_matrix(stack(blocks))
    edges = pairwise(sizes.chunk_edges(matrix, True, len(devices)))
    return Source(
        layout, [Part(a, b, partial(matrix.read, a, b)) for a, b in edges], devices, kept={}
    )


def _read(piece: Callable[[], Dataset], count: int) -> Block:
    matrix = as_matrix(piece())
    if matrix.count != count:
        raise ValueError(
            f"A file changed while in use: it had {count} rows, and has {matrix.count}."
        )
    return matrix.read(0, count)
