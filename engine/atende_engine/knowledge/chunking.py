"""Cuts a text into chunks, which a model reads, and a chunk into windows, which are embedded."""

import re
from bisect import bisect
from collections.abc import Iterator

from semantic_text_splitter import TextSplitter

CHUNK_CHARACTERS = 900
CHUNK_OVERLAP = 150
WINDOW_CHARACTERS = 250
"""A sentence or two: what the embedding model was trained on, and well within its 128 tokens."""
CONTEXT_CHARACTERS = 300

_FENCE_OR_HEADING = re.compile(r"^(?:(?P<fence>```|~~~)|(?P<level>#{1,6})[ \t](?P<heading>.{1,200})$)", re.MULTILINE)
# The names are the row above the dashes, and the table's title if a short line comes just before.
_TABLE = re.compile(
    r"^(?P<names>(?:[^|\n]{1,150}\n)?(?=.*\|).{1,2000}\n)(?=.*\|)[:| ]*-[-:| ]*$(?:\n(?=.*\|).+)*", re.MULTILINE
)
# The splitter holds the GIL, and is quadratic on text without breaks, so it gets a few pages at a time.
_PAGES = re.compile(
    r".{1,16000}\Z|.{8000,16000}\n\n|.{8000,16000}\n|.{8000,16000}\.\s|.{8000,16000}\s|.{16000}", re.DOTALL
)
_WRAPPED_LINE = re.compile(r"(?<=[\w,])\n(?=[a-zà-ÿ][^|\n]*$)", re.MULTILINE)


def chunks(text: str) -> Iterator[str]:
    """Each starts with the headings that it is under and, in the middle of a table, with the table's header."""
    tidy = "\n".join(line.rstrip() for line in text.replace("\xa0", " ").splitlines())
    for headings, body in _sections(tidy):
        context = " > ".join(headings)[-CONTEXT_CHARACTERS:]
        splitter = TextSplitter(CHUNK_CHARACTERS - len(context), overlap=CHUNK_OVERLAP)
        tables = list(_TABLE.finditer(body))
        for start, piece in list(_pieces(body, splitter)) or [(0, "")]:
            before = bisect(tables, start, key=lambda table: table.end("names"))
            is_inside = before and start < tables[before - 1].end()
            yield f"{context}\n{tables[before - 1]['names'] if is_inside else ''}{piece}".strip()


def windows(chunk: str) -> list[str]:
    return TextSplitter(WINDOW_CHARACTERS).chunks(chunk)


def _pieces(body: str, splitter: TextSplitter) -> Iterator[tuple[int, str]]:
    for page in _PAGES.finditer(body):
        # A line break in the middle of a sentence, as a PDF has, is no place to cut.
        for start, piece in splitter.chunk_indices(_WRAPPED_LINE.sub(" ", page[0])):
            yield page.start() + start, piece


def _sections(text: str) -> Iterator[tuple[list[str], str]]:
    headings: dict[int, str] = {}
    start, fenced = 0, False
    for line in _FENCE_OR_HEADING.finditer(text):
        fenced ^= bool(line["fence"])
        if fenced or line["fence"]:
            continue
        level, body = len(line["level"]), text[start : line.start()]
        if body.strip() or level <= max(headings, default=0):  # A heading with nothing under it is text too.
            yield list(headings.values()), body
        headings = {above: name for above, name in headings.items() if above < level}
        headings[level], start = line["heading"].strip(), line.end()
    yield list(headings.values()), text[start:]
