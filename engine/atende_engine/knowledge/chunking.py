"""Cuts a text into chunks, which a model reads, and a chunk into windows, which are embedded."""

import re
from collections.abc import Iterator

from semantic_text_splitter import TextSplitter

CHUNK_CHARACTERS = 900
CHUNK_OVERLAP = 150
WINDOW_CHARACTERS = 250
"""A sentence or two: what the embedding model was trained on, and well within its 128 tokens."""
CONTEXT_CHARACTERS = 300

_FENCE_OR_HEADING = re.compile(r"^(?:(?P<fence>```|~~~)|(?P<level>#{1,6})[ \t](?P<heading>.{1,200})$)", re.MULTILINE)
_TABLE_HEADER = re.compile(r"^(\|.{1,300}\n)\|[-:| ]+$", re.MULTILINE)
# The splitter holds the GIL, and is quadratic on text without breaks, so it gets a few pages at a time.
_PAGES = re.compile(
    r".{1,16000}\Z|.{8000,16000}\n\n|.{8000,16000}\n|.{8000,16000}\.\s|.{8000,16000}\s|.{16000}", re.DOTALL
)
_WRAPPED_LINE = re.compile(r"(?<=[\w,])\n(?=[a-zà-ÿ])")


def chunks(text: str) -> Iterator[str]:
    """Each starts with the headings that it is under and, in the middle of a table, with the table's header."""
    tidy = "\n".join(line.rstrip() for line in text.replace("\xa0", " ").splitlines())
    for headings, body in _sections(tidy):
        context = " > ".join(headings)[-CONTEXT_CHARACTERS:]
        splitter = TextSplitter(CHUNK_CHARACTERS - len(context), overlap=CHUNK_OVERLAP)
        header = ""
        # A line break in the middle of a sentence, as a PDF has, is no place to cut.
        pages = (_WRAPPED_LINE.sub(" ", part) for part in _PAGES.findall(body))
        for piece in [piece for part in pages for piece in splitter.chunks(part)] or [""]:
            in_table = piece.startswith("|") and not _TABLE_HEADER.match(piece)
            yield f"{context}\n{header if in_table else ''}{piece}".strip()
            header = [header, *_TABLE_HEADER.findall(piece)][-1]


def windows(chunk: str) -> list[str]:
    return TextSplitter(WINDOW_CHARACTERS).chunks(chunk)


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
