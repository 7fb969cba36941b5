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
    r"(?:_(?:geral|general|final|parcial|total|r|d[eoa]s?_\w+|a_pagar|\d\w*))?"
)
_CENT = 0.011


def without_totals(header: Row, body: list[Row], sections: Container[int]) -> tuple[list[Row], list[str]]:
    """`sections` has the numbers of the rows that start one."""
    records: list[Row] = []
    totals, doubtful = [], []
    sums = _Sums(records)
    # A total adds up the rows since the last one, since its section began, or since the top.
    starts = {"total": 0, "section": 0, "table": 0}
    for row in body:
        if row.number in sections:
            starts["section"] = len(records)
        labels = [cell for cell in row.cells.values() if isinstance(cell, str) and _MENTION.search(cell)]
        if labels or (min(header.cells) not in row.cells and all(map(numbers, row.cells.values()))):
            is_label = any(_ONLY_A_LABEL.fullmatch(snake_case(label)) for label in labels)
            is_sparse = len(row.cells) < min(len(each.cells) for each in (header, *records[-3:]))
            is_first = bool(labels) and labels[0] == next(iter(row.cells.values()))
            fewest = 1 if labels and (is_sparse or "sub" in labels[0].lower()) else 2
            is_described = not is_label and sum(not numbers(cell) for cell in row.cells.values()) > 1
            if (is_sparse or (is_first and not is_described)) and any(
                len(records) - start >= fewest and sums.match(row, start, or_count=is_label and is_sparse)
                for start in starts.values()
            ):
                totals.append(row.number)
                starts["total"] = len(records)
                continue
            if is_label and is_sparse and is_first:
                raise Invalid(f"row {row.number}: looks like a total, but is not the sum of the rows above; delete it")
            if is_first and (
                is_label or is_sparse or (is_described and sums.match(row, starts["total"])) or row is body[-1]
            ):
                doubtful.append(row.number)
        records.append(row)
    doubt = "Imported as records; delete any that is a total"
    return records, left_out("totals", totals) + about_rows(doubt, doubtful)


class _Sums:
    """Running sums down the columns of a list of rows that grows."""

    def __init__(self, rows: list[Row]) -> None:
        self._rows = rows
        self._numbers = cache(numbers)
        self._running: dict[tuple[int, Convention], list[float]] = {}

    def match(self, total: Row, start: int, *, or_count: bool = False) -> bool:
        """Whether one of its numbers is the sum of its column from `start` on."""
        for x in total.cells:
            for convention in (Convention.DECIMAL_COMMA, Convention.DECIMAL_POINT):
                if not (amount := self._amount(total, x, convention)):
                    continue
                running = self._running.setdefault((x, convention), [0])
                for row in self._rows[len(running) - 1 :]:
                    running.append(running[-1] + self._amount(row, x, convention))
                if math.isclose(amount, running[-1] - running[start], abs_tol=_CENT):
                    return True
                if or_count and amount == len(self._rows) - start:
                    return True
        return False

    def _amount(self, row: Row, x: int, convention: Convention) -> float:
        readings = self._numbers(row.cells.get(x, 0))
        amount = readings.get(convention, next(iter(readings.values()), 0))
        return amount if isinstance(amount, int | float) else 0
