"""Finds the words of a catalogue that a mistyped or shortened word may stand for."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import permutations
from string import ascii_lowercase

SHORTEST, LONGEST = 4, 24
COMPLETIONS = 5
_SOUND_ALIKE = (("ss", "c"), ("ch", "x"), ("qu", "k"))

# People ask with these, and they must not be taken for what is sold: "preço" for "preto", "vende" for "verde".
_ASKING = """preco precos valor custa quero queria vende vendem tenho preciso procuro busco comprar favor algo
    pode posso ainda saber precio cuesta quiero venden tienen puedo price cost costs want need sell looking please"""
_ASKING_WORDS = frozenset(_ASKING.split())


def meant(word: str, vocabulary: Sequence[str]) -> list[str]:
    """Those of the sorted vocabulary that are one slip away from the word, or that start with it."""
    if not (SHORTEST <= len(word) <= LONGEST and word.isalpha()) or word in _ASKING_WORDS:
        return []
    singular = word.removesuffix("s")
    slips = sorted({each + plural for each in _slips(word) | _slips(singular) for plural in ("", "s")})
    near = [each for each in slips if each in _from(each, vocabulary, 1)]
    return near + [each for each in _from(word, vocabulary, COMPLETIONS) if each.startswith(word)]


def _slips(word: str) -> set[str]:
    """A letter left out, two swapped or a sound spelt another way; in a longer word, also one added or mistaken."""
    cuts = [(word[:at], word[at:]) for at in range(len(word) + 1)]
    slips = {head + letter + tail for head, tail in cuts for letter in ascii_lowercase}
    slips |= {head + tail[1] + tail[0] + tail[2:] for head, tail in cuts if len(tail) > 1}
    slips |= {word.replace(*pair, 1) for alike in _SOUND_ALIKE for pair in permutations(alike, 2)} - {word}
    if len(word) > SHORTEST:
        slips |= {head + letter + tail[1:] for head, tail in cuts for letter in ("", *ascii_lowercase)}
    return slips


def _from(word: str, vocabulary: Sequence[str], count: int) -> Sequence[str]:
    at = bisect_left(vocabulary, word)
    return vocabulary[at : at + count]
