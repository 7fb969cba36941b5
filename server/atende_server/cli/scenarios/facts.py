"""Whether a text states a fact, however it is spelt."""

import re
from collections.abc import Iterable

from atende_engine.core.words import folded, words

# Spanish "dos" is left out, since it is an article in Portuguese, and so is one, an article in both.
_NUMBERS = {
    "2": "dois duas two",
    "3": "tres three",
    "4": "quatro cuatro four",
    "5": "cinco five",
    "6": "seis six",
    "7": "sete siete seven",
    "8": "oito ocho eight",
    "9": "nove nueve nine",
    "10": "dez diez ten",
    "12": "doze twelve",
    "15": "quinze quince fifteen",
    "20": "vinte veinte twenty",
    "30": "trinta treinta thirty",
    "60": "sessenta sesenta sixty",
    "90": "noventa ninety",
    "300": "trezentos trescientos",
}
_DIGITS = {name: number for number, names in _NUMBERS.items() for name in names.split()}
_PHONE = re.compile(r"\d{4,5}-\d{4}")


def missing(facts: Iterable[str], text: str) -> list[str]:
    """Of those that must be there. A number is not found inside a longer one: 850 is not the price 85."""
    return [fact for fact in facts if not _is_in(text, fact, r"(?!(?<=\d)\d)")]


def stated(facts: Iterable[str], text: str) -> list[str]:
    """Of those that must not be there, even as a part of a number."""
    return [fact for fact in facts if _is_in(text, fact, "")]


def _is_in(text: str, fact: str, edge: str) -> bool:
    wordings = (re.escape(folded(each)) for each in fact.split("|") if each.strip())
    return any(re.search(f"{edge}{each}{edge}", folded(text)) for each in wordings) or states(text, fact)


def states(text: str, fact: str) -> bool:
    """A fact is whole words in a row. `|` separates its wordings, and a last `*` stands for any ending."""
    return any(_has(text, wording) for wording in fact.split("|"))


def _has(text: str, wording: str) -> bool:
    if not words(wording):  # Such as an emoji.
        return bool(wording.strip()) and wording.strip() in text
    if any(sign in wording and sign not in text for sign in "%$€?"):
        return False
    if _PHONE.fullmatch(wording):
        return wording.replace("-", "") in re.sub(r"[\s.-]", "", text)
    return f" {_plain(wording)}{'' if wording.endswith('*') else ' '}" in f" {_plain(text)} "


def _plain(text: str) -> str:
    text = re.sub(r"(?<=\d)[.,]00?\b", "", text)
    text = re.sub(r"\b(\d\d?)h(\d\d)?\b", lambda time: f"{time[1]}:{time[2] or '00'}", text)
    return " ".join(str(int(word)) if word.isdecimal() else _DIGITS.get(word, word) for word in words(text))
