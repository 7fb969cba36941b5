"""Keeps in plain text what the look of a character means."""

import re

_RAISED = str.maketrans("0123456789+-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻")
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_SMALL_DIGIT = "[⁰¹²³⁴-⁹₀-₉]"
_BETWEEN_SIZES = re.compile(rf"(?<=\d)(?={_SMALL_DIGIT})|(?<={_SMALL_DIGIT})(?=\d)")
_CHARACTERS = str.maketrans(
    {"\xa0": " ", "\xad": "", "\u200b": "", "\u2060": "", "\ufeff": "", "\u2010": "-", "\u2011": "-"}
    | {"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl"}
)


def raised(text: str) -> str:
    if re.fullmatch(r"\s*[,.]\d\d\s*", text):  # Cents that bring their own comma.
        return text
    return {"o": "º", "a": "ª"}.get(text) or text.translate(_RAISED)


def lowered(text: str) -> str:
    return text.translate(_LOWERED)


def tidy(text: str) -> str:
    """Without invisible characters. A space parts 49 from ⁹⁰, which Unicode normalisation would make 4990."""
    return _BETWEEN_SIZES.sub(" ", text.translate(_CHARACTERS))
