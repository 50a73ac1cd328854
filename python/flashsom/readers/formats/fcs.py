"""Flow and mass cytometry files, through FlowIO."""

import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flashsom.messages import Message, Option
from flashsom.readers.limits import MAX_TABLE_COLUMNS, declared
from flashsom.readers.options import Options
from flashsom.readers.tables.table import Table
from flashsom.storage.damage import parsing


def read_fcs(path: Path, options: Options) -> Iterator[Table]:
    import flowio

    with path.open("rb") as file, warnings.catch_warnings():
        if file.read(3) != b"FCS":
            raise ValueError("it does not begin with 'FCS', as a cytometry file does.")
        # Many instruments put the end of the data one byte late; the count of events is checked.
        warnings.filterwarnings("ignore", "FCS file .* reported incorrect data offset")
        warnings.filterwarnings("ignore", "unsupported byte order|Non-standard bit width")
        with parsing():
            data = flowio.FlowData(file, ignore_offset_error=True, nextdata_offset=0)
    if data.events is None or data.text["byteord"] not in ("1,2,3,4", "1,2", "4,3,2,1", "2,1"):
        raise ValueError("its byte order or its bits per value are of a kind that is not read.")
    width = declared(str(data.channel_count), "channels", MAX_TABLE_COLUMNS)
    if len(data.pnn_labels) != width or len(data.events) != data.event_count * width:
        raise ValueError(
            f"it declares {data.event_count:,} events of {width} channels, but holds "
            f"{len(data.events):,} values and names {len(data.pnn_labels)} channels."
        )
    if not data.event_count:
        raise ValueError("it has no events.")
    if int(data.text.get("nextdata", "0")):
        warnings.warn(f"{path.name} holds several data sets; the first is read.", stacklevel=2)
    channels = [name.strip() for name in data.pnn_labels]
    with np.errstate(all="ignore"):
        with parsing():
            events = data.as_array()
        spillover = data.text.get("spillover", data.text.get("spill", "")).strip()
        if options.compensate and spillover not in ("", "0"):
            _compensate(events, spillover, channels)
        frame = pd.DataFrame(events.astype(np.float64 if data.data_type == "D" else np.float32))
    markers = [name.strip() for name in data.pns_labels]
    uses = Counter(markers)
    names = [m if m and uses[m] == 1 else c for m, c in zip(markers, channels, strict=True)]
    roles = {j: "the time" for j, name in enumerate(channels) if name.lower() == "time"}
    yield Table(
        frame, names, lambda row: f"event {row + 1}", roles, declared=True, aliases=channels
    )


def _compensate(events: NDArray[Any], spillover: str, channels: list[str]) -> None:
    """The keyword holds n, n channels, then S row by row, where measured = true @ S."""
    count, *cells = (cell.strip() for cell in spillover.split(","))
    try:
        n = int(count)
        matrix = np.array(cells[n:], float).reshape(n, n)
        which = [
            channels.index(name) if name in channels else range(len(channels))[int(name) - 1]
            for name in cells[:n]
        ]
        inverse = np.linalg.inv(matrix)
        usable = len(set(which)) == n and np.isfinite(inverse).all()
    except (ValueError, IndexError):
        usable = False
    if not usable:
        raise ValueError(
            Message(
                "its spillover matrix is damaged, singular or of other channels. Give ",
                Option("compensate", False),
                " to read the values as they were measured.",
            )
        )
    events[:, which] = events[:, which] @ inverse
