"""The formats of data files. Their readers are imported on use, so that the list is quick."""

from importlib import import_module
from typing import Any, NamedTuple


class Format(NamedTuple):
    """A function in `flashsom.readers` that takes `(path, options)` and yields the file's rows.

    Attributes:
        reader: `module.function`. It yields `Table`s, `FileArray`s of numbers, or xarray's data.
        may_hold_codes: whether to look for values such as -999, which may stand for no value.
    """

    reader: str
    suffixes: tuple[str, ...] = ()
    may_hold_codes: bool = True

    def load(self) -> Any:
        module, _, function = self.reader.rpartition(".")
        return getattr(import_module(f"flashsom.readers.{module}"), function)


TEXT = Format("formats.delimited.read_delimited", (".csv", ".tsv", ".txt"))
SVMLIGHT = Format("formats.svmlight.read_svmlight", (".svm", ".libsvm", ".svmlight"))
IMAGES = Format("formats.images.read_images", may_hold_codes=False)
FCS = Format("formats.fcs.read_fcs", (".fcs", ".lmd"), may_hold_codes=False)
MATRIX_MARKET = Format("formats.matrix_market.read_matrix_market", (".mtx",))
SOM_PAK = Format("formats.sompak.read_sompak", (".dat", ".data", ".cod"))
FORMATS = (
    TEXT,
    Format("tables.excel.read_excel", (".xlsx", ".xlsm")),
    Format("formats.parquet.read_parquet", (".parquet", ".pq")),
    Format("formats.arrays.read_npy", (".npy",)),
    Format("formats.arrays.read_npz", (".npz",)),
    FCS,
    MATRIX_MARKET,
    SOM_PAK,
    Format("formats.esom.read_lrn", (".lrn",)),
    Format("formats.esom.read_cls", (".cls",)),
    Format("formats.esom.read_units", (".wts",)),
    Format("formats.esom.read_bm", (".bm",)),
    Format("formats.esom.read_umx", (".umx",)),
    Format("formats.annotated.read_h5ad", (".h5ad",), may_hold_codes=False),
    Format("formats.netcdf.read_netcdf", (".nc", ".nc4", ".cdf"), may_hold_codes=False),
    SVMLIGHT,
    IMAGES,
)
BY_SUFFIX = {suffix: each for each in FORMATS for suffix in each.suffixes}
# Data of other programs, which is refused by name rather than misread as text.
NOT_READ = {".xls", ".ods", ".json", ".jsonl", ".h5", ".hdf5", ".mat", ".zst", ".tar"}
