"""Finds the tables that are drawn with rules."""

from bisect import bisect, bisect_left
from collections import defaultdict
from collections.abc import Iterator

from atende_engine.knowledge.formats.pdf.hyphens import joined
from atende_engine.knowledge.formats.pdf.layout import PageTable
from atende_engine.knowledge.formats.pdf.lines import Line, phrases
from atende_engine.knowledge.formats.pdf.page import THIN, Box, Word
from atende_engine.knowledge.formats.tables import Cell, Row, is_amount

NEAR = 3.0
MAX_RULES = 1000
"""A page with more is a drawing."""

Rule = tuple[float, float, float]
"""Where it is, and from where to where it runs."""
Place = tuple[int, int]


def ruled_tables(words: list[Word], boxes: list[Box]) -> tuple[list[PageTable], list[Word]]:
    """The tables, and the words that are in none."""
    across = _joined([(box.top, box.left, box.right) for box in boxes if box.right - box.left >= THIN])
    down = _joined([(box.left, box.top, box.bottom) for box in boxes if box.bottom - box.top >= THIN])
    tables = []
    for rows, columns in _grids(across, down) if len(across) + len(down) < MAX_RULES else ():
        xs, ys = _edges(columns, rows), _edges(rows, columns)
        if len(xs) < 3:
            continue
        owners = _owners(xs, ys, rows, columns)
        inside: dict[Place, list[Word]] = defaultdict(list)
        outside: list[Word] = []
        for word in words:
            place = bisect(ys, word.base - 0.3 * word.size) - 1, bisect(xs, (word.left + word.right) / 2) - 1
            (inside[owners[place]] if place in owners else outside).append(word)
        lines = {place: phrases(found) for place, found in inside.items()}
        grid = [[owners[row, column] for column in range(len(xs) - 1)] for row in range(len(ys) - 1)]
        cells = {place: _cell(lines.get(place, [])) for place in owners.values()}
        found = [row for places in grid for row in _stacked(places, lines) or [[cells[place] for place in places]]]
        # One row of long texts is a frame around the columns of a page.
        if len(inside) > 1 and (len(found) > 1 or max(map(len, lines.values())) < 4):
            tables.append(PageTable(found, [(xs[n] + NEAR, xs[n + 1] - NEAR) for n in range(len(xs) - 1)], ys[0]))
            words = outside
    return tables, words


def _joined(rules: list[Rule]) -> list[Rule]:
    """Rules that continue or double one another, as one."""
    places = _apart([rule[0] for rule in rules])
    result: list[Rule] = []
    for place, start, end in sorted((places[bisect(places, at) - 1], start, end) for at, start, end in rules):
        if result and result[-1][0] == place and start <= result[-1][2] + NEAR:
            result[-1] = (place, result[-1][1], max(end, result[-1][2]))
        else:
            result.append((place, start, end))
    return result


def _apart(places: list[float]) -> list[float]:
    result: list[float] = []
    for place in sorted(places):
        if not result or place - result[-1] > 1.5 * NEAR:
            result.append(place)
    return result


def _grids(across: list[Rule], down: list[Rule]) -> Iterator[tuple[list[Rule], list[Rule]]]:
    """Each set of rules that touch one another."""
    groups: list[tuple[set[Rule], list[Rule]]] = []
    for column in down:
        rows, columns = {row for row in across if _reaches(row, column[0]) and _reaches(column, row[0])}, [column]
        for group in [group for group in groups if group[0] & rows]:
            groups.remove(group)
            rows, columns = rows | group[0], columns + group[1]
        if rows:
            groups.append((rows, columns))
    return ((list(rows), columns) for rows, columns in groups)


def _reaches(rule: Rule, place: float) -> bool:
    return rule[1] - NEAR <= place <= rule[2] + NEAR


def _edges(rules: list[Rule], crossing: list[Rule]) -> list[float]:
    """The ends of the crossing rules count too, since a table may have no frame."""
    return _apart([*(rule[0] for rule in rules), min(rule[1] for rule in crossing), max(rule[2] for rule in crossing)])


def _owners(xs: list[float], ys: list[float], rows: list[Rule], columns: list[Rule]) -> dict[Place, Place]:
    """For each place in the grid, the first place of its cell. Places with no rule between them are one cell."""
    tops = set(_walls(rows, ys, xs))
    lefts = {(row, column) for column, row in _walls(columns, xs, ys)}
    owners: dict[Place, Place] = {}
    for row in range(len(ys) - 1):
        for column in range(len(xs) - 1):
            owners[row, column] = row, column
            if column and (row, column) not in lefts:
                owners[row, column] = owners[row, column - 1]
            elif row and (row, column) not in tops:
                owners[row, column] = owners[row - 1, column]
    return owners


def _walls(rules: list[Rule], edges: list[float], along: list[float]) -> Iterator[Place]:
    for place, start, end in rules:
        for step in range(bisect_left(along, start - 2 * NEAR), bisect(along, end + 2 * NEAR) - 1):
            yield bisect(edges, place) - 1, step


def _stacked(places: list[Place], lines: dict[Place, list[Line]]) -> list[Row]:
    """The rows between two rules, if there are several: each starts with a label and has an amount."""
    columns = [lines.get(place, []) for place in places]
    amounts = {round(line[0].base) for column in columns[1:] for line in column if is_amount(line[0].text)}
    starts = [line[0].base - 1 for line in columns[0] if round(line[0].base) in amounts]
    if len(starts) < 2 or len(set(places)) < len(places):
        return []
    if columns[0][0][0].base < starts[0]:  # Column names with no rule below them.
        starts.insert(0, columns[0][0][0].base - 1)
    return [
        [_cell([line for line in column if max(bisect(starts, line[0].base) - 1, 0) == row]) for column in columns]
        for row in range(len(starts))
    ]


def _cell(lines: list[Line]) -> Cell:
    return Cell(joined([" ".join(phrase.text for phrase in line) for line in lines]))
