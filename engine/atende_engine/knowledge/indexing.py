"""Turns a document's text into stored chunks with their terms and vectors."""

import asyncio
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple
from uuid import uuid4

import numpy as np

from atende_engine.core.errors import TooLarge
from atende_engine.core.words import codes, content_words, language_of, terms, words
from atende_engine.knowledge.chunking import chunks, windows
from atende_engine.knowledge.ranking import pack_terms, pack_vectors
from atende_engine.knowledge.search import SearchIndex
from atende_engine.models.embedder import Embedder
from atende_engine.storage.database import Database, Statement, sql
from atende_engine.storage.jobs import Job, Jobs

EMBED_AT_ONCE_CHARACTERS = 20_000
MAX_CHUNKS = 20_000
CHUNKS_A_JOB = 8
"""Few, so that a long document holds up neither a search nor another customer's document."""
JOB = "embed_document"


class StoredChunk(NamedTuple):
    position: int
    text: str
    language: str
    terms: bytes
    vectors: bytes | None = None


class Indexer:
    def __init__(self, db: Database, embedder: Embedder, jobs: Jobs, index: SearchIndex) -> None:
        self._db = db
        self._embedder = embedder
        self._jobs = jobs
        self._index = index
        jobs.handle(JOB, self._embed_some)

    async def prepare(self, title: str, text: str) -> list[StoredChunk]:
        """The text's chunks; with their vectors, unless it is so long that a job must add them."""
        prepared = await asyncio.to_thread(_analysed, title, text)
        if len(text) > EMBED_AT_ONCE_CHARACTERS:
            return prepared
        vectors = await self._embed(title, [(chunk.position, chunk.text) for chunk in prepared])
        return [chunk._replace(vectors=packed) for chunk, packed in zip(prepared, vectors, strict=True)]

    def store(self, customer_id: str, document_id: str, prepared: Sequence[StoredChunk]) -> list[Statement]:
        """Put these in place of the document's chunks. The ids are new, so work on the old ones lands nowhere."""
        batch = uuid4().hex
        statements = [
            sql("DELETE FROM chunks WHERE document_id = ?", document_id),
            Statement(
                "INSERT INTO chunks (id, document_id, position, text, language, terms, vectors)"
                " VALUES (?, ?, ?, ?, ?, ?, ?)",
                [(f"{batch}.{chunk.position}", document_id, *chunk) for chunk in prepared],
            ),
        ]
        if any(chunk.vectors is None for chunk in prepared):
            statements.append(self._jobs.enqueue(JOB, customer_id, document_id))
        return statements

    async def unfinished(self, document_ids: Sequence[str]) -> set[str]:
        """Those of the documents that are still being embedded."""
        if not document_ids:
            return set()
        rows = await self._db.fetch(
            "SELECT DISTINCT document_id FROM chunks"
            f" WHERE vectors IS NULL AND document_id IN ({', '.join('?' * len(document_ids))})",
            *document_ids,
        )
        return {row["document_id"] for row in rows}

    async def _embed_some(self, job: Job) -> None:
        waiting = await self._db.fetch(
            "SELECT chunks.id, position, text, title FROM chunks JOIN documents ON documents.id = document_id"
            " WHERE document_id = ? AND vectors IS NULL ORDER BY position LIMIT ?",
            *(job.subject, CHUNKS_A_JOB + 1),
        )
        if not (rows := waiting[:CHUNKS_A_JOB]):
            return
        vectors = await self._embed(rows[0]["title"], [(row["position"], row["text"]) for row in rows])
        more = len(waiting) > len(rows)
        await self._db.commit(
            job.customer_id,
            Statement(
                "UPDATE chunks SET vectors = ? WHERE id = ?",
                [(packed, row["id"]) for packed, row in zip(vectors, rows, strict=True)],
            ),
            self._jobs.enqueue(JOB, job.customer_id, job.subject) if more else self._index.changed(job.customer_id),
        )

    async def _embed(self, title: str, texts: Sequence[tuple[int, str]]) -> list[bytes]:
        """The title is one more window of the first chunk."""
        groups = [windows(text) + ([title] if position == 0 else []) for position, text in texts]
        vectors = await self._embedder.embed([window for group in groups for window in group])
        return [pack_vectors(part) for part in np.split(vectors, np.cumsum([len(group) for group in groups])[:-1])]


def _analysed(title: str, text: str) -> list[StoredChunk]:
    pieces = list(islice(filter(None, chunks(text)), MAX_CHUNKS + 1)) or [title]
    if len(pieces) > MAX_CHUNKS:
        raise TooLarge(f"the document has more than {MAX_CHUNKS:,} sections; split it")
    worded = [words(text) + codes(text) for text in (f"{title} {piece}" for piece in pieces)]
    language = language_of([word for found in worded for word in found])
    return [
        StoredChunk(position, piece, language, pack_terms(terms(content_words(found, language), language)))
        for position, (piece, found) in enumerate(zip(pieces, worded, strict=True))
    ]
