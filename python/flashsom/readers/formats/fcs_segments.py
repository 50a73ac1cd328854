"""The HEADER, TEXT and DATA segments of an FCS file, versions 2.0 to 3.2.

FlowIO 1.4 cannot stand in. It fails on 24-bit data, blank HEADER offsets, a `$PnR` of `NA` and
FCS 3.2 without `$MODE`. Without a word, it ignores `$PnDATATYPE` and supplemental TEXT, and loses
the keywords after an empty value.
"""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flashsom._core import MAX_HELD_ROWS
from flashsom.readers.limits import MAX_TABLE_COLUMNS, declared

# Not of the standard: the channels that hold a map's results, with commas between them.
OUR_CHANNELS = "FLASHSOM_CHANNELS"
SIGNATURE = re.compile(rb"FCS\d\.\d {4}")
HEADER_BYTES = 58
CELLS_PER_RUN = 1 << 21
_FLOAT_BITS = {"F": 32, "D": 64}


class Keywords(dict[str, str]):
    """Keywords in upper case and without their `$`. One that is required and absent is refused."""

    def __missing__(self, key: str) -> str:
        raise ValueError(f"it lacks the keyword ${key}.")

    def number(self, key: str, default: float | None = None) -> float:
        text = self[key] if default is None else self.get(key, str(default))
        try:
            return float(text.replace(",", "."))
        except ValueError:
            raise ValueError(f"its ${key} is {text[:40]!r}, not a number.") from None

    def data_type(self, channel: int) -> str:
        return self.get(f"P{channel}DATATYPE", self["DATATYPE"]).upper()

    def endian(self) -> str:
        """NumPy's mark for the byte order."""
        order = self["BYTEORD"].replace(" ", "").split(",")
        if order not in (sorted(order), sorted(order, reverse=True)):
            raise ValueError(f"the byte order {self['BYTEORD'][:40]} is not read.")
        return "<" if order[0] == "1" else ">"


