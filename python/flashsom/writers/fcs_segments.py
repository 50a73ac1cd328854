"""Lay out the segments of an FCS file whose keywords are known only after its last event."""

from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from flashsom.readers.formats.fcs_segments import HEADER_BYTES, Segments, pairs, plain_key

# The HEADER has eight digits for an offset. A segment that ends later is placed by TEXT alone.
_LAST_IN_HEADER = 99_999_999
# What is left free for new keywords. If they need more, the events are moved.
ROOM = 1 << 12
_BYTES_AT_ONCE = 1 << 24


class Writer:
    """Events, and then `finish`. The keywords and other segments of an `original` are kept."""

    def __init__(self, path: Path, original: Segments | None, encoding: str | None) -> None:
        self._file, self._original = path.open("w+b"), original
        # Latin-1 gives each byte a character, so the original's bytes pass unchanged.
        self._text = original.text.decode("latin-1") if original else "\f"
        self._encoding, self._events = encoding or "utf-8", 0
        self._start = self._file.seek(HEADER_BYTES + len(self._text) + ROOM)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._file.close()

    def append(self, *records: NDArray[np.uint8]) -> None:
        """`(events, bytes)`, side by side."""
        self._file.write(np.hstack(records).data)
        self._events += len(records[0])

    def finish(self, keywords: dict[str, str]) -> int:
        """These keywords replace those of the same name. Gives the count of events."""
        sizes = {"DATA": self._file.tell() - self._start}
        for name, content in self._other_segments().items():
            sizes[name] = self._file.write(content)
        self._file.write(b"0" * 8)  # In place of the optional checksum.
        keywords = keywords | {"$NEXTDATA": "0"}
        if not self._original or self._original.keywords.number("TOT", 0) != self._events:
            keywords["$TOT"] = str(self._events)
        while True:
            spans, first = {}, self._start
            for name, size in sizes.items():
                spans[name], first = (first, first + size - 1) if size else (0, 0), first + size
            offsets = {
                f"${end}{name}": str(offset)
                for name, span in spans.items()
                for end, offset in zip(("BEGIN", "END"), span, strict=True)
            }
            text = self._primary_text(offsets | keywords)
            if (lacking := HEADER_BYTES + len(text) - self._start) <= 0:
                break
            self._move_on(lacking + ROOM)
        listed = [(HEADER_BYTES, HEADER_BYTES + len(text) - 1), spans["DATA"], spans["ANALYSIS"]]
        shown = [span if span[1] <= _LAST_IN_HEADER else (0, 0) for span in listed]
        version = self._original.version if self._original else "FCS3.1"
        version = version if shown == listed else max(version, "FCS3.0")
        header = f"{version:10}" + "".join(f"{offset:8}" for span in shown for offset in span)
        self._file.seek(0)
        self._file.write((header.encode("ascii", "replace") + text).ljust(self._start))
        return self._events

    def _other_segments(self) -> dict[str, bytes]:
        if self._original is None:
            return {"STEXT": b"", "ANALYSIS": b""}
        first, last = self._original.analysis
        last = min(last, self._original.path.stat().st_size)
        with self._original.path.open("rb") as file:
            analysis = file.read(last + 1 - file.seek(first)) if 0 < first < last else b""
        return {"STEXT": self._original.supplement, "ANALYSIS": analysis}

    def _primary_text(self, keywords: dict[str, str]) -> bytes:
        mark, replaced = self._text[0], set(map(plain_key, keywords))

        def spelled(words: str) -> str:
            """A delimiter is doubled, and cannot stand at either end."""
            words = words.encode(self._encoding).decode("latin-1").replace(mark, 2 * mark)
            return " " * words.startswith(mark) + words + " " * words.endswith(mark)

        kept = [
            (key, value)
            for key, value in pairs(self._text, mark)
            if plain_key(key).strip("\0") and plain_key(key) not in replaced
        ]
        new = [(spelled(key.replace(mark, " ")), spelled(value)) for key, value in keywords.items()]
        # The standard has no empty values, and other readers lose their place after one.
        words = [word or " " for pair in kept + new for word in pair]
        return mark.join(["", *words, ""]).encode("latin-1")

    def _move_on(self, distance: int) -> None:
        for end in range(self._file.seek(0, 2), self._start, -_BYTES_AT_ONCE):
            first = self._file.seek(max(self._start, end - _BYTES_AT_ONCE))
            content = self._file.read(end - first)
            self._file.seek(first + distance)
            self._file.write(content)
        self._start += distance
