"""A table in text: whole or, for a trained map, a run of rows at a time.

Training looks at all the cells to tell what each column is. For a trained map the first run is
enough. Whatever needs the whole file to judge, such as a short row or a total, ends the runs, and
the remaining rows then come from one reading of it all.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from flashsom.readers.options import Options
from flashsom.readers.tables.delimited import Body, find_body
from flashsom.readers.tables.footer import named_statistics, without_footer
from flashsom.readers.tables.numerals import is_number
from flashsom.readers.tables.roles import find_roles
from flashsom.readers.tables.table import Table

_BLOCKS_PER_RUN = 4
# Of a run and of the one before it, in which a class such as `max` recurs and a footer does not.
_ROWS_SEEN = 500


def read_delimited(path: Path, options: Options) -> Iterator[Table]:
    body = find_body(path, options)
    table = Table(pd.DataFrame(), body.header.names, body.place)
    table = replace(table, decimal=body.decimal, usual_decimal=body.usual_decimal)
    texts, done = body.cut(body.width), 0
    above: Iterable[Any] = ()
    while options.map_features and (run := list(islice(texts, _BLOCKS_PER_RUN))):
        written = partial(_rows_of, body, run, done)
        if not (done or len(run) == _BLOCKS_PER_RUN) or not _is_plain(frame := written(()), above):
            break
        if not done:
            names = table.names or [""] * body.width
            if not all(name or frame[j].count() for j, name in enumerate(names)):
                break
            table = replace(table, roles=find_roles(frame, table, options)[1], declared=True)
        yield replace(table, frame=frame, written=written)
        done, above = done + len(frame), frame.tail(_ROWS_SEEN).to_numpy(object)
    else:
        if done:
            return
    table = replace(table, frame=body.read(), written=body.read)
    if done:
        table.frame = without_footer(replace(table, declared=False)).loc[done:]
    if not done or len(table.frame):
        yield replace(table, cells=lambda: (row.cells for row in body.rows()))


def _rows_of(body: Body, run: list[str], start: int, verbatim: Sequence[int]) -> pd.DataFrame:
    """Numbered from `start`. There are none unless each is one full line."""
    frame, full = body.parse(run, body.width, verbatim, whole=False)
    if frame is None or not full:
        return pd.DataFrame()
    frame.index += start
    return frame


def _is_plain(frame: pd.DataFrame, above: Iterable[Any]) -> bool:
    """Whether there are rows, none of them is empty, and the last could not be a footer."""
    if frame.empty or frame[frame[0].isna()].isna().to_numpy().all(axis=1).any():
        return False
    end = pd.DataFrame([*above, *frame.tail(_ROWS_SEEN).to_numpy(object)])
    return any(map(is_number, end.iloc[-1].dropna().astype(str))) and not named_statistics(end)
