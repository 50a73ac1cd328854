"""Excel workbooks, through pandas and openpyxl."""

import warnings
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from flashsom.messages import Message, Option
from flashsom.readers.columns import listed
from flashsom.readers.limits import check_archive
from flashsom.readers.options import Options
from flashsom.readers.tables import numerals
from flashsom.readers.tables.header import HEAD_ROWS, Row, find_header
from flashsom.readers.tables.table import Table
from flashsom.storage.damage import parsing


def read_excel(path: Path, options: Options) -> Iterator[Table]:
    # pandas's own message for a missing openpyxl does not name our extra.
    import_module("openpyxl")
    check_archive(path)
    with warnings.catch_warnings():
        # openpyxl remarks on styles and extensions, which hold no data.
        warnings.filterwarnings("ignore", module="openpyxl")
        with parsing():
            book = pd.ExcelFile(path, engine="openpyxl")
        with book:
            sheets = [str(name) for name in book.sheet_names]
            name = _choose(options.sheet, sheets, _filled_sheets(book.book))
            with parsing():
                cells = pd.read_excel(book, name, header=None, dtype=object, keep_default_na=False)
    head = cells.iloc[options.lines_above :].head(HEAD_ROWS).fillna("#N/A").to_numpy()
    header = find_header(
        [Row(i, [str(c).strip() for c in row]) for i, row in enumerate(head, options.lines_above)],
        options,
    )
    body = cells.iloc[header.body[0].above :]
    body = body[(body != "").any(axis=1)]
    yield Table(
        body.mask(body.isin([*numerals.MISSING, *options.missing_words])).infer_objects(),
        header.names,
        lambda row: f"sheet {name!r}, row {row + 1}",
        decimal=None,
        usual_decimal=None,
        written=lambda _: body.mask(body == ""),
    )


def _filled_sheets(book: Any) -> list[str]:
    """The visible sheets with numbers in them or, if there are none, with anything."""
    heads = {}
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            with parsing():
                sheet.reset_dimensions()
                rows = list(sheet.iter_rows(max_row=HEAD_ROWS, values_only=True))
            heads[sheet.title] = [str(cell) for row in rows for cell in row if cell is not None]
    numeric = [name for name, cells in heads.items() if any(map(numerals.is_number, cells))]
    return numeric or [name for name, cells in heads.items() if cells]


def _choose(wanted: str | int | None, sheets: list[str], filled: list[str]) -> str:
    if wanted is None:
        if not filled:
            raise ValueError("it is empty.")
        if len(filled) > 1:
            raise ValueError(
                Message(
                    f"it has several sheets: {listed(filled)}. Choose one with ",
                    Option("sheet"),
                    ".",
                )
            )
        return filled[0]
    if isinstance(wanted, int) and 0 <= wanted < len(sheets):
        return sheets[wanted]
    if wanted not in sheets:
        raise ValueError(
            Message("it has no ", Option("sheet"), f" {wanted!r}, only {listed(sheets)}.")
        )
    return str(wanted)
