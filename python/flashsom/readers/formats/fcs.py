"""Flow and mass cytometry: an FCS file's stored values as scaled, compensated measurements."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flashsom.messages import Message, Option
from flashsom.readers.formats.fcs_segments import OUR_CHANNELS, Keywords, Segments, read_segments
from flashsom.readers.options import Options
from flashsom.readers.tables.table import Table

_CLOCK = re.compile(r"time([\W_].*|stamp|\d)?|hdr-t", re.IGNORECASE)
_COUNTER = re.compile(r"index|events?[\W_]*(count|number|num|no|id|index)?\.?", re.IGNORECASE)
# So many events do not come in rising order by chance.
_LEAST_IN_ORDER = 100


def read_fcs(path: Path, options: Options) -> Iterator[Table]:
    """A table for each run of events."""
    segments = read_segments(path, options.encoding)
    keywords = segments.keywords
    if keywords.get("NEXTDATA", "").strip("0"):
        warnings.warn(f"{path.name} holds several data sets; the first is read.", stacklevel=2)
    numbers = range(1, len(segments.widths) + 1)
    channels = [keywords.get(f"P{n}N", f"P{n}") for n in numbers]
    markers = [keywords.get(f"P{n}S", "") for n in numbers]
    uses = Counter(markers)
    names = [m if m and uses[m] == 1 else c for m, c in zip(markers, channels, strict=True)]
    if "\ufffd" in "".join(names):
        problem = f"Some names in {path.name} are garbled. Name their "
        warnings.warn(Message(problem, Option("encoding"), "."), stacklevel=2)
    unmixing = _unmixing(keywords, channels, path.name) if options.compensate else None
    dtype = np.float64 if any(keywords.data_type(n) == "D" for n in numbers) else np.float32
    start, roles = 0, {}
    for stored in segments.runs():
        with np.errstate(all="ignore"):
            events = np.array(stored, np.float64)
            for n, values in enumerate(events, 1):
                _scale(values, keywords, n)
            if not start:
                found = (_role(segments, j, name, stored[j]) for j, name in enumerate(channels))
                roles = {j: role for j, role in enumerate(found) if role}
            if unmixing:
                which, inverse = unmixing
                events[which] = inverse.T @ events[which]
            index = pd.RangeIndex(start, start := start + events.shape[1])
            frame = pd.DataFrame(events.astype(dtype, copy=False).T, index, copy=False)
        yield Table(
            frame,
            names,
            lambda row: f"event {row + 1}",
            roles,
            declared=True,
            aliases=channels,
            compensated=bool(unmixing),
        )


def _is_transformed(keywords: Keywords) -> bool:
    """flowCore writes `custom` after a transform, and `applied` after merely reading a file."""
    return keywords.get("TRANSFORMATION", "").lower() == "custom"


def _scale(values: NDArray[Any], keywords: Keywords, n: int) -> None:
    """Only whole numbers are stored on a logarithmic scale, and only linear ones have a gain."""
    amplifier = keywords.get(f"P{n}E", "0,0") if keywords.data_type(n) == "I" else "0,0"
    try:
        decades, least, *_ = map(float, [*amplifier.split(","), "0"])
    except ValueError:
        raise ValueError(f"its $P{n}E is {amplifier[:40]!r}, not two numbers.") from None
    if keywords.get(f"P{n}N", "").lower() == "time":
        with suppress(ValueError):  # Without a step, the time stays in ticks.
            values *= keywords.number("TIMESTEP")
    elif decades > 0:
        values[:] = 10 ** (decades * values / keywords.number(f"P{n}R")) * (least or 1)
    elif not _is_transformed(keywords) and (gain := keywords.number(f"P{n}G", 1)) not in (0, 1):
        values /= gain


def _role(segments: Segments, j: int, channel: str, first_run: NDArray[Any]) -> str | None:
    """Why a channel measures nothing about the cell, if that is so."""
    declared_type = segments.keywords.get(f"P{j + 1}TYPE", "")
    if channel in segments.keywords.get(OUR_CHANNELS, "").split(","):
        return "a map's result"
    if _CLOCK.fullmatch(channel) or _CLOCK.fullmatch(declared_type):
        return "the time"
    if _COUNTER.fullmatch(channel) or _COUNTER.fullmatch(declared_type):
        return "an event counter"
    if len(first_run) >= _LEAST_IN_ORDER and _in_order(first_run[:_LEAST_IN_ORDER]):
        last = first_run[0]
        for values in (run[j] for run in segments.runs()):
            if not (last <= values[0] and _in_order(values)):
                return None
            last = values[-1]
        if first_run[0] < last:
            return "never falls, like a clock"
    return None


def _in_order(values: NDArray[Any]) -> bool:
    return bool((values[:-1] <= values[1:]).all())


def _unmixing(
    keywords: Keywords, channels: list[str], name: str
) -> tuple[list[int], NDArray[Any]] | None:
    """The channels of the file's spillover matrix and its inverse. Says why one does not apply."""
    spillover = keywords.get("SPILLOVER", keywords.get("SPILL", "0"))
    count, *cells = (cell.strip() for cell in spillover.split(","))
    if spillover == "0":
        if "COMP" not in keywords:
            return None
        reason = "its $COMP matrix, which names no channels, is not applied"
    elif _is_transformed(keywords):
        reason = "flowCore has transformed its values, so its spillover matrix no longer applies"
    elif count == str(len(cells)):
        reason = "its spillover matrix has names but no numbers"
    else:
        return _inverse(count, cells, channels)
    warnings.warn(f"{name} is read as it is stored: {reason}.", stacklevel=2)
    return None


def _inverse(count: str, cells: list[str], channels: list[str]) -> tuple[list[int], NDArray[Any]]:
    """The keyword holds n, n channels, then S row by row, where measured = true @ S."""

    def refusal(problem: str) -> ValueError:
        way = Option("compensate", False), " to read the values as they were measured."
        return ValueError(Message(f"its spillover matrix {problem}. Give ", *way))

    try:
        n = int(count)
        numbers = cells[n:]
        if len(numbers) == 2 * n * n:  # Decimal commas have cut each number in two.
            numbers = [f"{a}.{b}" for a, b in zip(numbers[::2], numbers[1::2], strict=True)]
        matrix = np.array(numbers, float).reshape(n, n)
    except ValueError:
        raise refusal("is damaged") from None
    places = {name: j for j, name in reversed(list(enumerate(channels)))}
    places = {str(j + 1): j for j in range(len(channels))} | places
    if unknown := [name for name in cells[:n] if name not in places]:
        raise refusal(f"names the channel {unknown[0][:60]!r}, which the file lacks")
    which = [places[name] for name in cells[:n]]
    if len(set(which)) < n:
        raise refusal("names a channel twice")
    with suppress(np.linalg.LinAlgError):
        if np.isfinite(inverse := np.linalg.inv(matrix)).all():
            return which, inverse
    raise refusal("is singular")
