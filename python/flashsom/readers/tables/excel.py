"""Excel workbooks, through pandas and openpyxl."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from flashsom.messages import Message, Option
from flashsom.readers.columns import Columns, listed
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
    _check_formulas(path, name, body, Columns(body.shape[1], header.names), options)
    yield Table(
        body.mask(body.isin([*numerals.MISSING, *options.missing_words])).infer_objects(),
        header.names,
        lambda row: f"sheet {name!r}, row {row + 1}",
        decimal=None,
        usual_decimal=None,
        written=lambda _: body.mask(body == ""),
    )


def _check_formulas(
    path: Path, sheet: str, body: pd.DataFrame, columns: Columns, options: Options
) -> None:
    """A program that writes formulas may not compute them, which leaves their column empty."""
    if body.empty or not (empty := {j for j, gap in enumerate((body == "").all()) if gap}):
        return
    row = body.index[0] + 1
    with parsing(), closing(import_module("openpyxl").load_workbook(path, read_only=True)) as book:
        cells = next(book[sheet].iter_rows(row, row, 1, body.shape[1]))
    formulas = {j for j in empty if cells[j].data_type == "f"} - set(columns.find(options.exclude))
    for label in map(columns.label, sorted(formulas)):
        if options.columns is None or label in options.columns:
            problem = f"the formulas in {label!r} have no saved values. Save it in Excel, or give "
            raise ValueError(Message(problem, Option("exclude", label), "."))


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
