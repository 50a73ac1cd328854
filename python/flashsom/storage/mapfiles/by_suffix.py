"""Other programs' formats go by their suffixes, and every other path is a flashsom map."""

from pathlib import Path

from flashsom.storage.archive import FilePath
from flashsom.storage.mapfiles import esom, sompak
from flashsom.storage.mapfiles.foreign import from_plain, to_plain
from flashsom.storage.mapfiles.native import read_native, write_native
from flashsom.storage.mapfiles.stored import StoredMap

_READERS = {".cod": sompak.read_cod, ".wts": esom.read_wts}
_WRITERS = {".cod": sompak.write_cod, ".wts": esom.write_wts}


def write_map(path: FilePath, stored: StoredMap) -> None:
    suffix = Path(path).suffix.lower()
    if suffix in _WRITERS:
        _WRITERS[suffix](path, to_plain(stored, suffix))
    else:
        write_native(path, stored)


def read_map(path: FilePath) -> StoredMap:
    suffix = Path(path).suffix.lower()
    return from_plain(_READERS[suffix](path)) if suffix in _READERS else read_native(path)
