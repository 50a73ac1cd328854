"""How many rows are in memory at once."""

from flashsom import _core
from flashsom.sources.matrices import Matrix

# Data up to this size is converted or read once, and held for all epochs.
HELD_BYTES = 256 << 20
# Large enough to hide each call's set-up; two chunks and a conversion stay near 100 MB.
CHUNK_BYTES = 32 << 20
# For narrow rows, the results and the search's notes on each row outweigh the rows.
CHUNK_ROWS = 1 << 19


def chunk_edges(matrix: Matrix, whole: bool = False, devices: int = 1) -> list[int]:
    """The first row of each of some equal chunks, and then the number of rows."""
    most = _core.MAX_HELD_ROWS if whole else min(CHUNK_ROWS, CHUNK_BYTES // matrix.row_bytes)
    most = max(1, int(most))
    count = matrix.count
    if count <= most and devices == 1:
        return [0, count]
    # A stored chunk of HDF5 or Zarr is unpacked whole, so it should be read once.
    stored = getattr(matrix.X, "chunks", None)
    if not whole and isinstance(stored, tuple) and isinstance(stored[0], int) and stored[0] <= most:
        return [*range(0, count, most // stored[0] * stored[0]), count]
    chunks = min(count, -(-count // (most * devices)) * devices)
    return [count * i // chunks for i in range(chunks + 1)]
