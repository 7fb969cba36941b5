"""Scores chunks against a query, by their words (BM25) and by their meaning (cosine)."""

from collections.abc import Container, Sequence
from copy import copy
from itertools import compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from atende_engine.core.words import spellings, terms
from atende_engine.models.embedder import Vectors
from atende_engine.storage.database import Row

K1, B = 1.2, 0.75
"""BM25's usual constants."""
LEAST_BY_WORDS = 0.005
"""A chunk that scores less has only words that nearly all have, or a small part of the query's."""
SHORTLIST = 500
_SCALE = 127
_BLOCK = 2048

Scores = NDArray[np.float64]
Places = NDArray[np.int64]


def pack_terms(terms: Sequence[int]) -> bytes:
    return np.array(terms, "<u4").tobytes()


def pack_vectors(vectors: Vectors) -> bytes:
    """A byte a dimension: a quarter of the memory, for an error of about 0.002 in a cosine."""
    return bytes(np.rint(vectors * _SCALE).astype(np.int8).tobytes())


class WordMatch(NamedTuple):
    id: str
    score: float
    has_words: bool
    """Whether it has some of the query's words, and not only its meaning."""


class Corpus:
    """The chunks that one audience may see. Every statistic comes from them alone, and it holds none of their text."""

    def __init__(self, chunks: Sequence[Row]) -> None:
        self._ids: list[str] = []
        self._languages: frozenset[str] = frozenset()
        self._lengths = self._sizes = np.empty(0, np.int64)
        # One number for each use of a term: the term above, its chunk below. Sorted, they are an inverted index.
        self._postings = np.empty(0, np.uint64)
        self._add(chunks, [])

    def changed(self, gone: Container[str], chunks: Sequence[Row]) -> "Corpus":
        """A copy without the chunks that have those ids, and with these."""
        kept = np.array([id not in gone for id in self._ids], bool)
        corpus = copy(self)
        corpus._ids = list(compress(self._ids, kept.tolist()))
        corpus._lengths, corpus._sizes = self._lengths[kept], self._sizes[kept]
        places = self._postings.astype(np.uint32)
        corpus._postings = (self._postings - (~kept).cumsum(dtype=np.uint64)[places])[kept[places]]
        holes = np.column_stack([self._vector_ends - self._sizes, self._vector_ends])[~kept].ravel()
        corpus._add(chunks, np.split(self._vectors, holes)[::2])
        if (signs := self._signs) is not None:  # Working them all out again would double the time of a change.
            width = self._vectors.size // signs.shape[1]
            added = np.frombuffer(_joined(chunks, "vectors"), np.int8).reshape(-1, width)
            parts = [*np.split(signs, holes // width, axis=1)[::2], _signs(added > 0)]
            corpus._signs = np.concatenate(parts, axis=1) if corpus.has_vectors else None
        return corpus

    def _add(self, chunks: Sequence[Row], kept_vectors: Sequence[NDArray[np.int8]]) -> None:
        lengths = np.array([len(chunk["terms"]) // 4 for chunk in chunks], np.int64)
        postings = np.frombuffer(_joined(chunks, "terms"), "<u4").astype(np.uint64)
        postings <<= np.uint64(32)
        postings |= np.repeat(np.arange(len(chunks), dtype=np.uint32) + len(self._ids), lengths)
        postings.sort()
        self._postings = np.concatenate([self._postings, postings])
        self._postings.sort(kind="stable")  # It merges two sorted runs in one pass.
        self._ids += (chunk["id"] for chunk in chunks)
        self._languages |= {chunk["language"] for chunk in chunks}
        self._lengths = np.concatenate([self._lengths, lengths])
        self._saturation = K1 * (1 - B + B * self._lengths * len(self._ids) / max(self._lengths.sum(), 1))

        sizes = np.array([len(chunk["vectors"] or b"") for chunk in chunks], np.int64)
        self._sizes = np.concatenate([self._sizes, sizes])
        self._embedded = self._sizes > 0
        self._vector_ends = self._sizes.cumsum()
        self._vectors: NDArray[np.int8] = np.concatenate(
            [*kept_vectors, np.frombuffer(_joined(chunks, "vectors"), np.int8)]
        )
        self._signs: NDArray[np.uint64] | None = None

    @property
    def has_vectors(self) -> bool:
        return bool(self._vectors.size)

    @property
    def size(self) -> int:
        """About how many bytes it takes."""
        return self._postings.nbytes + self._vectors.nbytes * 9 // 8 + 128 * len(self._ids) + 2048

    def best(self, query: str, meaning: Vectors | None, limit: int) -> dict[str, float]:
        """The best chunks' ids and scores, in order. A chunk that is not embedded yet has its words' score alone."""
        scores = self._by_words(query)
        if meaning is not None:
            scores[self._embedded] = (
                scores[self._embedded] + self._by_meaning(meaning, np.flatnonzero(self._embedded))
            ) / 2
        by_meaning = self._embedded & (meaning is not None)
        order = np.argsort(-scores, kind="stable")[:limit]
        return {self._ids[at]: float(scores[at]) for at in order if scores[at] > 0 or by_meaning[at]}

    def shortlisted(self, query: str, meaning: Vectors | None, limit: int) -> list[WordMatch]:
        """Like `best`, but quicker: it scores a shortlist by words and one by meaning, not all the chunks."""
        by_words = self._by_words(query)
        places = _highest(by_words, LEAST_BY_WORDS)
        scores = by_words[places]
        if meaning is not None and self.has_vectors:
            places = np.union1d(places, self._nearest(meaning))
            embedded, cosines = self._embedded[places], np.zeros(len(places))
            cosines[embedded] = self._by_meaning(meaning, places[embedded])
            scores = np.where(embedded, (by_words[places] + cosines.clip(0)) / 2, by_words[places])
        return [
            WordMatch(self._ids[places[at]], float(scores[at]), by_words[places[at]] >= LEAST_BY_WORDS)
            for at in np.argsort(-scores, kind="stable")[:limit]
        ]

    def has(self, word: str) -> bool:
        return bool(self._uses([word]).size)

    def _by_words(self, query: str) -> Scores:
        """BM25, as a share of what a chunk of average length with each of the query's words once would get.

        That is multiplied by the share of those words that the chunk has (Lucene's coordination factor). Without both,
        one stray word in common would bury the chunk that says the same thing in other words.
        """
        asked = spellings(query)
        scores, shared, full_marks = np.zeros(len(self._ids)), np.zeros(len(self._ids)), 0.0
        for alike in asked:
            chunks, counts = np.unique(self._uses(list(alike)), return_counts=True)
            rarity = np.log1p((len(self._ids) - len(chunks) + 0.5) / (len(chunks) + 0.5))
            scores[chunks] += rarity * counts * (K1 + 1) / (counts + self._saturation[chunks])
            shared[chunks] += 1 / len(asked)
            full_marks += rarity
        return scores * shared / (full_marks or 1)

    def _uses(self, words: Sequence[str]) -> NDArray[np.uint32]:
        """The chunk of each use of any of the words."""
        stems = np.array([*{stem for language in self._languages for stem in terms(words, language)}], np.uint64) << 32
        spans = map(slice, self._postings.searchsorted(stems), self._postings.searchsorted(stems | 0xFFFFFFFF))
        return np.concatenate([self._postings[:0], *(self._postings[span] for span in spans)]).astype(np.uint32)

    def _by_meaning(self, meaning: Vectors, places: Places) -> Vectors:
        """The cosine of the best window of each of these embedded chunks."""
        vectors = self._vectors.reshape(-1, len(meaning))
        counts = self._sizes[places] // len(meaning)
        ends = counts.cumsum()
        rows = np.arange(ends[-1]) + np.repeat(self._vector_ends[places] // len(meaning) - ends, counts)
        blocks = (vectors[rows[at : at + _BLOCK]].astype(np.float32) for at in range(0, len(rows), _BLOCK))
        cosines = np.concatenate([np.einsum("ij,j->i", block, meaning / _SCALE) for block in blocks])
        return np.maximum.reduceat(cosines, ends - counts)

    def _nearest(self, meaning: Vectors) -> Places:
        """The chunks of the windows whose signs agree most with the meaning's: a rough cosine, and a quick one."""
        if self._signs is None:
            self._signs = _signs(self._vectors.reshape(-1, len(meaning)) > 0)
        agreement = np.bitwise_count(~(self._signs ^ _signs(meaning[None] > 0))).sum(axis=0, dtype=np.float64)
        return self._vector_ends.searchsorted(_highest(agreement, 0) * len(meaning), side="right")


def _highest(scores: Scores, least: float) -> Places:
    """In their own order, the places of a shortlist of the scores that reach `least`."""
    places = np.flatnonzero(scores >= least)
    return (
        places if len(places) <= SHORTLIST else np.sort(places[np.argpartition(-scores[places], SHORTLIST)[:SHORTLIST]])
    )


def _signs(is_positive: NDArray[np.bool_]) -> NDArray[np.uint64]:
    """A column for each vector, with 64 of its dimensions to a number."""
    bits = np.packbits(is_positive, axis=1)
    return np.pad(bits, ((0, 0), (0, -bits.shape[1] % 8))).view(np.uint64).T.copy()


def _joined(chunks: Sequence[Row], column: str) -> bytes:
    return b"".join(chunk[column] or b"" for chunk in chunks)
