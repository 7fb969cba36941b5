"""The values in a text, however they are spelt. None of the engine's readers is used, since they are under test."""

import re
from collections.abc import Iterator
from random import Random

_WORD = re.compile(r"\w+(?:(?<=\d)[.,]\d\w*)*")
_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|[nrt])?")
_NUMBER = r"\d+(?:[.,]\d+)*"
_AMOUNT = re.compile(
    rf"(?:[$€£]|\b(?:USD|BRL|EUR))\s?({_NUMBER})"
    rf"|(?<![\w.,])({_NUMBER})\s?(?:€|(?:USD|BRL|EUR|dollars|dólares|reais|euros)\b)"
)
_DRAWS = 100


def plain(text: str) -> str:
    """Its words in lower case, without punctuation or JSON's escapes, and with each number in one spelling."""
    text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else " ", text)
    return " ".join(map(_spelling, _WORD.findall(text.casefold())))


def holds(plain_text: str, value: str) -> bool:
    return f" {value} " in f" {plain_text} "


def figures(text: str) -> set[str]:
    """Its numbers and codes. A lone digit is left out: it mostly numbers a list."""
    return {word for word in plain(text).split() if len(word) > 1 and any(map(str.isdigit, word))}


def argument_values(arguments: object) -> set[str]:
    """Each whole, and the figures within it, as in a sum to work out or a note for a person."""
    return {value for leaf in _leaves(arguments) for value in (plain(leaf), *figures(leaf)) if value}


def amounts(text: str) -> set[str]:
    return {_spelling(found[1] or found[2]) for found in _AMOUNT.finditer(text)}


def with_made_up_amount(reply: str, random: Random) -> str | None:
    """One amount gets other digits. It keeps its length and its last zeros, so a round price stays round."""
    if not (found := list(_AMOUNT.finditer(reply))):
        return None
    chosen = random.choice(found)
    start, number = chosen.start(1 if chosen[1] else 2), chosen[1] or chosen[2]
    rest = number.rstrip("0.,")[1:]
    for _ in range(_DRAWS):
        digits = str(random.randint(1, 9)) + re.sub(r"\d", lambda _: str(random.randint(0, 9)), rest)
        changed = reply[:start] + digits + reply[start + len(digits) :]
        if amounts(changed) - amounts(reply):
            return changed
    return None


def _spelling(word: str) -> str:
    """`1,250.50`, `1.250,50` and `1250.5` are one number. A mark before three digits separates thousands."""
    *groups, last = re.split("[.,]", word)
    if not groups or not "".join([*groups, last]).isdigit():
        return word
    return "".join([*groups, last]) if len(last) == 3 else f"{''.join(groups)}.{last}".rstrip("0").rstrip(".")


def _leaves(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _leaves(each)
    elif value is not None and not isinstance(value, bool):
        yield str(value)
