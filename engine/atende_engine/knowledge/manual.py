"""Finds passages of atende's own manual, which is in English, for a question in any language."""

import asyncio
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from atende_engine.core.types import CamelModel
from atende_engine.core.words import content_words, terms, words
from atende_engine.knowledge.chunking import chunks, windows
from atende_engine.knowledge.ranking import Corpus, pack_terms, pack_vectors
from atende_engine.models.embedder import Embedder

SHIPPED, IN_A_CHECKOUT = Path(__file__).with_name("pages"), Path(__file__).parents[3] / "docs"
GENERATED = "actions.md"
"""Left out, since the live catalogue says the same and knows the customer."""

OPENING_CHARACTERS = 120
WINDOWS_A_QUESTION = 40
"""Embedding the whole manual would hold up the first question. So each embeds some more, the likeliest first."""


class Passage(CamelModel):
    source: str
    """A page of the manual, or `catalogue`."""
    text: str


class Manual:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        self._vectors: dict[str, bytes] = {}
        self._embedding = asyncio.Lock()

    async def search(self, question: str, live: Sequence[Passage], limit: int) -> list[Passage]:
        """The best of the manual's passages and the `live` ones."""
        passages = [*await asyncio.to_thread(lambda: self._passages), *live]
        pieces = [[passage.text[:OPENING_CHARACTERS]] for passage in passages]
        meaning = (await self._embedder.embed([question]))[0]
        room = WINDOWS_A_QUESTION
        for at in map(int, (await self._corpus(passages, pieces)).best(question, meaning, len(passages))):
            whole = windows(passages[at].text)
            if (cost := len(set(whole) - self._vectors.keys())) <= room:
                pieces[at] += whole
                room -= cost
        return [passages[int(at)] for at in (await self._corpus(passages, pieces)).best(question, meaning, limit)]

    @cached_property
    def _passages(self) -> list[Passage]:
        pages = sorted((SHIPPED if SHIPPED.is_dir() else IN_A_CHECKOUT).glob("*.md"))
        return [
            Passage(source=page.name, text=text)
            for page in pages
            if page.name != GENERATED
            for text in chunks(page.read_text(encoding="utf-8"))
            if text
        ]

    async def _corpus(self, passages: Sequence[Passage], pieces: Sequence[Sequence[str]]) -> Corpus:
        async with self._embedding:
            new = list({piece for group in pieces for piece in group} - self._vectors.keys())
            vectors = await self._embedder.embed(new)
            self._vectors |= {piece: pack_vectors(row) for piece, row in zip(new, vectors, strict=True)}
        return await asyncio.to_thread(
            lambda: Corpus([self._row(at, passage, pieces[at]) for at, passage in enumerate(passages)])
        )

    def _row(self, at: int, passage: Passage, pieces: Sequence[str]) -> dict[str, Any]:
        return {
            "id": str(at),
            "language": "english",
            "terms": pack_terms(terms(content_words(words(passage.text), "english"), "english")),
            "vectors": b"".join(self._vectors[piece] for piece in pieces),
        }
