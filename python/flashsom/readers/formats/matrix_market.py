"""Matrix Market files, through SciPy."""

from collections.abc import Iterator
from pathlib import Path

from scipy import io, sparse

from flashsom.readers.formats.arrays import FileArray
from flashsom.readers.options import Options
from flashsom.storage.damage import parsing
from flashsom.system.memory import require_memory


def read_matrix_market(path: Path, options: Options) -> Iterator[FileArray]:
    with parsing():
        rows, _, entries, *_ = io.mminfo(str(path))
    require_memory(8 * rows + 16 * entries, "The matrix that it declares", "Split it by rows.")
    with parsing():
        matrix = io.mmread(str(path))
    if matrix.dtype.kind in "iu":
        matrix = matrix.astype(float)
    yield FileArray(sparse.csr_matrix(matrix) if sparse.issparse(matrix) else matrix)
