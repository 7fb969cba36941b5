"""Tells the rows that add up others from the records. A product may be called Total too, so the word is not enough."""

import math
import re
from collections.abc import Container
from functools import cache

from atende_engine.errors import Invalid
from atende_engine.records.importing.grid import Row
from atende_engine.records.importing.headers import snake_case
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


def without_totals(header: Row, body: list[Row], sections: Container[int]) -> tuple[list[Row], list[str]]:
    """`sections` has the numbers of the rows that start one."""
    records: list[Row] = []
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


def _is_label(text: str, header: Row, above: list[Row], *, is_last: bool) -> bool:
    """Whether it says only that it is a total, or of which column or group."""
    if (name := snake_case(text)) in _NAMES:
        return is_last
    subject = snake_case(_MENTION.sub("", text))
    named = (snake_case(str(cell)) for row in (header, *above) for cell in row.cells.values())
    return bool(_ONLY_A_LABEL.fullmatch(name)) or subject in named


class _Sums:
    """Running sums down the columns of a list of rows that grows."""

    def __init__(self, rows: list[Row]) -> None:
        self._rows = rows
        self._numbers = cache(numbers)
        self._running: dict[tuple[int, Convention], list[float]] = {}

    def matches(self, total: Row, start: int, *, or_count: bool) -> int:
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

    def _amount(self, row: Row, x: int, convention: Convention) -> float:
        readings = self._numbers(row.cells.get(x, 0))
        amount = readings.get(convention, next(iter(readings.values()), 0))
        return amount if isinstance(amount, int | float) else 0
