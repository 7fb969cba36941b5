"""Markdown: kept as it is written, unless it has something that its page shows differently."""

import re

from markdown_it import MarkdownIt

from atende_engine.knowledge.formats.html import read_markup
from atende_engine.knowledge.formats.reading import Reading, left_out, within_limit
from atende_engine.knowledge.formats.typography import tidy
from atende_engine.uploads.decoding import decoded

_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+) *\n(?=[\w-]+ *[:=])(?:(?:[\w-]+ *[:=]|[ #\[-]).*\n|\n){1,200}?\1 *\n")
# HTML, an image, an entity, a link's definition (or a comment), a numbered list, a table or an underlined heading.
_SHOWN_DIFFERENTLY = re.compile(r"<[!/a-zA-Z]|!\[|&#?\w+;|\]:|^[ >]*\d+[.)] |^[-=|:][-=|: ]+$", re.MULTILINE)


def read(content: bytes) -> Reading:
    text, warnings = re.sub(r"\r\n?", "\n", decoded(content)), []
    if front := _FRONT_MATTER.match(text):
        text, warnings = text[front.end() :], left_out("The front matter was", ["at the start"])
    if not _SHOWN_DIFFERENTLY.search(text):
        return Reading(tidy(text), warnings)
    within_limit(len(re.sub(r"data:[\w/+;=,-]+", "", text)))
    # A footnote would pass for a link's definition, which is not shown.
    text = re.sub(r"(?m)^\[(?=\^[^\]\n]{1,50}\]:)", r"\\[", text)
    page = read_markup(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text))
    return Reading(page.text, warnings + page.warnings)
