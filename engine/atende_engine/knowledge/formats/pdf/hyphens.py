"""Joins what a line's end cuts, and tells a hyphen that only breaks a word from one that belongs to it."""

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
_DOMAIN_END = re.compile(r"\.(?:com|net|org|br|pt)\W*\Z")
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
    text = _whole_addresses(text)
    return re.sub(r"(?<=\w)[-\u2010]\n-?(?=\w)", _BREAK, re.sub(r"\xad\n+", "", text))


def _whole_addresses(text: str) -> str:
    lines = text.split("\n")
    result, last = lines[:1], ""
    for above, below in pairwise(lines):
        is_joined = len(result) > 1 and not result[-2] and " " not in above
        last = (last * is_joined + above.rpartition(" ")[2])[-300:]
        result += ["" if _is_one_address(last, below.partition(" ")[0][:300]) else "\n", below]
    return "".join(result)


def _is_one_address(start: str, end: str) -> bool:
    """Whether the end of a line and the start of the next are an e-mail address or a link, cut with no hyphen."""
    if start.endswith("-") or not re.match(r"[a-z\d@./?&=_]", end) or end.startswith(("http", "www.")):
        return False
    if start.startswith(("http://", "https://", "www.")):
        return "@" not in end and bool(re.search(r"^[/?&=]|^\.[a-z]|=|[a-z]{3}/|\.(?:html?|pdf|php)\b", end))
    if end.startswith("@"):  # After a plain word, it is a name on a social network.
        return "@" not in start and bool(re.fullmatch(r"\w+(?:[._]\w+)+", start))
    if not re.search(r"\w@", start) or "@" in end:
        return False
    if _DOMAIN_END.search(start):
        return bool(re.match(r"\.?br\b", end))
    return start.endswith("@") or bool(_DOMAIN_END.search(start + end))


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
