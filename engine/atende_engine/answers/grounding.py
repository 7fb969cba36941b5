"""Checks, in code, that a model's words come from what it read."""

import re

from atende_engine.core.words import content_words, language_of, terms, words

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
_UUID_OR_DIGITS = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\d+")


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
    sentences = (_telling(sentence, language) for sentence in _sentences(message))
    return any(len(said - known) > max(1, len(said) * MAX_SHARE_OF_NEW_WORDS) for said in sentences)


def is_stitched(message: str, passages: str, question: str) -> bool:
    """Whether a sentence joins parts of several of the passages' sentences. True words can make a false claim so."""
    language = language_of(words(passages))
    written = [(_telling(sentence, language), _figures(sentence)) for sentence in _sentences(passages)]
    everywhere = [told for told, _ in written]
    theirs = set[int]().union(*everywhere) - _telling(question, language)
    for sentence in _sentences(message):
        taken, figures = _telling(sentence, language) & theirs, _figures(sentence)
        # What it says of a figure must come from where that figure stands.
        homes = [told for told, held in written if held & figures] or everywhere
        if all(len(taken - home) > MAX_BORROWED_WORDS for home in homes):
            return True
    return False


def _sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?])\s+|\n+", text)


def _telling(text: str, language: str) -> set[int]:
    return set(terms([word for word in content_words(words(text), language) if len(word) > 3], language))


def _figures(text: str) -> set[str]:
    """Runs of digits, so that 1.234,50 equals 1,234.5 and 2026-03-05 equals 5/3/2026. A UUID is one figure."""
    ungrouped = re.sub(r"(?<=\d)[.,](?=\d{3}(?!\d))", "", text)
    unpadded = re.sub(r"(?<=\d[.,]\d)0(?!\d)", "", ungrouped)
    return {digits.lstrip("0") for digits in _UUID_OR_DIGITS.findall(unpadded)} - {""}
