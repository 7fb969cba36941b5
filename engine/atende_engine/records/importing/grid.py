"""The cells that a person sees in a CSV, XLSX or XLS file, with the row numbers that a spreadsheet would show."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import date
from typing import NamedTuple
from unicodedata import normalize

from atende_engine.core.errors import AtendeError, Invalid, TooLarge
from atende_engine.records.importing.delimited import read_delimited
from atende_engine.records.importing.formats import Formatted
from atende_engine.records.importing.headers import field_for, snake_case
from atende_engine.records.importing.wording import about_rows, left_out, shown
from atende_engine.records.importing.worksheet import Tab, Worksheet
from atende_engine.records.importing.xls import Xls
from atende_engine.records.importing.xlsx import Xlsx

EXTENSIONS = (".csv", ".tsv", ".txt", ".xlsx", ".xls")
MAX_ROWS = 200_000
MAX_CELLS = 3_000_000

Cell = str | int | float | bool | date

_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"|\'([=+@-].*|\d+)', re.DOTALL)
_FORMULA = re.compile(r"=([A-Z.]+\()*\$?[A-Z]{1,2}\$?\d+([-+*/:;,)&].*)?")
_FORMULA_ERROR = re.compile(
    r"#(N/[AD]|¡?(DIV/0|REF|VALUE|VALOR|N[UÚ]M|NULL|NULO|SPILL|DESPEJAR|CALC|ERROR)!|¿?(NAME|NOME|NOMBRE)\?|#{4,})"
)
_NOTES = re.compile(r"instru|leia_?me|lea_?me|read_?me|ajuda|ayuda|help|legenda|como_")
_UNCALCULATED = "has a formula with no saved value; open the file in a spreadsheet program, and save it first"


class SheetRow(NamedTuple):
    number: int
    cells: dict[int, Cell]
    """Those that are filled, by their column from 0."""
    spans: Mapping[int, int] = {}
    """The last column of each cell that is merged across several."""


class Grid(NamedTuple):
    rows: list[SheetRow]
    warnings: list[str]
    separator: str | None = None
    hidden_columns: Collection[int] = ()


def read_grid(extension: str, content: bytes, collection: str, decimal_mark: str = ".") -> Grid:
    # Other programs often write plain text under the name .xls.
    if extension != ".xlsx" and not content.startswith((_ZIP, _OLE)):
        lines, separator = read_delimited(content)
        rows, warnings = _filled(((number, enumerate(line)) for number, line in enumerate(lines, 1)), {}, is_text=True)
        return Grid(rows, warnings, separator)
    try:
        book = Xls(content, decimal_mark) if content.startswith(_OLE) else Xlsx(content, decimal_mark)
        sheet, warnings = _chosen(book.tabs(), collection)
    except (AtendeError, MemoryError):
        raise
    except Exception:  # Parsers raise whatever a broken file leads them to.
        raise Invalid(f"the file is damaged, protected by a password, or not really {extension}") from None
    return _visible(sheet, warnings)


def _chosen(tabs: list[Tab], collection: str) -> tuple[Worksheet, list[str]]:
    visible = {tab.name: tab for tab in tabs if not tab.is_hidden}
    if not ((name := field_for(collection, visible)) and (sheet := visible[name].read()).rows):
        sheets = {name: sheet for name, tab in visible.items() if any(_widths(sheet := tab.read()))}
        visible = {name: visible[name] for name in sheets}
        data = [name for name in sheets if not _NOTES.match(snake_case(name))] or list(sheets)
        data = [name for name in data if sum(width > 1 for width in _widths(sheets[name])) > 1] or data
        if len(data) > 1:
            raise Invalid(f"the file has several sheets ({', '.join(data)}); keep one, or name one {collection}")
        if not data:
            raise Invalid("the file is empty")
        name, sheet = data[0], sheets[data[0]]
    return sheet, [
        f"Left out the {'hidden ' * tab.is_hidden}sheet {shown(tab.name)}."
        for tab in tabs
        if tab.name != name and (tab.is_hidden or tab.name in visible)
    ]


def _widths(sheet: Worksheet) -> Iterable[int]:
    return (sum(bool(str(cell).strip()) for cell in cells.values()) for cells in sheet.rows.values())


def _visible(sheet: Worksheet, warnings: list[str]) -> Grid:
    hidden = sorted(sheet.hidden_rows & sheet.rows.keys())
    if hidden and sheet.is_filtered:
        raise Invalid(f"row {hidden[0]}: a filter hides it; clear the filter, or copy the rows you want to a new file")
    for number, x in sheet.uncalculated:
        if number not in sheet.hidden_rows and x not in sheet.hidden_columns:
            raise Invalid(f"row {number}: column {x + 1} {_UNCALCULATED}")
    spans = _unmerge(sheet)
    headings: dict[int, object] = {}
    for cells in sheet.rows.values() if sheet.hidden_columns else ():
        for x in cells.keys() & sheet.hidden_columns:
            headings.setdefault(x, cells.pop(x))
    for x, top in sorted(headings.items()):
        warnings.append(f"Left out the hidden column {x + 1}, {shown(top)}.")
    lines = ((number, sheet.rows[number].items()) for number in sorted(sheet.rows.keys() - sheet.hidden_rows))
    rows, errors = _filled(lines, spans, is_text=False)
    return Grid(rows, warnings + left_out("hidden", hidden) + errors, None, sheet.hidden_columns)


def _unmerge(sheet: Worksheet) -> dict[int, dict[int, int]]:
    """Give a merged cell's value to each of its rows that has something else. Gives each row's `spans`."""
    numbers = sorted(sheet.rows)
    spans: defaultdict[int, dict[int, int]] = defaultdict(dict)
    for top, bottom, left, right in sheet.merges:
        value = sheet.rows.get(top, {}).get(left, "")
        for number in numbers[bisect_left(numbers, top) : bisect_right(numbers, bottom)]:
            cells = {x: cell for x, cell in sheet.rows[number].items() if not left <= x <= right}
            sheet.rows[number] = dict(sorted({**cells, left: value}.items())) if cells or number == top else {}
            if right > left:
                spans[number][left] = right
    return spans


def _filled(
    lines: Iterable[tuple[int, Iterable[tuple[int, object]]]], spans: Mapping[int, Mapping[int, int]], *, is_text: bool
) -> tuple[list[SheetRow], list[str]]:
    rows, count = [], 0
    errors: defaultdict[tuple[int, str], list[int]] = defaultdict(list)
    for number, values in lines:
        cells: dict[int, Cell] = {}
        for x, value in values:
            if isinstance(value, Formatted | int | float | date):
                cells[x] = value
            elif value and (text := _tidy(str(value))):
                if text[0] not in "#='":
                    cells[x] = text
                elif _FORMULA_ERROR.fullmatch(text):
                    errors[x, text].append(number)
                elif is_text and _FORMULA.fullmatch(text):
                    raise Invalid(f"row {number}: column {x + 1} {_UNCALCULATED}")
                elif text := kept[1] or kept[2] if (kept := _KEPT_AS_TEXT.fullmatch(text)) else text:
                    cells[x] = text
        if cells:
            rows.append(SheetRow(number, cells, spans[number]) if number in spans else SheetRow(number, cells))
            count += len(cells)
            if len(rows) > MAX_ROWS or count > MAX_CELLS:
                raise TooLarge(f"the file has more than {MAX_ROWS:,} rows or {MAX_CELLS:,} cells; split it")
    return rows, [
        warning
        for (x, error), numbers in errors.items()
        for warning in about_rows(f"The error {error[:12]} in column {x + 1} was read as empty", numbers)
    ]


def _tidy(text: str) -> str:
    return normalize("NFC", text).replace("\r\n", "\n").replace("\xa0", " ").strip().strip("\u200b\ufeff")
