"""Scores chunks against a query, by their words (BM25) and by their meaning (cosine)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from atende_engine.knowledge.words import spellings, terms
from atende_engine.models.embedder import Vectors
from atende_engine.storage.database import Row

K1, B = 1.2, 0.75
"""BM25's usual constants."""
_SCALE = 127
_BLOCK = 2048

Scores = NDArray[np.float64]


def pack_terms(terms: Sequence[int]) -> bytes:
    return np.array(terms, "<u4").tobytes()


def pack_vectors(vectors: Vectors) -> bytes:
    """A byte a dimension: a quarter of the memory, for an error of about 0.002 in a cosine."""
    return bytes(np.rint(vectors * _SCALE).astype(np.int8).tobytes())


class Corpus:
    """The chunks that one audience may see. Every statistic comes from them alone, and it holds none of their text."""

    def __init__(self, chunks: Sequence[Row]) -> None:
        self._ids: list[str] = [chunk["id"] for chunk in chunks]
        self._languages = {chunk["language"] for chunk in chunks}

        lengths = np.array([len(chunk["terms"]) // 4 for chunk in chunks], np.int64)
        self._saturation = K1 * (1 - B + B * lengths * len(chunks) / max(lengths.sum(), 1))
        # One number for each use of a term: the term above, its chunk below. Sorted, they are an inverted index.
        self._postings = np.frombuffer(_joined(chunks, "terms"), "<u4").astype(np.uint64)
        self._postings <<= np.uint64(32)
        self._postings |= np.repeat(np.arange(len(chunks), dtype=np.uint32), lengths)
        self._postings.sort()

        sizes = np.array([len(chunk["vectors"] or b"") for chunk in chunks], np.int64)
        self._embedded = sizes > 0
        self._vector_starts = (sizes.cumsum() - sizes)[self._embedded]
        self._vectors = np.frombuffer(_joined(chunks, "vectors"), np.int8)

    @property
    def has_vectors(self) -> bool:
        return bool(self._vectors.size)

    @property
    def size(self) -> int:
        """About how many bytes it takes."""
        return self._postings.nbytes + self._vectors.nbytes + 128 * len(self._ids) + 2048

    def best(self, query: str, meaning: Vectors | None, limit: int) -> dict[str, float]:
        """The best chunks' ids and scores, in order. A chunk that is not embedded yet has its words' score alone."""
        scores = self._by_words(query)
        if meaning is not None:
            scores[self._embedded] = (scores[self._embedded] + self._by_meaning(meaning)) / 2
        order = np.argsort(-scores, kind="stable")[:limit]
        return {self._ids[at]: float(scores[at]) for at in order if scores[at] > 0 or self._embedded[at]}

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

    def _by_meaning(self, meaning: Vectors) -> Vectors:
        """The cosine of each embedded chunk's best window."""
        vectors = self._vectors.reshape(-1, len(meaning))
        blocks = (vectors[at : at + _BLOCK].astype(np.float32) for at in range(0, len(vectors), _BLOCK))
        cosines = np.concatenate([np.einsum("ij,j->i", block, meaning / _SCALE) for block in blocks])
        return np.maximum.reduceat(cosines, self._vector_starts // len(meaning))


def _joined(chunks: Sequence[Row], column: str) -> bytes:
    return b"".join(chunk[column] or b"" for chunk in chunks)
