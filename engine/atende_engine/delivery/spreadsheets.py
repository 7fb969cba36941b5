"""Writes a table as a spreadsheet in which text is only ever text."""

import csv
import io
import json
from collections.abc import Sequence
from decimal import Decimal

from pydantic import JsonValue

from atende_engine.delivery.files import File
from atende_engine.errors import Invalid

Rows = Sequence[Sequence[JsonValue]]

_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_MAX_CELL_CHARACTERS = 32_767
_EXACT_NUMBERS = 10**15
"""Excel keeps 15 digits of a number."""


def as_csv(name: str, rows: Rows, locale: str) -> File:
    """As Excel saves it in that locale: where the comma is decimal, a semicolon separates."""
    from babel.numbers import get_decimal_symbol

    decimal = "," if get_decimal_symbol(locale.replace("-", "_")) == "," else "."
    text = io.StringIO()
    writer = csv.writer(text, delimiter=";" if decimal == "," else ",")
    writer.writerows([_csv_cell(value, decimal) for value in row] for row in rows)
    # Without the byte order mark, Excel does not take it for UTF-8.
    return File(f"{name}.csv", "text/csv; charset=utf-8", text.getvalue().encode("utf-8-sig"))


def as_xlsx(name: str, rows: Rows) -> File:
    from xlsxwriter import Workbook

    content = io.BytesIO()
    with Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.set_row(0, None, book.add_format({"bold": True}))
        sheet.freeze_panes(1, 0)
        for y, row in enumerate(rows):
            for x, value in enumerate(row):
                if isinstance(value, int | float) and abs(value) < _EXACT_NUMBERS:
                    sheet.write(y, x, value)
                elif len(text := _text(value)) > _MAX_CELL_CHARACTERS:
                    raise Invalid(f"rows[{y - 1}]: an XLSX cell holds {_MAX_CELL_CHARACTERS:,} characters; use csv")
                elif text.startswith("<r>"):  # XlsxWriter would take it for its own markup, and not escape it.
                    sheet.write_rich_string(y, x, text[0], text[1], text[2:])
                elif text:
                    sheet.write_string(y, x, text)
        sheet.autofit(400)
    return File(f"{name}.xlsx", _XLSX, content.getvalue())


def _csv_cell(value: JsonValue, decimal: str) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return format(Decimal(str(value)), "f").replace(".", decimal)
    text = _text(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _text(value: JsonValue) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
