"""Finds a table's headings among a sheet's titles, and the rows under them."""

import re
from datetime import datetime
from itertools import pairwise
from statistics import median_low

from atende_engine.core.errors import Invalid
from atende_engine.records.importing.grid import Cell, SheetRow
from atende_engine.records.importing.headers import is_usual_heading
from atende_engine.records.importing.spellings import moments, numbers, plain
from atende_engine.records.importing.wording import about_rows, left_out, shown

_ROWS_LOOKED_AT = 50
_YEAR = re.compile(r"(19|20)\d\d")
_CONTACT = re.compile(r"[^\s@]+@[^\s@]+\.\w+|[-+(). \d]{8,}")
_RULE = re.compile(r"[-=_*`]+")


def split_table(rows: list[SheetRow]) -> tuple[SheetRow, list[SheetRow]]:
    """The header and the rows under it, for a file that has nothing but a table."""
    header, body, _ = find_table(rows)
    refuse_strays(header, body)
    return header, body


def find_table(rows: list[SheetRow]) -> tuple[SheetRow, list[SheetRow], list[str]]:
    """The header, the rows under it, and warnings."""
    if not rows:
        raise Invalid("the file is empty")
    first = rows[:_ROWS_LOOKED_AT]
    start = next((index for index in range(len(first) - 1) if _starts_table(first[index:])), len(rows) - 1)
    levels = rows[start : start + 1 + _has_two_levels(rows[start : start + 3])]
    if len(levels) > 1 and _stands_alone(*rows[start : start + 3]):
        start, levels = start + 1, levels[1:]
    header = _joined(*levels) if len(levels) > 1 else levels[0]
    repeated = [level.cells for level in levels]
    body = [row for row in rows[start + len(levels) :] if row.cells not in repeated and not _is_rule(row)]
    warnings = left_out("titles above the headings", [row.number for row in rows[:start]])
    if len(levels) > 1:
        warnings += about_rows("Joined as two levels of headings", [level.number for level in levels])
    elif datum := next((cell for cell in header.cells.values() if is_datum(cell)), None):
        if not (body and _is_scale(header, body[0])):
            raise Invalid(
                f"row {header.number}: {shown(datum)} is data, where headings should be; add a row of headings"
            )
        warnings += about_rows("Numbers or dates were read as headings", [header.number])
    if not body:
        raise Invalid(f"there are no rows of data under the headings in row {header.number}")
    if (corner := min(body[0].cells)) == min(header.cells) - 1:
        header = SheetRow(header.number, {corner: f"column {corner + 1}", **header.cells})
        warnings.append(f"Column {corner + 1} has no heading in row {header.number}, so it is column_{corner + 1}.")
    return header, body, warnings


def refuse_strays(header: SheetRow, body: list[SheetRow]) -> None:
    for row in body:
        if stray := row.cells.keys() - header.cells.keys():
            raise Invalid(
                f"row {row.number}: column {min(stray) + 1} has a value, but no heading in row {header.number};"
                " add one, or in a CSV file put quotes around a value that holds the separator"
            )
    end = len(body)
    while end and len(body[end - 1].cells) == 1:
        end -= 1
    if len(header.cells) > 1 and 0 < end < len(body) and body[end].number > body[end - 1].number + 1:
        raise Invalid(f"row {body[end].number}: may be a note under the table; delete it, or the empty row above it")


def is_datum(cell: Cell) -> bool:
    text = str(cell)
    return not _YEAR.fullmatch(text) and bool(
        numbers(text.removesuffix("%")) or moments(cell, 2000) or (len(text) < 255 and _CONTACT.fullmatch(text))
    )


def _starts_table(rows: list[SheetRow]) -> bool:
    return _has_two_levels(rows[:3]) or _lacks_only_corner(rows[:3]) or not _is_title(rows[0], rows[1:])


