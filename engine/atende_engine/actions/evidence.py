"""Checks, in code, that a value which a model took from a text is in that text."""

import re

from atende_engine.answers.grounding import has_new_figures
from atende_engine.knowledge.words import content_words, language_of, terms, words

_SMALL_NUMBERS = (
    "zero cero|um uma un uno una one|dois duas dos two|tres three|quatro cuatro four|cinco five|seis six"
    "|sete siete seven|oito ocho eight|nove nueve nine|dez diez ten"
)
_NUMBER_NAMES = {name: number for number, names in enumerate(_SMALL_NUMBERS.split("|")) for name in names.split()}
_EMAIL = re.compile(r"(?<![\w.+'-])[\w.+'-]+@[\w-]+(?:\.[\w-]+)+")
_DIGITS = re.compile(r"\d(?:[ ()./-]{0,3}\d)*")


def is_identifier(value: str) -> bool:
    """An e-mail address, or a number such as a phone, a CPF or a postcode."""
    return "@" in value or bool(re.fullmatch(r"[+(]*\d(?:[ ()./-]{0,3}\d){6,}", value))


def occurs(value: str | float, text: str) -> bool:
    """Whether the text holds the value, whatever its accents, letter case, punctuation or inflection."""
    if not isinstance(value, str):
        named = {_NUMBER_NAMES.get(word) for word in words(text)}
        return value in named or not has_new_figures(f"{value:.15g}", text)
    if "@" in value:
        if addresses := set(_EMAIL.findall(value.casefold())):
            return addresses <= set(_EMAIL.findall(text.casefold())) and occurs(value.replace("@", " "), text)
    elif is_identifier(value):
        return _has_digits(re.sub(r"\D", "", value), text)
    said = words(text)
    language = language_of(said)
    wanted = content_words(words(value), language) or words(value)
    return bool(wanted) and set(terms(wanted, language)) <= set(terms(said, language))


def _has_digits(digits: str, text: str) -> bool:
    """They must be whole groups of the text's: a number with a digit dropped is another number."""
    pattern = r"(?<!\d)" + r"[ ()./-]{0,3}".join(digits) + r"(?!\d)"
    return any(re.search(pattern, run) for run in _DIGITS.findall(text))
