"""Turns a number in words into digits, where it is of money, a share or a period: "setenta reais"."""

import re

from atende_engine.answers.vocabulary import NUMBERS, pattern

_WORD = f"(?:{'|'.join(NUMBERS)})"
_SPELLED = re.compile(rf"(?<!\d )\b{_WORD}(?:(?: e | y | and | |-){_WORD}){{0,7}}$")
_MEASURE = pattern(r" (?<=[a-z] )(?:<currency_after>|<period>|<working_days>|por ?ci?ento|percent)\b")
_LONGEST = 80


def with_digits(text: str) -> str:
    """The text must be folded."""
    parts, last = [], 0
    for measure in _MEASURE.finditer(text):
        lead = text[max(last, measure.start() - _LONGEST) : measure.start()]
        if re.split(r"[^a-z]", lead[-16:])[-1] in NUMBERS and (found := _SPELLED.search(lead)):
            parts += [text[last : measure.start() - len(found[0])], str(_value(found[0]))]
            last = measure.start()
    return "".join(parts) + text[last:]


def _value(spelled: str) -> int:
    total = 0
    for word in re.findall(r"[a-z]+", spelled):
        if word in ("mil", "thousand"):
            total = (total or 1) * 1000
        elif word == "hundred":
            total += (total % 1000 or 1) * 100 - total % 1000
        else:
            total += NUMBERS.get(word, 0)
    return total
