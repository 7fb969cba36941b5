"""Finds the table among a sheet's titles, empty rows and notes."""

import math
import re
from statistics import median_low

from atende_engine.errors import Invalid
from atende_engine.records.importing.grid import Cell, Row
from atende_engine.records.importing.spellings import moments, numbers

_ROWS_LOOKED_AT = 50
_YEAR = re.compile(r"(19|20)\d\d")
_CONTACT = re.compile(r"\S+@\S+\.\w+|[-+(). \d]{8,}")
_RULE = re.compile(r"[-=_*`]+")
_TOTAL = re.compile(r"(?i)(total|totais|totales|soma|suma)( geral| general)?:?")


def split_table(rows: list[Row]) -> tuple[Row, list[Row]]:
    """The header, and the rows of data."""
    if not rows:
        raise Invalid("the file is empty")
    widths = [len(row.cells) for row in rows[:_ROWS_LOOKED_AT]]
    start = next((index for index in range(len(widths) - 1) if not _is_title(rows[index], widths[index + 1 :])), -1)
    header = rows[start]
    if datum := next(filter(_is_datum, header.cells.values()), None):
        raise Invalid(f"row {header.number}: {shown(datum)} is data, where headings should be; add a row of headings")
    body = [row for row in rows[start:][1:] if row.cells != header.cells and not _is_rule(row)]
    if not body:
        raise Invalid(f"there are no rows of data under the headings in row {header.number}")
    if _is_total(body[-1], body[:-1], header):
        body.pop()
    for row in body:
        if stray := row.cells.keys() - header.cells.keys():
            raise Invalid(
                f"row {row.number}: column {min(stray) + 1} has a value, but no heading in row {header.number};"
                " add one, or put quotes around a value that holds the separator"
            )
    _refuse_footnotes(header, body)
    return header, body


def shown(cell: Cell) -> str:
    text = " ".join(str(cell).split())
    return f'"{text[:40]}{"…" * (len(text) > 40)}"'


def _is_title(row: Row, widths_below: list[int]) -> bool:
    cells = list(row.cells.values())
    colons = [str(cell).endswith(":") for cell in cells]
    if len(cells) == 2 and colons == [True, False]:
        return True
    if len(cells) >= max(widths_below):
        return False
    return len(cells) == 1 or len(cells) * 2 < median_low(widths_below) or any(map(_is_datum, cells))


def _is_rule(row: Row) -> bool:
    return all(_RULE.fullmatch(str(cell)) for cell in row.cells.values())


def _is_datum(cell: Cell) -> bool:
    text = str(cell)
    return not _YEAR.fullmatch(text) and bool(numbers(cell) or moments(cell, 2000) or _CONTACT.fullmatch(text))


def _is_total(last: Row, above: list[Row], header: Row) -> bool:
    """A product may be called Total too, so the word alone is not enough."""
    if not above or not _TOTAL.fullmatch(str(next(iter(last.cells.values())))):
        return False
    for x, cell in last.cells.items():
        for convention, total in numbers(cell).items():
            parts = (numbers(row.cells.get(x, 0)) for row in above)
            amounts = [part.get(convention, next(iter(part.values()), 0)) for part in parts]
            summed = sum(amount for amount in amounts if isinstance(amount, int | float))
            if isinstance(total, int | float) and total and len(above) > 1 and math.isclose(total, summed):
                return True
    if len(last.cells) < min(len(row.cells) for row in (header, *above)):
        raise Invalid(f"row {last.number}: looks like a total, but is not the sum of the rows above; delete it")
    return False


def _refuse_footnotes(header: Row, body: list[Row]) -> None:
    end = len(body)
    while end and len(body[end - 1].cells) == 1:
        end -= 1
    if len(header.cells) > 1 and 0 < end < len(body) and body[end].number > body[end - 1].number + 1:
        raise Invalid(f"row {body[end].number}: may be a note under the table; delete it, or the empty row above it")
