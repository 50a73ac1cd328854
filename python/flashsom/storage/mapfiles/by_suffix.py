"""Other programs' formats go by their suffixes, and every other path is a flashsom map."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

from flashsom.storage.archive import FilePath
from flashsom.storage.mapfiles import esom, sompak
from flashsom.storage.mapfiles.foreign import from_plain, to_plain
from flashsom.storage.mapfiles.native import read_native, write_native
from flashsom.storage.mapfiles.plain import PlainMap
from flashsom.storage.mapfiles.stored import StoredMap


class ForeignFormat(NamedTuple):
    read: Callable[[FilePath], PlainMap]
    write: Callable[[FilePath, PlainMap], None]
    holds: Mapping[str, tuple[str, ...]]  # the values that it can store of each limited parameter


FOREIGN = {
    ".cod": ForeignFormat(sompak.read_cod, sompak.write_cod, sompak.HOLDS),
    ".wts": ForeignFormat(esom.read_wts, esom.write_wts, esom.HOLDS),
}


def write_map(path: FilePath, stored: StoredMap) -> None:
    suffix = Path(path).suffix.lower()
    if suffix in FOREIGN and stored.estimator:
        raise ValueError(
            f"A {suffix} file cannot hold a {stored.estimator.kind}. Save it as .som, or save its "
            "map alone with som_.save."
        )
    if suffix in FOREIGN:
        FOREIGN[suffix].write(path, to_plain(stored, suffix))
    else:
        write_native(path, stored)


def read_map(path: FilePath) -> StoredMap:
    suffix = Path(path).suffix.lower()
    return from_plain(FOREIGN[suffix].read(path)) if suffix in FOREIGN else read_native(path)
