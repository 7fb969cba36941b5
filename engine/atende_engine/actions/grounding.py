"""Checks, in code, that a model's words come from what it read."""

import re

from atende_engine.knowledge.words import content_words, language_of, terms, words

MAX_SHARE_OF_NEW_WORDS = 1 / 3
MAX_BORROWED_WORDS = 3

_DEED = re.compile(
    r"\b(?<!\bnao )(?<!\bno )(?<!\bnot )"
    r"(?:foi|foram|sera|serao|esta|estao|fue|fueron|sido|he|hemos|was|were|been|have|ve|be) (?:ja |ya |now )?"
    r"(?!encontrad)"
    r"(\w+[ai]d(?=[oa]s?\b)|(?:feit|abert|hech|abiert)(?=[oa]s?\b)|\w{2,}ed\b|sent\b|set\b)"
    r"|\b(?!encontrei|achei)(\w{3,}ei)\b"
)
"""As in "foi fechado" or "atualizei", among words without accents."""


def has_new_figures(message: str, known: str) -> bool:
    without_list_marks = re.sub(r"(?m)^\s*\d{1,2}[.)]\s", "", message)
    return not _figures(without_list_marks) <= _figures(known)


def claims_a_deed(message: str, known: str) -> bool:
    """Whether it says that something was or will be done, in a word that is not in what is known."""
    read = " ".join(words(known))
    return any(not re.search(rf"\b{found[1] or found[2]}", read) for found in _DEED.finditer(" ".join(words(message))))


def is_translation(message: str, passages: str) -> bool:
    return language_of(words(message)) != language_of(words(passages))


def strays_from(message: str, passages: str) -> bool:
    """Whether a sentence is largely about things that the passages never mention."""
    language = language_of(words(passages))
    known = set(terms(words(passages), language))
    return any(len(said - known) > max(1, len(said) * MAX_SHARE_OF_NEW_WORDS) for said in _sentences(message, language))


def is_stitched(message: str, passages: str, question: str) -> bool:
    """Whether a sentence joins parts of several of the passages' sentences. True words can make a false claim so."""
    language = language_of(words(passages))
    written = _sentences(passages, language)
    theirs = set[int]().union(*written).difference(*_sentences(question, language))
    return any(
        min(len(said & theirs - each) for each in written) > MAX_BORROWED_WORDS
        for said in _sentences(message, language)
    )


def _sentences(text: str, language: str) -> list[set[int]]:
    """The telling words of each."""
    return [
        set(terms([word for word in content_words(words(sentence), language) if len(word) > 3], language))
        for sentence in re.split(r"(?<=[.!?])\s+|\n+", text)
    ]


def _figures(text: str) -> set[str]:
    """Runs of digits, so that 1.234,50 equals 1,234.5 and 2026-03-05 equals 5/3/2026."""
    ungrouped = re.sub(r"(?<=\d)[.,](?=\d{3}(?!\d))", "", text)
    unpadded = re.sub(r"(?<=\d[.,]\d)0(?!\d)", "", ungrouped)
    return {digits.lstrip("0") for digits in re.findall(r"\d+", unpadded)} - {""}
