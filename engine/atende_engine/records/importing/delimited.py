"""The cells of a CSV file."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import groupby

from atende_engine.core.errors import Invalid
from atende_engine.uploads.decoding import decoded

_SEPARATORS = "\t;|,"
"""The least likely to be part of a value goes first."""
_SAMPLE_CHARACTERS = 50_000
_DECLARED = re.compile(r'"?sep=(.)"?[;,\t]*\r?\n', re.IGNORECASE)
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html|table|meta|head|style|div)", re.IGNORECASE)


def read_delimited(content: bytes) -> tuple[Iterator[list[str]], str]:
    """Its rows, and what separates their cells."""
    text = decoded(content)
    if _MARKUP.match(text):
        raise Invalid("the file is a web page or XML under a spreadsheet's name; open it, and save it as XLSX")
    if declared := _DECLARED.match(text):
        text, separator = text[declared.end() :], declared[1]
    else:
        separator = max(_SEPARATORS, key=lambda candidate: _lines_split(text[:_SAMPLE_CHARACTERS], candidate))
    return _csv_rows(text, separator), separator


def _lines_split(text: str, separator: str) -> tuple[int, bool]:
    """The longest run of lines that it splits, and whether it splits the first and another: one proves nothing."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    rows = [(len(cells) > 1, reader.line_num) for cells in reader if any(cell.strip() for cell in cells)]
    split = [line for is_split, line in rows if is_split]
    runs = ([line for _, line in run] for is_split, run in groupby(rows, key=lambda row: row[0]) if is_split)
    return max((run[-1] - run[0] for run in runs), default=0), bool(split[1:]) and split[0] == rows[0][1]


def _csv_rows(text: str, separator: str) -> Iterator[list[str]]:
    read = 0
    try:
        for cells in csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True):
            read += 1
            yield cells
    except csv.Error as error:
        raise Invalid(
            f"row {read + 1}: a quote is not closed where its cell ends, or the cell is huge ({error})"
        ) from None
