"""Writes a grid of cells as a Markdown table with one row of column names."""

import re
from dataclasses import dataclass

from atende_engine.knowledge.formats.reading import within_limit

MAX_HEADER_ROWS = 3
_AMOUNT = re.compile(r"(?:[A-Z]{0,2}[$€£] ?)?\d[\d.,]* ?(?:%|[⁰¹²³⁴-⁹]{2})?")


@dataclass(eq=False)
class Cell:
    """A merged cell is the same object in each place that it covers."""

    text: str = ""
    is_heading: bool = False


Row = list[Cell]


def is_amount(text: str) -> bool:
    return bool(_AMOUNT.fullmatch(text))


def table(rows: list[Row]) -> str:
    """A title in the first rows goes on the line above, where chunking looks for it."""
    rows = [row for row in rows if any(cell.text for cell in row)]
    width = max(map(len, rows), default=0)
    within_limit(width * len(rows) + sum(len(cell.text) for row in rows for cell in row))
    rows = [row + [Cell() for _ in range(width - len(row))] for row in rows]
    first = next((number for number, row in enumerate(rows) if not _is_title(row)), len(rows))
    title = " ".join(" ".join(_once(row) for row in rows[:first]).split())
    if first == len(rows):
        return title
    body = first + 1
    while body < min(first + MAX_HEADER_ROWS, len(rows) - 1) and _is_subheader(rows[body - 1], rows[body]):
        body += 1
    lines = [[_once(list(column)) for column in zip(*rows[first:body], strict=True)], ["---"] * width]
    for row in rows[body:]:
        lines.append([row[0].text] + [""] * (width - 1) if len(set(row)) == 1 else [cell.text for cell in row])
    return "\n".join([title, *map(_line, lines)]).strip()


def _once(cells: Row) -> str:
    return " ".join(cell.text for cell in dict.fromkeys(cells) if cell.text)


def _is_title(row: Row) -> bool:
    return len({cell for cell in row if cell.text}) == 1 and (len(row) > 2 or len(set(row)) == 1)


def _is_subheader(above: Row, row: Row) -> bool:
    if _is_title(row):
        return False
    if all(cell.is_heading or not cell.text for cell in row):
        return True
    divides = any(above[n] is above[n - 1] and row[n] is not row[n - 1] for n in range(1, len(row)))
    has_no_label = row[0] is above[0] or not row[0].text
    return divides and (has_no_label or not any(re.search(r"\d", cell.text) for cell in row))


def _line(texts: list[str]) -> str:
    texts = [re.sub(r"(?<=\d)\s*\n\s*(?=\d)", "; ", text) for text in texts]  # Two numbers, one above the other.
    return "| " + " | ".join(" ".join(text.split()).replace("|", r"\|") for text in texts) + " |"
