"""A zip of one JSON record and some `.npy` arrays: the container of maps and of checkpoints."""

import json
import math
import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from flashsom.storage.atomic import replace_whole
from flashsom.storage.damage import parsing
from flashsom.system.memory import require_memory

VERSIONS = {"map": 3, "checkpoint": 2}
RECORD = "record.json"
MAX_RECORD_BYTES = 1 << 28
MAX_UNPACKED_BYTES = 1 << 38
# zipfile unpacks the others without regard to the declared size.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)

FilePath: TypeAlias = str | os.PathLike[str]
Arrays: TypeAlias = dict[str, NDArray[Any]]


def write_archive(
    path: FilePath, kind: str, record: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> None:
    head = {"format": f"flashsom {kind}", "version": VERSIONS[kind], "arrays": list(arrays)}
    text = json.dumps(head | dict(record), indent=1).encode()
    _check_sizes(len(text), sum(array.nbytes for array in arrays.values()))
    with replace_whole(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        # A ZipInfo has a fixed date, so that equal maps give equal files.
        archive.writestr(zipfile.ZipInfo(RECORD), text)
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                npy.write_array(member, np.ascontiguousarray(array), (1, 0), allow_pickle=False)


@contextmanager
def read_archive(path: FilePath, kind: str) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """Yields the record and the arrays, which the block checks with the two functions below.

    The block reports damage by raising `ValueError`. Any other exception is a bug, and passes.
    """
    with Path(path).open("rb") as file:
        try:
            with parsing():
                archive = zipfile.ZipFile(file)
            record = _read_record(archive, path, kind)
            if record["version"] <= VERSIONS[kind]:
                require_fields(record, arrays=list)
                yield record, {str(name): _read_array(archive, name) for name in record["arrays"]}
                return
        except ValueError as error:
            raise ValueError(f"{path} is damaged, or is not a flashsom {kind}: {error}") from error
    raise ValueError(
        f"{path} has format version {record['version']}, and this flashsom reads up to "
        f"{VERSIONS[kind]}. Upgrade flashsom."
    )


def require_fields(record: object, **types: Any) -> None:
    """Refuse a record that lacks one of these fields, or has it with another type."""
    for name, expected in types.items():
        if not (isinstance(record, dict) and name in record and isinstance(record[name], expected)):
            raise ValueError(f"its field {name!r} is missing, or of the wrong type")


def require_arrays(arrays: Arrays, **dimensions: int) -> None:
    """Refuse arrays unless these are among them, as numbers with so many dimensions."""
    for name, count in dimensions.items():
        array = arrays.get(name)
        if array is None or array.ndim != count or array.dtype.kind not in "fiu":
            raise ValueError(f"it lacks {name!r} as {count}-dimensional numbers")


def _read_record(archive: zipfile.ZipFile, path: FilePath, kind: str) -> dict[str, Any]:
    if any(member.compress_type not in _METHODS for member in archive.infolist()):
        raise ValueError("it uses a compression other than deflate")
    with parsing():
        info = archive.getinfo(RECORD)
    unpacked = sum(member.file_size for member in archive.infolist())
    _check_sizes(info.file_size, unpacked)
    require_memory(2 * unpacked, f"Opening {path}", "Use a larger machine.")
    with parsing(), archive.open(info) as text:
        record: dict[str, Any] = json.loads(text.read(info.file_size))
    require_fields(record, format=str, version=int)
    if record["format"] != f"flashsom {kind}":
        raise ValueError(f"it is a {record['format']}")
    return record


def _read_array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    """Checks the declared shape against the member's size before NumPy allocates it."""
    with parsing(), archive.open(info := archive.getinfo(f"{name}.npy")) as member:
        npy.read_magic(member)
        shape, _, dtype = npy.read_array_header_1_0(member)
        if math.prod(shape) * dtype.itemsize != info.file_size - member.tell():
            raise ValueError(f"{name} declares the shape {shape}, which is not its size")
        member.seek(0)
        array: NDArray[Any] = npy.read_array(member, allow_pickle=False)
    return array


def _check_sizes(record: int, unpacked: int) -> None:
    if record > MAX_RECORD_BYTES or unpacked > MAX_UNPACKED_BYTES:
        raise ValueError(
            f"a record of {record:,} bytes with {unpacked:,} bytes unpacked is past the limits of "
            f"{MAX_RECORD_BYTES:,} and {MAX_UNPACKED_BYTES:,}"
        )
