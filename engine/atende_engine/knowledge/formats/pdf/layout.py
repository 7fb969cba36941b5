"""Puts a page's lines in reading order, and finds the tables that have no rules."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from itertools import accumulate, groupby, pairwise
from statistics import mean

from atende_engine.knowledge.formats.pdf.hyphens import joined
from atende_engine.knowledge.formats.pdf.lines import Line
from atende_engine.knowledge.formats.pdf.page import Phrase
from atende_engine.knowledge.formats.tables import Cell, Row, is_amount, table

Span = tuple[float, float]
MAX_ROW_GAP = 3.5
"""In font sizes."""


@dataclass(eq=False)
class PageTable:
    rows: list[Row]
    columns: list[Span]
    top: float

    def __str__(self) -> str:
        return table(self.rows) if len(self.rows) > 1 else " ".join(cell.text for cell in self.rows[0])

    def take(self, rest: "PageTable", *, is_next: bool) -> bool:
        """Adds the rows of `rest`, if it is this table going on."""
        texts = [cell.text for cell in rest.rows[0]]
        if len(self.rows) > 1 and texts in [[cell.text for cell in row] for row in self.rows[:2]] and is_next:
            self.rows += rest.rows[1:]
            return True
        places = [_overlapped(self.columns, span) for span in rest.columns]
        if len(self.columns) == len(places) and all(number in place for number, place in enumerate(places)):
            places = [[number] for number in range(len(texts))]
        has_names = not _has_digit(rest.rows[0]) and any(map(_has_digit, rest.rows[1:]))
        is_fit = all(len(place) == 1 for place in places) and len({place[0] for place in places}) == len(places)
        if has_names or not is_fit or len(self.rows) < 2 or not (is_next or any(map(is_amount, texts))):
            return False
        for row in rest.rows:
            cells = {place[0]: cell for place, cell in zip(places, row, strict=True)}
            self.rows.append([cells.get(number) or Cell() for number in range(len(self.columns))])
        return True


Block = str | PageTable


def blocks(lines: list[Line], tables: list[PageTable]) -> list[Block]:
    """`tables` are those with rules, whose words are not in `lines`."""
    if found := _columns(lines):
        start, end, gutter = found
        top, bottom = lines[start][0].base - 2 * lines[start][0].size, lines[end - 1][0].base
        beside = [ruled for ruled in tables if top <= ruled.top <= bottom]
        result = blocks(lines[:start], [ruled for ruled in tables if ruled.top < top])
        for is_left in (True, False):
            side = [[phrase for phrase in line if (phrase.left < gutter) == is_left] for line in lines[start:end]]
            own = [ruled for ruled in beside if (ruled.columns[0][0] < gutter - 20) == is_left]
            result += blocks([line for line in side if line], own)
        return result + blocks(lines[end:], [ruled for ruled in tables if ruled.top > bottom])
    result = []
    for ruled in sorted(tables, key=lambda ruled: ruled.top):
        above = [line for line in lines if line[0].base < ruled.top]
        result += [*_flow(above), ruled]
        lines = lines[len(above) :]
    return result + _flow(lines)


def _columns(lines: list[Line]) -> tuple[int, int, float] | None:
    """The first and the end of some lines that are two columns of text, and where the right one starts."""
    edges = Counter(round(phrase.left) for line in lines for phrase in line if _is_prose(phrase))
    edges.update(round(phrase.left) for line in lines for phrase in _priced(line))
    for edge, _ in edges.most_common(6):
        gutter, start = edge - 2, 0
        for crosses, run in groupby([any(part.left < gutter < part.right + 4 for part in line) for line in lines]):
            end = start + len(list(run))
            for first, last in () if crosses else [*_drawn_together(lines, start, end), (start, end)]:
                if _are_columns(lines[first:last], gutter):
                    return first, last, gutter
            start = end
    return None


def _drawn_together(lines: list[Line], start: int, end: int) -> list[tuple[int, int]]:
    """The stretches of several lines that the file goes down more than once, as it does with columns."""
    orders = [[phrase.order for phrase in line] for line in lines[start:end]]
    latest = accumulate(map(max, orders), max)
    earliest = list(accumulate(map(min, reversed(orders)), min))[::-1][1:]
    cuts = [start + n for n, (above, below) in enumerate(zip(latest, earliest, strict=False), 1) if above < below]
    return [(first, last) for first, last in pairwise([start, *cuts, end]) if last - first > 4]


def _are_columns(lines: list[Line], gutter: float) -> bool:
    found = [phrase for line in lines for phrase in line]
    left, right = ([phrase for phrase in found if (phrase.left < gutter) == side] for side in (True, False))
    drawn = [phrase.left < gutter for phrase in sorted(found, key=lambda phrase: phrase.order)]
    switches = sum(one != other for one, other in pairwise(drawn))
    items = Counter(item.left < gutter for line in lines for item in _priced(line, gutter))
    if switches == 1 and min(items[True], items[False]) > 1:  # A menu, with its prices on each side.
        return True
    if any(sum(map(_is_prose, side)) < max(2, 0.4 * len(side)) for side in (left, right)):
        return False
    if switches <= 1 + len(found) // 15:
        return True
    # Drawn across the page, as a table is. Then only sentences that run on from line to line tell them apart.
    runs_on = all(mean(phrase.text[0].islower() for phrase in side) > 0.35 for side in (left, right))
    return runs_on and switches > 0.7 * min(len(left), len(right)) * 2


def _priced(line: Line, gutter: float = 0) -> list[Phrase]:
    """The names that an amount follows, on the same side of the gutter."""
    return [
        name
        for name, price in pairwise(line)
        if is_amount(price.text) and not is_amount(name.text) and not name.left < gutter <= price.left
    ]


def _is_prose(phrase: Phrase) -> bool:
    return len(phrase.text) >= 18 and phrase.text.count(" ") >= 2


def _flow(lines: list[Line]) -> list[Block]:
    result: list[Block] = []
    paragraph: list[Line] = []
    start = 0
    while start < len(lines):
        end, columns = _aligned(lines, start)
        line = lines[start]
        # A lone row at the top may be the end of a table from the page before.
        is_table = _is_table(lines[start:end], columns) or (
            start == 0 and len(columns) > 1 and is_amount(line[-1].text)
        )
        if paragraph and (is_table or line[0].base - paragraph[-1][0].base > 1.75 * line[0].size):
            result.append(_text(paragraph))
            paragraph = []
        if is_table:
            result.append(_unruled(lines[start:end], columns))
            start = end
        else:
            paragraph.append(line)
            start += 1
    return result + [_text(paragraph)] * bool(paragraph)


def _is_table(lines: list[Line], columns: list[Span]) -> bool:
    rows = [line for line in lines if len(line) > 1]
    if len(rows) < 2 or len(columns) < 2:
        return False
    is_text = sum(len(line) == 1 and line[0].left < columns[1][0] for line in lines) > len(rows)
    is_crowded = min(other[0] - one[1] for one, other in pairwise(columns)) < 0.4 * lines[0][0].size
    return sum(is_amount(line[-1].text) for line in rows) > 1 or not (is_text or is_crowded)


def _text(lines: list[Line]) -> str:
    return "\n".join(" ".join(phrase.text for phrase in line) for line in lines)


def _aligned(lines: list[Line], start: int) -> tuple[int, list[Span]]:
    """The end of the lines from `start` whose phrases keep to the same columns, and those columns."""
    columns = settled = [(phrase.left, phrase.right) for phrase in lines[start]]
    end = start + 1
    if len(columns) < 2:
        return end, columns
    for number in range(start + 1, len(lines)):
        line, step = lines[number], lines[number][0].base - lines[number - 1][0].base
        if step > MAX_ROW_GAP * line[0].size or number - end > 3:
            break
        if _starts_table(lines[number - 1 : number + 2]):
            break
        if number == start + 1 and len(line) > len(columns):  # The names above may each cover several columns.
            wide = [span for span in columns if sum(_overlaps(span, (p.left, p.right)) for p in line) > 1]
            columns = [span for span in columns if span not in wide]
        wider = _widened(columns, line)
        is_across = any(len(_overlapped(columns, (phrase.left, phrase.right))) > 1 for phrase in line)
        if is_across and (len(line) == 1 or any(_shares_column(row, wider) for row in lines[start : number + 1][-50:])):
            break
        columns = wider
        if len(line) > 1 or (number == end and _goes_on(line[0], lines[number - 1], columns)):
            end, settled = number + 1, columns
    return end, settled


def _shares_column(line: Line, columns: list[Span]) -> bool:
    return len({_overlapped(columns, (phrase.left, phrase.right))[0] for phrase in line}) < len(line)


def _starts_table(lines: list[Line]) -> bool:
    """Whether the second of three lines is a heading, with new column names below it."""
    if len(lines) < 3 or len(lines[1]) > 1 or lines[1][0].size < 1.1 * lines[0][0].size:
        return False
    return not any(re.search(r"\d", phrase.text) for phrase in lines[2]) and len(lines[2]) > 1


def _goes_on(phrase: Phrase, above: Line, columns: list[Span]) -> bool:
    """Whether a phrase that is alone on its line is still in the table."""
    is_close = phrase.base - above[0].base < 1.75 * phrase.size
    return is_close and (phrase.text[0].islower() or phrase.left >= columns[1][0] if len(columns) > 1 else False)


def _widened(columns: list[Span], line: Line) -> list[Span]:
    merged: list[Span] = []
    for left, right in sorted([*columns, *((phrase.left, phrase.right) for phrase in line)]):
        if merged and left < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(right, merged[-1][1]))
        else:
            merged.append((left, right))
    return merged


def _unruled(lines: list[Line], columns: list[Span]) -> PageTable:
    lines = _with_merged_labels(lines, columns[0][1])
    if not any(is_amount(phrase.text) for phrase in lines[0]):
        columns = _under_names(lines, columns)
    rows: list[Row] = []
    steps = [below[0].base - above[0].base for above, below in pairwise(lines)]
    for line, step in zip(lines, [0, *steps], strict=True):
        row = [Cell() for _ in columns]
        for phrase in line:
            places = _overlapped(columns, (phrase.left, phrase.right))
            cell = Cell(f"{row[places[0]].text} {phrase.text}".strip())
            for place in places:
                row[place] = cell
        pairs = [(above, cell) for above, cell in zip(rows[-1], row, strict=True) if cell.text] if rows else []
        is_tight = step < 0.8 * max(steps, default=0) and step < 1.4 * line[0].size
        has_two_values = any(is_amount(cell.text) and above.text for above, cell in pairs)
        is_wrapped = all(cell.text[0].islower() and above.text for above, cell in pairs) and len(rows) > 1
        if pairs and not has_two_values and len(pairs) < len(row) and (is_tight or is_wrapped):
            for above, cell in pairs:
                above.text = joined([above.text, cell.text])
        else:
            rows.append(row)
    return PageTable(rows, columns, lines[0][0].base)


def _with_merged_labels(lines: list[Line], edge: float) -> list[Line]:
    """A label that is drawn before some rows, and centred beside them, goes into each. `edge` ends the first column."""
    result = list(lines)
    for number, (label, *_) in enumerate(lines):
        if label.left > edge:
            continue
        first = number
        while (
            first
            and result[first - 1][:1]
            and result[first - 1][0].left > edge
            and lines[first - 1][0].order > label.order
        ):
            first -= 1
        rows = [[phrase for phrase in line if phrase is not label] for line in lines[first : 2 * number - first + 1]]
        filled = [row for row in rows if row]
        if len(filled) < 2 or abs(filled[0][0].base + filled[-1][0].base - 2 * label.base) > label.size / 2:
            continue
        if all(row[0].left > edge and any(is_amount(phrase.text) for phrase in row) for row in filled):
            result[first : first + len(rows)] = [row and [replace(label, base=row[0].base), *row] for row in rows]
    return [line for line in result if line]


def _under_names(lines: list[Line], columns: list[Span]) -> list[Span]:
    """Joins a name with no values below it to values with no name, as when only one of them is set to the right."""
    named, filled = (
        {place for line in part for phrase in line for place in _overlapped(columns, (phrase.left, phrase.right))}
        for part in (lines[:1], lines[1:])
    )
    only_name, only_values = named - filled, filled - named
    result: list[Span] = []
    if len(only_values) > len(only_name) > 0 and 0 in named:  # Not one to one, so each goes to the nearest name.

        def nearest(number: int) -> int:
            return min(named, key=lambda name: abs(sum(columns[name]) - sum(columns[number])))

        groups = [list(group) for _, group in groupby(range(len(columns)), nearest)]
        joined_columns = [(columns[group[0]][0], columns[group[-1]][1]) for group in groups]
        if not any(_shares_column(line, joined_columns) for line in lines):
            return joined_columns
    for number, span in enumerate(columns):
        if (
            {number - 1, number} & only_name
            and {number - 1, number} & only_values
            and result[-1] == columns[number - 1]
        ):
            result[-1] = (result[-1][0], span[1])
        else:
            result.append(span)
    return result


def _overlaps(one: Span, other: Span) -> bool:
    return one[0] <= other[1] and other[0] <= one[1]


def _overlapped(columns: list[Span], span: Span) -> list[int]:
    return [number for number, column in enumerate(columns) if _overlaps(column, span)]


def _has_digit(row: Row) -> bool:
    return any(re.search(r"\d", cell.text) for cell in row)
