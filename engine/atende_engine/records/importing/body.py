"""Picks the records from the rows under the headings, among sections, totals and other tables."""

import re
from collections.abc import Collection
from itertools import pairwise

from atende_engine.errors import Invalid
from atende_engine.records.importing.grid import Row
from atende_engine.records.importing.headers import BUILT_IN, is_usual_heading, snake_case
from atende_engine.records.importing.layout import is_datum, refuse_strays
from atende_engine.records.importing.totals import without_totals
from atende_engine.records.importing.wording import about_rows, left_out

_SAMPLE = 50
_CONTACTS = ("phone", "email", "legal_id")
_INSTEAD_OF_A_VALUE = re.compile(r"(?i)consult|combinar|gr[aá]t|esgotado|agotado|indispon|isento|^\W*$|^n/?[ad]$")


def records_in(header: Row, body: list[Row], hidden_columns: Collection[int]) -> tuple[list[Row], list[str]]:
    """The rows that are records, and warnings that name every other."""
    sections = _sections(header, body)
    section_starts = {row.number for above, row in pairwise(body) if above.number in sections}
    rows, warnings = without_totals(header, [row for row in body if row.number not in sections], section_starts)
    warnings += left_out("headings of sections or notes", list(sections))
    warnings += _check_for_table_below(header, rows, body)
    _refuse_table_beside(header, rows, hidden_columns)
    refuse_strays(header, rows)
    if not rows:
        raise Invalid(f"there are no rows of data under the headings in row {header.number}")
    lone = [row.number for row in rows if _is_lone(row, header)]
    warnings += about_rows("Imported as records with one cell filled; delete any that is a heading", lone)
    if len(rows) > 1 and rows[-1].number > body[-2].number + 1 and 1 < len(rows[-1].cells) < len(rows[-2].cells):
        warnings += about_rows("Imported as a record after a gap; delete it if it is a note", [rows[-1].number])
    return [_spread(row, header) if row.spans else row for row in rows], warnings


def _is_lone(row: Row, header: Row) -> bool:
    return len(row.cells) == 1 < len(header.cells) and not is_datum(next(iter(row.cells.values())))


def _sections(header: Row, body: list[Row]) -> set[int]:
    """A lone cell may be a person with no phone, so it must also look unlike the records."""
    lone = {row.number: (row, *next(iter(row.cells.items()))) for row in body if _is_lone(row, header)}
    merged = {number for number, (row, x, _) in lone.items() if any(x < y <= row.spans.get(x, x) for y in header.cells)}
    if body[0].number not in lone:
        return merged
    first = lone[body[0].number][1]
    others = [str(row.cells.get(first, "")) for row in body[:_SAMPLE] if row.number not in lone]
    # Among people, a lone cell in capitals is more often a name than a heading.
    of_people = any(BUILT_IN["leads"].get(snake_case(str(cell))) in _CONTACTS for cell in header.cells.values())
    capitals_stand_out = not of_people and sum(map(str.isupper, others)) * 2 < len(others)
    marked = {
        number
        for number, (_, _, cell) in lone.items()
        if str(cell).endswith(":") or (capitals_stand_out and str(cell).isupper()) or not any(others)
    }
    return merged | marked if others and len(marked) > 1 and body[0].number in marked else merged


def _check_for_table_below(header: Row, rows: list[Row], body: list[Row]) -> list[str]:
    wide = [row for row in rows if len(row.cells) > 1]
    after_gap = {row.number for above, row in pairwise(wide) if row.number > above.number + 1}
    if len(body) > 3 and all(row.number > above.number + 1 for above, row in pairwise(body)):
        after_gap.clear()
    has_data = {x for row in wide[:3] for x, cell in row.cells.items() if is_datum(cell)}
    doubtful = []
    for row in wide[1:]:
        texts = [cell for cell in row.cells.values() if isinstance(cell, str)]
        is_apart = row.number in after_gap
        if len(texts) < len(row.cells) or not (is_apart or is_usual_heading(texts[0])):
            continue
        if any(is_datum(text) or text[0].isdecimal() for text in texts):
            continue
        usual = sum(map(is_usual_heading, texts))
        repeats = any(header.cells.get(x) == cell for x, cell in row.cells.items())
        over_data = [str(row.cells[x]) for x in has_data & row.cells.keys()]
        is_out_of_place = bool(over_data) and not any(map(_INSTEAD_OF_A_VALUE.search, over_data))
        if usual == len(set(texts)) == len(texts) or (
            is_apart and (repeats or is_out_of_place or usual * 2 > len(texts))
        ):
            raise Invalid(
                f"row {row.number}: a second table seems to start here; put it in a file of its own"
                + ", or if this is a record, delete what sets it apart from the one above" * (usual < len(texts))
            )
        if is_apart and not over_data:
            doubtful.append(row.number)
    return about_rows("Imported as records after a gap; check that no second table starts there", doubtful)


def _refuse_table_beside(header: Row, rows: list[Row], hidden_columns: Collection[int]) -> None:
    """Two tables have an empty column between them, and one ends before the other."""
    columns = sorted(header.cells)
    for before, after in pairwise(columns[1:-1]):
        if any(x not in hidden_columns for x in range(before + 1, after)):
            sides = [(min(row.cells) <= before, max(row.cells) >= after) for row in rows]
            if len(set(sides)) == 2 and all(sides[0]) and sides == sorted(sides, reverse=True):
                raise Invalid(
                    f"row {header.number}: a second table seems to start in column {after + 1};"
                    " put it in a file of its own, or delete the empty column before it"
                )


def _spread(row: Row, header: Row) -> Row:
    """A value that is merged across columns belongs to each of them."""
    spread = {y: row.cells[x] for x, end in row.spans.items() if x in row.cells for y in header.cells if x < y <= end}
    return Row(row.number, row.cells | spread)
