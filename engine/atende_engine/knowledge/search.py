"""Finds the chunks that answer a query, among those that an audience may see."""

import asyncio
from uuid import uuid4

from atende_engine.core.types import CamelModel
from atende_engine.knowledge.ranking import Corpus
from atende_engine.models.embedder import Embedder, query_meaning
from atende_engine.storage.cache import VersionedCache
from atende_engine.storage.database import Database, Statement, sql
from atende_engine.tenancy.audience import Audience

CACHE_BYTES = 256 * 2**20
QUERY_CHARACTERS = 2000

View = tuple[str, str]
"""A customer, and the most private visibility that is seen."""


class Chunk(CamelModel):
    document_id: str
    external_id: str | None = None
    title: str
    text: str
    score: float


class SearchIndex:
    def __init__(self, db: Database, embedder: Embedder) -> None:
        self._db = db
        self._embedder = embedder
        self._cache: VersionedCache[View, Corpus] = VersionedCache(CACHE_BYTES, lambda corpus: corpus.size)

    async def search(self, audience: Audience, query: str, limit: int) -> list[Chunk]:
        """The best chunks first. Something always ranks first, however little it has to do with the query."""
        view = audience.customer.id, "public" if audience.end_user else "internal"
        query = query.strip()[:QUERY_CHARACTERS]
        if not query or not (corpus := await self._corpus(view)):
            return []
        meaning = await query_meaning(self._embedder, query) if corpus.has_vectors else None
        scores = await asyncio.to_thread(corpus.best, query, meaning, limit)
        if not scores:
            return []
        # The text comes from the database, so what was hidden or deleted since the ranking began is left out.
        rows = await self._db.fetch(
            "SELECT chunks.id, document_id, external_id, title, text FROM chunks JOIN documents"
            " ON documents.id = document_id AND customer_id = ? AND visibility IN ('public', ?)"
            f" WHERE chunks.id IN ({', '.join('?' * len(scores))})",
            *(*view, *scores),
        )
        found = {row["id"]: row for row in rows}
        return [
            Chunk(
                document_id=row["document_id"],
                external_id=row["external_id"],
                title=row["title"],
                text=row["text"],
                score=round(score, 4),
            )
            for id, score in scores.items()
            if (row := found.get(id))
        ]

    def changed(self, customer_id: str) -> Statement:
        """To commit with any change to the customer's documents."""
        return sql(
            "INSERT INTO knowledge_versions (customer_id, version) VALUES (?, ?)"
            " ON CONFLICT (customer_id) DO UPDATE SET version = excluded.version",
            *(customer_id, uuid4().hex),
        )

    async def _corpus(self, view: View) -> Corpus | None:
        # The version is read first, so a corpus is never older than the version that it is kept under.
        versions = await self._db.fetch("SELECT version FROM knowledge_versions WHERE customer_id = ?", view[0])
        if not versions:
            return None
        version = versions[0]["version"]
        async with self._cache.loading(view):
            if cached := self._cache.get(view, version):
                return cached
            chunks = await self._db.fetch(
                "SELECT chunks.id, language, terms, vectors FROM documents JOIN chunks ON documents.id = document_id"
                " WHERE customer_id = ? AND visibility IN ('public', ?) ORDER BY created_at, documents.id, position",
                *view,
            )
            corpus = await asyncio.to_thread(Corpus, chunks)
            self._cache.put(view, version, corpus)
            return corpus
