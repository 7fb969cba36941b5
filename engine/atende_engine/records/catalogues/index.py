"""One audience's sight of one catalogue, indexed in memory and proof against typos."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import permutations
from string import ascii_lowercase

from atende_engine.core.words import codes, content_words, terms, words
from atende_engine.knowledge.ranking import Corpus, pack_terms
from atende_engine.records.catalogues.meaning import Description
from atende_engine.records.record import Record
from atende_engine.records.visible import VisibleCollection
from atende_engine.storage.database import Row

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


@dataclass(frozen=True)
class CatalogueIndex:
    """Its words come from the fields that the audience may read, and are never stored."""

    visible: VisibleCollection
    language: str
    corpus: Corpus = field(default_factory=lambda: Corpus([]))
    vocabulary: Sequence[str] = ()
    """Sorted. It may still have words that the corpus no longer has."""
    last_change: tuple[int, str] = (0, "")

    @property
    def size(self) -> int:
        return self.corpus.size + 64 * len(self.vocabulary)

    def after(self, changes: Sequence[Row]) -> "CatalogueIndex":
        latest = {change["record_id"]: change for change in changes}
        stems: dict[str, int] = {}
        rows = [self._row(change, stems) for change in latest.values() if change["body"]]
        new = set(filter(str.isalpha, stems)).difference(self.vocabulary)
        return replace(
            self,
            corpus=self.corpus.changed(latest, rows),
            vocabulary=sorted([*self.vocabulary, *new]),
            last_change=(changes[-1]["number"], changes[-1]["record_id"]),
        )

    def _row(self, change: Row, stems: dict[str, int]) -> Row:
        record = Record.model_validate_json(change["body"])
        text = " ".join(str(value) for value in self.visible.shown([record])[0].data.values())
        said = content_words(words(text), self.language) + codes(text)
        if new := [word for word in said if word not in stems]:
            stems.update(zip(new, terms(new, self.language), strict=True))
        # Vectors of an older text, or of a field that has since been closed, must find nothing.
        is_current = change["digest"] and change["digest"] == Description.of(self.visible.collection, record).digest
        return {
            "id": record.id,
            "language": self.language,
            "terms": pack_terms([stems[word] for word in said]),
            "vectors": change["vectors"] if is_current else None,
        }
