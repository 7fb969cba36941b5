"""Picks the records from the rows under the headings, among sections, totals and other tables."""

import math
import re
from collections.abc import Collection, Container
from functools import cache
from itertools import pairwise

from atende_engine.core.errors import Invalid
from atende_engine.records.importing.grid import SheetRow
from atende_engine.records.importing.headers import BUILT_IN, is_usual_heading, snake_case
from atende_engine.records.importing.layout import is_datum, refuse_strays
from atende_engine.records.importing.spellings import Convention, numbers
from atende_engine.records.importing.wording import about_rows, left_out

_MENTION = re.compile(r"(?i)\b(?:(?:sub)?tota(?:l|is|les|ls)|soma|somat[oó]rio|suma|sum)\b")
_ONLY_A_LABEL = re.compile(
    r"(?:(?:sub|valor|grand|gran|importe)_?)?(?:tota(?:l|is|les|ls)|soma|somatorio|suma|sum)"
    r"(?:_(?:geral|general|final|parcial|mensal|anual|total|r|d[eoa]s?_\w+|a_pagar|\d\w*))?"
)
_NAMES = ("soma", "suma", "sum")
"""People and brands are called so too."""
_FOOTER_ROWS = 3
_CENT = 0.011

_SAMPLE = 50
_CONTACTS = ("phone", "email", "legal_id")
_INSTEAD_OF_A_VALUE = re.compile(r"(?i)consult|combinar|gr[aá]t|esgotado|agotado|indispon|isento|^\W*$|^n/?[ad]$")


def without_totals(
    header: SheetRow, body: list[SheetRow], sections: Container[int]
) -> tuple[list[SheetRow], list[str]]:
    """`sections` has the numbers of the rows that start one."""
    records: list[SheetRow] = []
    totals, doubtful = [], []
    is_proven = False
    sums = _Sums(records)
    # A total adds up the rows since the last one, since its section began, or since the top.
    starts = {"total": 0, "section": 0, "table": 0}
    for row in body:
        if row.number in sections:
            starts["section"] = len(records)
        labels = [cell for cell in row.cells.values() if isinstance(cell, str) and _MENTION.search(cell)]
        if labels or (min(header.cells) not in row.cells and all(map(numbers, row.cells.values()))):
            is_label = any(_is_label(label, header, records[-1:], is_last=row is body[-1]) for label in labels)
            is_sparse = len(row.cells) < min(len(each.cells) for each in (header, *records[-3:]))
            is_first = bool(labels) and labels[0] == next(iter(row.cells.values()))
            is_subtotal = bool(labels) and "subtotal" in snake_case(labels[0]).replace("_", "")
            fewest = 1 if is_subtotal or (is_label and is_sparse) else 2
            amounts = sum(any(numbers(cell).values()) for cell in row.cells.values())
            is_described = not is_label and sum(not numbers(cell) for cell in row.cells.values()) > 1
            reaches = [start for start in starts.values() if len(records) - start >= fewest]
            matches = max((sums.matches(row, start, or_count=is_label and is_sparse) for start in reaches), default=0)
            if (is_sparse or (is_first and not is_described)) and matches and (labels or matches == amounts):
                totals.append(row)
                is_proven |= is_label or is_subtotal or matches > 1 or (is_sparse and not is_described)
                starts["total"] = len(records)
                continue
            if is_sparse and is_first and _ONLY_A_LABEL.fullmatch(name := snake_case(labels[0])) and name not in _NAMES:
                raise Invalid(f"row {row.number}: looks like a total, but is not the sum of the rows above; delete it")
            if is_first and (is_label or is_sparse or matches or row is body[-1]):
                doubtful.append(row.number)
        records.append(row)
    # One sum under a name such as Total Care may be chance. Several are not.
    if len(totals) == 1 and not is_proven:
        doubtful.append(totals[0].number)
        records.insert(starts["total"], totals.pop())
    if totals and len(footer := records[starts["total"] :]) <= _FOOTER_ROWS:
        doubtful += [row.number for row in footer]
    doubt = "Imported as records; delete any that is a total"
    return records, left_out("totals", [row.number for row in totals]) + about_rows(doubt, doubtful)


def _is_label(text: str, header: SheetRow, above: list[SheetRow], *, is_last: bool) -> bool:
    """Whether it says only that it is a total, or of which column or group."""
    if (name := snake_case(text)) in _NAMES:
        return is_last
    subject = snake_case(_MENTION.sub("", text))
    named = (snake_case(str(cell)) for row in (header, *above) for cell in row.cells.values())
    return bool(_ONLY_A_LABEL.fullmatch(name)) or subject in named


class _Sums:
    """Running sums down the columns of a list of rows that grows."""

    def __init__(self, rows: list[SheetRow]) -> None:
        self._rows = rows
        self._numbers = cache(numbers)
        self._running: dict[tuple[int, Convention], list[float]] = {}

    def matches(self, total: SheetRow, start: int, *, or_count: bool) -> int:
        """How many of its numbers are the sum of their column from `start` on."""
        matching = set()
        for x in total.cells:
            for convention in (Convention.DECIMAL_COMMA, Convention.DECIMAL_POINT):
                if not (amount := self._amount(total, x, convention)):
                    continue
                running = self._running.setdefault((x, convention), [0])
                for row in self._rows[len(running) - 1 :]:
                    running.append(running[-1] + self._amount(row, x, convention))
                is_count = or_count and amount == len(self._rows) - start
                if is_count or math.isclose(amount, running[-1] - running[start], abs_tol=_CENT):
                    matching.add(x)
        return len(matching)

    def _amount(self, row: SheetRow, x: int, convention: Convention) -> float:
        readings = self._numbers(row.cells.get(x, 0))
        amount = readings.get(convention, next(iter(readings.values()), 0))
        return amount if isinstance(amount, int | float) else 0


def records_in(
    header: SheetRow, body: list[SheetRow], hidden_columns: Collection[int]
) -> tuple[list[SheetRow], list[str]]:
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


def _is_lone(row: SheetRow, header: SheetRow) -> bool:
    return len(row.cells) == 1 < len(header.cells) and not is_datum(next(iter(row.cells.values())))


def _sections(header: SheetRow, body: list[SheetRow]) -> set[int]:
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


def _check_for_table_below(header: SheetRow, rows: list[SheetRow], body: list[SheetRow]) -> list[str]:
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


def _refuse_table_beside(header: SheetRow, rows: list[SheetRow], hidden_columns: Collection[int]) -> None:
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


def _spread(row: SheetRow, header: SheetRow) -> SheetRow:
    """A value that is merged across columns belongs to each of them."""
    spread = {y: row.cells[x] for x, end in row.spans.items() if x in row.cells for y in header.cells if x < y <= end}
    return SheetRow(row.number, row.cells | spread)
