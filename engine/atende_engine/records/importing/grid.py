"""The cells of a CSV or XLSX file, with the row numbers that a spreadsheet would show."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from datetime import date, time
from itertools import groupby
from typing import Any, NamedTuple
from unicodedata import normalize

from atende_engine.errors import Invalid, TooLarge
from atende_engine.records.importing.headers import field_for
from atende_engine.uploads.decoding import decoded

EXTENSIONS = (".csv", ".tsv", ".txt", ".xlsx")
MAX_ROWS = 200_000
MAX_CELLS = 3_000_000

Cell = str | int | float | bool | date

_SEPARATORS = "\t;|,"
"""The least likely to be part of a value goes first."""
_SAMPLE_CHARACTERS = 50_000
_DECLARED = re.compile(r'"?sep=(.)"?[;,\t]*\r?\n', re.IGNORECASE)
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"|\'([=+@-].*|\d+)', re.DOTALL)
_FORMULA_ERROR = re.compile(r"#(N/[AD]|¡?(DIV/0|REF|VALUE|VALOR|N[UÚ]M|NULL|NULO)!|¿?(NAME|NOME|NOMBRE)\?|#{4,})")


class Row(NamedTuple):
    number: int
    cells: dict[int, Cell]
    """Those that are filled, by their column from 0."""


class Grid(NamedTuple):
    rows: list[Row]
    separator: str | None = None


def read_grid(extension: str, content: bytes, collection: str) -> Grid:
    if extension == ".xlsx" or content.startswith(b"PK\x03\x04"):
        return Grid(_filled(_worksheet(content, collection)))
    text = decoded(content)
    if declared := _DECLARED.match(text):
        text, separator = text[declared.end() :], declared[1]
    else:
        separator = max(_SEPARATORS, key=lambda candidate: _lines_split(text[:_SAMPLE_CHARACTERS], candidate))
    return Grid(_filled(_csv_rows(text, separator)), separator)


def _lines_split(text: str, separator: str) -> int:
    """The longest run of lines that it splits. One line alone proves nothing."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    rows = [(len(cells) > 1, reader.line_num) for cells in reader if any(cell.strip() for cell in cells)]
    runs = ([line for _, line in run] for is_split, run in groupby(rows, key=lambda row: row[0]) if is_split)
    return max((run[-1] - run[0] for run in runs), default=0)


def _csv_rows(text: str, separator: str) -> Iterator[list[str]]:
    read = 0
    try:
        for cells in csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True):
            read += 1
            yield cells
    except csv.Error as error:
        raise Invalid(
            f"row {read + 1}: a quote is not closed where its cell ends, or the cell is huge ({error})"
        ) from None


def _worksheet(content: bytes, collection: str) -> Iterable[Iterable[object]]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    shown = (
        book.get_sheet_by_name(sheet.name, load_merged_cells=True)
        for sheet in book.sheets_metadata
        if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet
    )
    sheets = {sheet.name: sheet for sheet in shown if sheet.height}
    if not sheets:
        return []
    if not (name := next(iter(sheets)) if len(sheets) == 1 else field_for(collection, sheets)):
        raise Invalid(f"the file has several sheets ({', '.join(sheets)}); keep one, or name one {collection}")
    rows: list[list[Any]] = sheets[name].to_python(skip_empty_area=False, preserve_errors=True)
    # A cell that is merged down a column belongs to each of those rows.
    for (top, x), (bottom, _) in sheets[name].merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            if x < len(row) and any(cell != "" for cell in row):
                row[x] = rows[top][x]
    return rows


def _filled(rows: Iterable[Iterable[object]]) -> list[Row]:
    filled, count = [], 0
    for number, values in enumerate(rows, 1):
        if cells := {x: cell for x, value in enumerate(values) if value != "" and (cell := _cell(value, number)) != ""}:
            filled.append(Row(number, cells))
            count += len(cells)
            if len(filled) > MAX_ROWS or count > MAX_CELLS:
                raise TooLarge(f"the file has more than {MAX_ROWS:,} rows or {MAX_CELLS:,} cells; split it")
    return filled


def _cell(value: object, row: int) -> Cell:
    if isinstance(value, float):
        # Excel shows 15 digits; the rest is noise from its sums.
        return int(value) if value.is_integer() else float(f"{value:.15g}")
    if isinstance(value, int | date):
        return value
    if isinstance(value, time):
        return value.isoformat("seconds" if value.second else "minutes")
    text = normalize("NFC", str(value)).replace("\r\n", "\n").replace("\xa0", " ").strip().strip("\u200b\ufeff")
    if _FORMULA_ERROR.fullmatch(text):
        raise Invalid(f"row {row}: a cell holds the spreadsheet's error {text}; fix or empty it")
    kept = _KEPT_AS_TEXT.fullmatch(text)
    return kept[1] or kept[2] or "" if kept else text