@dataclass(frozen=True)
class Segments:
    """The first data set of a file. Its events stay on disk.

    Attributes:
        text: the primary TEXT segment, as it is stored.
        supplement: the supplemental one, or no bytes.
        analysis: the first and last byte of the ANALYSIS segment, or zeros.
        start: the first byte of the events.
        widths: each channel's bytes.
    """

    path: Path
    version: str
    keywords: Keywords
    text: bytes
    supplement: bytes
    analysis: tuple[int, int]
    start: int
    events: int
    widths: list[int]

    def records(self, first: int, count: int) -> NDArray[np.uint8]:
        """`(count, bytes)`: these events as they are stored."""
        size = sum(self.widths)
        stored = np.fromfile(self.path, np.uint8, count * size, offset=self.start + first * size)
        return stored.reshape(count, size)

    def runs(self) -> Iterator[list[NDArray[Any]]]:
        """Each channel's stored values, for one run of events after another."""
        step = max(1, CELLS_PER_RUN // len(self.widths))
        for first in range(0, self.events, step):
            records = self.records(first, min(step, self.events - first))
            columns = np.split(records, np.cumsum(self.widths)[:-1], axis=1)
            yield [_values(column, self.keywords, n) for n, column in enumerate(columns, 1)]


def read_segments(path: Path, encoding: str | None = None) -> Segments:
    size, encoding = path.stat().st_size, encoding or "utf-8"

    def text(first: int, last: int) -> bytes:
        if not HEADER_BYTES <= first < last <= size:
            raise ValueError("its TEXT segment lies outside the file, which may be cut short.")
        return np.fromfile(path, np.uint8, last + 1 - first, offset=first).tobytes()

    with path.open("rb") as file:
        header = file.read(HEADER_BYTES).decode("ascii", "replace")
    if not header.startswith("FCS"):
        raise ValueError("it does not begin with 'FCS', as a cytometry file does.")
    offsets = [_offset(header[at : at + 8]) for at in range(10, HEADER_BYTES, 8)]
    primary = text(*offsets[:2])
    words = primary.decode(encoding, "replace")
    keywords = _keywords(words, words[0])
    first, last = _span(keywords, "STEXT")
    supplement = text(first, last) if first and last > first else b""
    keywords = Keywords(_keywords(supplement.decode(encoding, "replace"), words[0]) | keywords)
    if keywords.get("MODE", "L").upper() != "L":
        raise ValueError("it holds histograms, not a list of events.")
    count = declared(keywords["PAR"], "channels", MAX_TABLE_COLUMNS)
    widths = [_bytes_per_value(keywords, n) for n in range(1, count + 1)]
    spans = [(offsets[2], offsets[3]), _span(keywords, "DATA")]
    start, events = _find_data(keywords, spans, sum(widths), size)
    analysis = (offsets[4], offsets[5]) if offsets[4] else _span(keywords, "ANALYSIS")
    return Segments(
        path, header[:6], keywords, primary, supplement, analysis, start, events, widths
    )


def pairs(text: str, delimiter: str) -> list[tuple[str, str]]:
    """Keywords and values as they are spelled, with their delimiters still doubled.

    A doubled delimiter is itself within a value, and an empty value just after a keyword.
    """
    mark = re.escape(delimiter)
    return re.findall(rf"([^{mark}]++)(?:{mark}((?:[^{mark}]|{mark}{mark})*+){mark}?)?", text)


def plain_key(key: str) -> str:
    return key.strip().upper().removeprefix("$")


def _offset(text: str) -> int:
    return int(text) if text.strip().isdecimal() and len(text) < 100 else 0


def _span(keywords: Keywords, segment: str) -> tuple[int, int]:
    first, last = (_offset(keywords.get(end + segment, "")) for end in ("BEGIN", "END"))
    return first, last


def _keywords(text: str, delimiter: str) -> Keywords:
    return Keywords(
        (plain_key(key), value.replace(2 * delimiter, delimiter).strip())
        for key, value in pairs(text, delimiter)
        if value.strip()
    )


def _bytes_per_value(keywords: Keywords, channel: int) -> int:
    kind, bits = keywords.data_type(channel), keywords[f"P{channel}B"]
    allowed = range(8, 65, 8) if kind == "I" else [_FLOAT_BITS.get(kind)]
    if _offset(bits) not in allowed:
        raise ValueError(f"values of type {kind[:40]!r} with {bits[:40]} bits are not read.")
    return int(bits) // 8


def _find_data(
    keywords: Keywords, spans: list[tuple[int, int]], event_bytes: int, size: int
) -> tuple[int, int]:
    """The first byte and the count of events, from the first of `spans` that holds just those."""
    spans = [(first, last) for first, last in spans if first >= HEADER_BYTES]
    stated = keywords.get("TOT") or str(max([0, *((b + 1 - a) // event_bytes for a, b in spans)]))
    if not stated.strip("0"):
        raise ValueError("it has no events.")
    events = declared(stated, "events", MAX_HELD_ROWS)
    needed = events * event_bytes
    # Many instruments put the end of the data one byte late.
    starts = [a for a, b in spans if b + 1 - a - needed in (0, 1) and a + needed <= size]
    if not starts:
        raise ValueError(
            f"it declares {events:,} events of {event_bytes} bytes, which its DATA segment does "
            "not match. It may be cut short."
        )
    if len({first for first, _ in spans}) > 1:
        warnings.warn(
            f"The HEADER and TEXT of an FCS file disagree on where its events begin. They are "
            f"read from byte {starts[0]:,}.",
            stacklevel=2,
        )
    return starts[0], events


def _values(raw: NDArray[np.uint8], keywords: Keywords, channel: int) -> NDArray[Any]:
    """One channel's `(events, bytes)` as numbers."""
    endian, width = keywords.endian(), raw.shape[1]
    if keywords.data_type(channel) != "I":
        return raw.view(f"{endian}f{width}")[:, 0]
    if width.bit_count() > 1:
        raw = np.pad(raw, [(0, 0), (0, 8 - width) if endian == "<" else (8 - width, 0)])
    values: NDArray[Any] = raw.view(f"{endian}u{raw.shape[1]}")[:, 0]
    # The bits above the channel's range are not part of its value.
    if 1 < (limit := keywords.number(f"P{channel}R")) < 256**width:
        values = values & values.dtype.type((1 << (int(limit) - 1).bit_length()) - 1)
    return values
