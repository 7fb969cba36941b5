"""Reads from a file what a person sees on its page, as Markdown. It runs as a child process."""

from typing import NamedTuple


class Format(NamedTuple):
    module: str
    version: int
    """Raise it when the module gives another text for the same file, and `apply` sends such files again."""


_MARKDOWN, _HTML = Format("markdown", 2), Format("html", 2)
FORMATS = {
    ".txt": Format("plain", 0),
    ".md": _MARKDOWN,
    ".markdown": _MARKDOWN,
    ".html": _HTML,
    ".htm": _HTML,
    ".pdf": Format("pdf", 2),
    ".docx": Format("docx", 2),
}
