"""Write events as FCS: a cytometer's file with channels added, or any table as a new one."""

import math
import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flashsom.readers.columns import listed
from flashsom.readers.failures import reading
from flashsom.readers.formats.fcs_segments import OUR_CHANNELS, Segments, plain_key, read_segments
from flashsom.writers.fcs_segments import Writer
from flashsom.writers.levels import level_codes
from flashsom.writers.parts import Part, has_columns

# The keywords that say what a stored value means. Files are joined only if they agree in them.
_MEANING = re.compile(
    r"PAR|BYTEORD|DATATYPE|SPILL(OVER)?|COMP|TIMESTEP|TRANSFORMATION|P\d+([NSBEG]|DATATYPE)"
)
_RANGE = re.compile(r"P\d+R")
_OFFSET = re.compile(r"(BEGIN|END)(DATA|STEXT|ANALYSIS)|NEXTDATA")
_LARGEST_WHOLE = 2**31 - 1
# In a file of whole numbers, a usual value of a fraction gets this many digits.
_DIGITS = 6
_MOST_LEVELS = 1000


def extend(path: Path, sources: list[Path], parts: Iterator[Part], encoding: str | None) -> int:
    """Copy the events byte for byte, each followed by its results. Gives their count."""
    first = next(parts)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # The search gives them.
        files = [_segments(source, encoding) for source in sources]
    keywords, before = files[0].keywords, len(files[0].widths)
    added = _of_later_files(files)
    kind = {"I": "u4", "F": "f4", "D": "f8"}[keywords["DATATYPE"].upper()]
    taken = [keywords.get(f"P{n}{key}", "") for n in range(1, before + 1) for key in "NS"]
    names = pd.Index([f"{file.path}" for file in files]).unique()
    channels = _Channels(np.dtype(keywords.endian() + kind), before, taken)
    if kind == "u4" and keywords["BYTEORD"].count(",") != 3:
        added["$BYTEORD"] = "1,2,3,4" if keywords.endian() == "<" else "4,3,2,1"
    if "ORIGINALITY" in keywords or len(files) > 1:
        modified = len(files) > 1 or keywords["ORIGINALITY"].lower() == "datamodified"
        added["$ORIGINALITY"] = "DataModified" if modified else "Appended"
    done = [0] * len(files)
    with Writer(path, files[0], encoding) as writer:
        for part in chain([first], parts):
            ours, file = part.results.drop(columns="observed"), files[part.file]
            if len(files) > 1:
                codes = np.full(len(ours), names.get_loc(f"{file.path}"))
                ours.insert(0, "file", pd.Series(pd.Categorical.from_codes(codes, _short(names))))
            writer.append(file.records(done[part.file], len(ours)), channels.records(ours))
            done[part.file] += len(ours)
        earlier = filter(None, [keywords.get(OUR_CHANNELS)])
        added[OUR_CHANNELS] = ",".join([*earlier, *channels.names])
        return writer.finish(channels.keywords() | added)


def _segments(path: Path, encoding: str | None) -> Segments:
    with reading(path):
        return read_segments(path, encoding)


def _short(paths: "pd.Index[str]") -> "pd.Index[str]":
    names = paths.map(lambda path: Path(path).name)
    return names if names.is_unique else paths


def _of_later_files(files: list[Segments]) -> dict[str, str]:
    """The keywords in which they differ from the first, if their events can be joined."""
    ours, added = files[0].keywords, {}
    for number, file in enumerate(files[1:], 1):
        for key in ours | file.keywords:
            theirs = file.keywords.get(key, "")
            if theirs == ours.get(key, "") or _OFFSET.fullmatch(key):
                continue
            whole = _RANGE.fullmatch(key) and ours.data_type(int(key[1:-1])) == "I"
            if whole or _MEANING.fullmatch(key):
                raise ValueError(
                    f"{files[0].path} and {file.path} differ in ${key}, so one FCS file cannot "
                    "hold both. Put {name} in the output's name, as in 'out/{name}.fcs', to write "
                    "one for each."
                )
            added[f"FLASHSOM_FILE_{number}_{key}"] = theirs
    return added


def write(path: Path, parts: Iterator[Part]) -> int:
    """A new file, in which text is numbered. Gives the count of events."""
    parts = map(_with_numbers, parts)
    first = next(parts)
    if not has_columns(first.data):
        raise ValueError("Sparse rows, images and fields have no channels. Write an .h5ad file.")
    ours, table = list(first.results.drop(columns="observed")), first.table()
    unfit = [name for name in table.columns if name not in ours and not _fits(table[name])]
    if unfit:
        problem = f"Not written, as an FCS file holds numbers and categories: {listed(unfit)}."
        warnings.warn(problem, stacklevel=1)
    numbers = [dtype for dtype in first.own.dtypes if dtype.kind in "iuf"]
    single = all(dtype.itemsize <= (4 if dtype.kind == "f" else 2) for dtype in numbers)
    channels = _Channels(np.dtype("<f4" if single else "<f8"), 0, [])
    with Writer(path, None, None) as writer:
        for part in chain([first], parts):
            writer.append(channels.records(part.table().drop(columns=[*unfit, "observed"])))
        layout = {"$BYTEORD": "1,2,3,4", "$DATATYPE": "F" if single else "D", "$MODE": "L"}
        layout[OUR_CHANNELS] = ",".join(channels.names[-len(ours) :])
        return writer.finish(channels.keywords() | layout)


