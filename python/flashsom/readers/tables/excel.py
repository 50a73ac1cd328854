"""Excel workbooks, through pandas and openpyxl."""

import warnings
from collections.abc import Iterator
from contextlib import closing
from importlib import import_module
from pathlib import Path
from typing import Any

import pandas as pd

from flashsom.messages import Option, advice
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
            name = _choose(book, options.sheet)
            with parsing():
                cells = pd.read_excel(book, name, header=None, dtype=object, keep_default_na=False)
    # pandas gives NaN for an error cell.
    head = cells.iloc[options.lines_above :].head(HEAD_ROWS).map(lambda cell: str(cell).strip())
    header = find_header([Row(i, row) for i, *row in head.itertuples()], options)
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
        rows = book[sheet].iter_rows(row, row + HEAD_ROWS, 1, body.shape[1])
        formulas = {j for cells in rows for j in empty if cells[j].data_type == "f"}
    for label in map(columns.label, sorted(formulas - set(columns.find(options.exclude)))):
        if options.columns is None or label in options.columns:
            problem = f"the formulas in {label!r} have no values until Excel saves the file"
            raise ValueError(advice(problem, Option("exclude", label)))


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


def _choose(book: pd.ExcelFile, wanted: str | int | None) -> str:
    sheets = _filled_sheets(book.book) if wanted is None else list(map(str, book.sheet_names))
    if not sheets:
        raise ValueError("it is empty.")
    for position, name in enumerate(sheets):
        if wanted in (position, name) or (wanted is None and len(sheets) == 1):
            return name
    problem = "several sheets" if wanted is None else f"no sheet {wanted!r}, only these"
    raise ValueError(advice(f"it has {problem}: {listed(sheets)}", Option("sheet")))
