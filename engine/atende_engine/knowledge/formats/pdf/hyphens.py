"""Tells a hyphen that only breaks a word at the end of a line from one that belongs to the word."""

import re
from functools import cache
from itertools import pairwise
from typing import Any

_BREAK = "\ufffe"
"""Stands for a hyphen and the end of its line, until the whole text is known."""
_WORD = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_COMMON_WORDS = {
    "pt": ("não", "do", "da", "em", "um"),
    "es": ("el", "los", "del", "y", "en"),
    "en": ("the", "of", "and"),
}
_PRONOUNS = ("se", "lo", "la", "los", "las", "lhe", "lhes", "me", "te", "nos")


def joined(lines: list[str]) -> str:
    """The lines of a cell, as one."""
    return _marked("\n".join(lines)).replace("\n", " ").strip()


def unwrapped(text: str) -> str:
    parts = _marked(text).split(_BREAK)
    if len(parts) == 1:
        return parts[0]
    found = _WORD.findall(" ".join(parts).lower())
    words = set(found)
    language = max(_COMMON_WORDS, key=lambda language: sum(map(found.count, _COMMON_WORDS[language])))
    result = [parts[0]]
    for above, below in pairwise(parts):
        start, end = above[-100:].split()[-1], "".join(below[:100].split()[:1])
        result += ["" if _is_soft(start, end, words, language) else "-", below]
    return "".join(result)


def _marked(text: str) -> str:
    return re.sub(r"(?<=\w)[-\u2010]\n-?(?=\w)", _BREAK, re.sub(r"\xad\n+", "", text))


def _is_soft(start: str, end: str, words: set[str], language: str) -> bool:
    """`words` are the document's own, which know its names and its spelling better than a dictionary."""
    if re.search(r"[\d@_]|://|www\.|\.[a-z]{2}", start + end):
        return False
    head, tail = re.split(r"\W", start)[-1], re.split(r"\W", end)[0]
    if len(head) < 2 or len(tail) < 2 or (tail[0].isupper() and not (head + tail).isupper()):
        return False
    is_code = head.isupper()
    head, tail = head.lower(), tail.lower()
    if f"{head}-{tail}" in words or head + tail in words:
        return f"{head}-{tail}" not in words
    known = _dictionary(language)
    if head + tail in known:
        return True
    return not (is_code or (language == "pt" and tail in _PRONOUNS) or (head in known and tail in known))


@cache
def _dictionary(language: str) -> Any:
    from spellchecker import SpellChecker

    return SpellChecker(language=language)