def _is_title(row: SheetRow, below: list[SheetRow]) -> bool:
    cells, widths = list(row.cells.values()), [len(each.cells) for each in below]
    colons = [str(cell).endswith(":") for cell in cells]
    if len(cells) == 2 and colons == [True, False]:
        return True
    if _is_over_headings(row, below[0]) and widths[0] == max(widths):
        return True
    if len(cells) >= max(widths):
        return False
    return len(cells) == 1 or len(cells) * 2 < median_low(widths) or any(map(is_datum, cells))


def _is_over_headings(row: SheetRow, under: SheetRow) -> bool:
    """A title may fill several cells, as a business's name and a report's do. It takes two signs to tell."""
    if any(is_usual_heading(str(cell)) for cell in row.cells.values()) or any(map(is_datum, under.cells.values())):
        return False
    is_usual = sum(is_usual_heading(str(cell)) for cell in under.cells.values()) * 2 >= len(under.cells)
    return is_usual + (under.number > row.number + 1) + (len(row.cells) < len(under.cells)) > 1


def _lacks_only_corner(rows: list[SheetRow]) -> bool:
    top, under, *rest = rows
    if sorted(top.cells) != sorted(under.cells)[1:]:
        return False
    if any(map(is_datum, under.cells.values())):
        return True
    # Or else it is a title in the second column, over the real headings.
    is_over_data = any(is_datum(cell) for row in rest for cell in row.cells.values())
    return not is_over_data and not all(is_usual_heading(str(cell)) for cell in under.cells.values())


def _has_two_levels(rows: list[SheetRow]) -> bool:
    if len(rows) < 3:
        return False
    top, under, data = rows
    first, names = min(data.cells), list(under.cells.values())
    if under.number != top.number + 1 or not any(x > min(top.cells) and x not in top.cells for x in under.cells):
        return False
    if any(is_datum(cell) or str(cell).endswith(":") for cell in top.cells.values()):
        return False
    if first in top.cells and len(top.cells) == 1:
        return False
    if first in top.cells and under.cells.get(first, top.cells[first]) == top.cells[first]:
        return True
    is_merged = any(x in under.cells and x + 1 in under.cells for x in top.spans)
    return not any(map(is_datum, names)) and (is_merged or len(set(names)) < len(names))


def _stands_alone(top: SheetRow, under: SheetRow, data: SheetRow) -> bool:
    """Whether the lower level tells every column apart, so that the upper one is only a title."""
    names = list(under.cells.values())
    is_own = data.cells.keys() <= under.cells.keys() and len(set(names)) == len(names)
    return is_own and top.cells.get(min(under.cells)) != names[0] and not any(map(is_datum, names))


def _joined(top: SheetRow, under: SheetRow) -> SheetRow:
    """A heading of the top row reaches as far as it is merged, or else to the next one."""
    cells: dict[int, Cell] = {}
    start = None
    for x in sorted(top.cells.keys() | under.cells.keys()):
        start = x if x in top.cells else start
        reaches = start is not None and x <= top.spans.get(start, start if top.spans else x)
        names = (top.cells[start] if start is not None and reaches else None, under.cells.get(x))
        cells[x] = " ".join(dict.fromkeys(plain(name) for name in names if name is not None))
    return SheetRow(under.number, cells)


def _is_scale(header: SheetRow, first: SheetRow) -> bool:
    """Whether its numbers or dates head their columns, as sizes and months do."""
    names = [str(cell) for cell in header.cells.values() if not is_datum(cell)]
    steps = [_rank(cell) for cell in header.cells.values() if is_datum(cell)]
    gaps = [after - before for before, after in pairwise(steps)]
    if not gaps or min(gaps) <= 0:
        return False
    if not names:
        return min(first.cells) < min(header.cells)
    return all(map(is_usual_heading, names)) or (len(gaps) > 1 and max(gaps) <= min(gaps) * 1.15)


def _rank(cell: Cell) -> float:
    value = next(iter((numbers(str(cell).removesuffix("%")) or moments(cell, 2000)).values()), 0)
    return value.toordinal() if isinstance(value, datetime) else value


def _is_rule(row: SheetRow) -> bool:
    return all(isinstance(cell, str) and _RULE.fullmatch(cell) for cell in row.cells.values())