def _with_numbers(part: Part) -> Part:
    """A feature that its file spells as `07` or `5%` is a measurement, and no category."""
    if not part.measured and has_columns(part.data):
        features = replace(part.data, annotations=pd.DataFrame()).to_frame().select_dtypes("float")
        text = features.columns.intersection(part.own.select_dtypes(exclude="number").columns)
        part.own = part.own.assign(**{name: features[name] for name in text})
    return part


def _fits(column: "pd.Series[Any]") -> bool:
    """Numbers and categories do. Ids that are text would each need a keyword."""
    if column.dtype.kind in "iufb" or isinstance(column.dtype, pd.CategoricalDtype):
        return True
    return column.astype("string").nunique() <= min(_MOST_LEVELS, len(column) // 2)


class _Channels:
    """Columns as channels of one type, which follow `before` others with the names `taken`."""

    def __init__(self, dtype: "np.dtype[Any]", before: int, taken: list[str]) -> None:
        self._dtype, self._before = dtype, before
        self._taken = {name.upper() for name in taken}
        self._channels: list[_Channel] = []

    @property
    def names(self) -> list[str]:
        return [channel.name for channel in self._channels]

    def records(self, table: pd.DataFrame) -> NDArray[np.uint8]:
        """`(events, bytes)`."""
        columns = [column for _, column in table.items()]
        if not self._channels:
            whole = self._dtype.kind == "u"
            self._channels = [_Channel(self._free(str(c.name)), c, whole) for c in columns]
        stored = np.empty(table.shape[::-1], self._dtype)
        for values, channel, column in zip(stored, self._channels, columns, strict=True):
            values[:] = channel.numbers(column)
        return np.ascontiguousarray(stored.T).view(np.uint8)

    def keywords(self) -> dict[str, str]:
        found = {"$PAR": str(self._before + len(self._channels))}
        for n, channel in enumerate(self._channels, self._before + 1):
            found |= {f"$P{n}N": channel.name, f"$P{n}B": str(8 * self._dtype.itemsize)}
            found |= {f"$P{n}E": "0,0", f"$P{n}R": str(math.floor(channel.largest) + 1)}
            if "," in channel.label:
                found[f"$P{n}S"] = channel.label
            if channel.gain != 1:
                found[f"$P{n}G"] = np.format_float_positional(channel.gain, trim="-")
            stem = plain_key(re.sub(r"[^A-Za-z0-9]", "_", channel.name))
            if any(key.startswith(f"FLASHSOM_{stem}_") for key in found):
                stem = f"P{n}"
            found |= {f"FLASHSOM_{stem}_{code}": str(name) for name, code in channel.levels.items()}
        return found

    def _free(self, label: str) -> str:
        """A channel's name has no comma. The file's own keep theirs, so ours get a number."""
        name = label = label.replace(",", ";")
        for number in range(2, len(self._taken) + 3):
            if name.upper() not in self._taken:
                break
            name = f"{label}{number}"
        self._taken.add(name.upper())
        return name


class _Channel:
    """One column as numbers. If they must be `whole`, they are from 0 and have a gain."""

    def __init__(self, name: str, first: "pd.Series[Any]", whole: bool) -> None:
        self.name, self._whole, self._is_text = name, whole, first.dtype.kind not in "iufb"
        self.label = str(first.name)
        self.levels: dict[Any, int] = {}
        self.gain, self.largest = 1.0, 0.0
        if whole and first.dtype.kind == "f":
            sizes = first[first != 0].abs().dropna()
            usual = sizes.median() if len(sizes) else 1
            self.gain = 10.0 ** (_DIGITS - 1 - math.floor(math.log10(usual)))

    def numbers(self, column: "pd.Series[Any]") -> NDArray[Any]:
        if self._is_text:
            values: NDArray[Any] = level_codes(column, self.levels)
        elif column.dtype.kind not in "iufb":
            raise ValueError(f"Column {column.name!r} holds numbers at first, and later text.")
        elif isinstance(column.dtype, np.dtype):
            values = column.to_numpy()
        else:
            values = column.to_numpy(np.float64, na_value=np.nan)
        if self._whole:
            values = self._as_whole(values)
        top = values.max()
        top = top if np.isfinite(top) else values.max(where=np.isfinite(values), initial=0)
        self.largest = max(self.largest, float(top))
        return values

    def _as_whole(self, values: NDArray[Any]) -> NDArray[Any]:
        """Like a detector, the channel stops at the top of its range, where "none" lies too."""
        none = ~(values >= 0)
        if self.name.startswith("prediction") and (values < 0).any():
            raise ValueError(
                "The FCS file holds whole numbers from 0, and some predictions are negative. "
                "Write a table, or an .h5ad file."
            )
        return np.where(none, _LARGEST_WHOLE, np.rint(values * self.gain).clip(0, _LARGEST_WHOLE))
