"""Rows shuffled among chunks, so that each is a fair sample of data that may be sorted."""

import pickle
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, pairwise
from typing import IO

import numpy as np
from numpy.typing import NDArray

from flashsom.sources.matrices import Block, stack
from flashsom.sources.source import Part, Source
from flashsom.system.temporary_files import append


@contextmanager
def shuffled_on_disk(source: Source, seed: int) -> Iterator[Source]:
    """The same rows in as many chunks, each with an equal random share of every original one.

    They wait in a temporary file, since reading across stored chunks would unpack each many times.
    """
    count, rng = len(source.parts), np.random.default_rng(seed)
    edges = list(accumulate((len(range(i, len(source), count)) for i in range(count)), initial=0))
    weights = None if source.weights is None else np.empty(len(source))
    filled = edges[:-1]
    # For each new chunk and each original chunk: the size and the offset of its share in the file.
    places = np.empty((count, count, 2), np.int64)
    with tempfile.TemporaryFile() as file:
        for index, chunk in enumerate(source.chunks()):
            order = rng.permutation(len(chunk))
            for target in range(count):
                rows = np.sort(order[(target - chunk.start) % count :: count])
                share = pickle.dumps(chunk.values[rows], pickle.HIGHEST_PROTOCOL)
                places[target, index] = len(share), append(file, share)
                if weights is not None and chunk.weights is not None:
                    weights[filled[target] : filled[target] + len(rows)] = chunk.weights[rows]
                filled[target] += len(rows)
        lock = threading.Lock()
        parts = [
            Part(*ends, partial(_read, file, lock, own))
            for ends, own in zip(pairwise(edges), places, strict=True)
        ]
        yield Source(source.schema, parts, source.devices, weights)


def _read(file: IO[bytes], lock: threading.Lock, places: NDArray[np.int64]) -> Block:
    shares = []
    with lock:
        for size, offset in places.tolist():
            file.seek(offset)
            shares.append(pickle.loads(file.read(size)))
    return stack(shares)
