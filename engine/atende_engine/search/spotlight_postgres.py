"""Spotlight's index on PostgreSQL's full-text search. Its tables are in 0009_spotlight.postgres.sql.

Texts are cut into words here, as FTS5 cuts them: PostgreSQL's own parser keeps an address or a number whole, and
needs an extension to ignore accents.
"""

import asyncio
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from atende_engine.core.words import words
from atende_engine.search.spotlight_index import BATCH, Clauses, SearchTerm
from atende_engine.storage.database import Database, Row, Statement

# A tsvector takes words of 2 KB, and 1 MB in all.
WORD_CHARACTERS = 100
VECTOR_BYTES = 500_000

_WAITING = """SELECT number, kind, text FROM spotlight_texts
    WHERE customer_id = ? AND words IS NULL ORDER BY number DESC LIMIT ?"""
_FIND = """SELECT kind, id, conversation_id, text FROM spotlight_texts
    WHERE words @@ ?::text::tsquery AND customer_id = ? AND kind = ? AND run_id IS DISTINCT FROM ?
    ORDER BY number DESC LIMIT ?"""


class PostgresIndex:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def index_newest(self, customer_id: str) -> bool:
        if waiting := await self._db.fetch(_WAITING, customer_id, BATCH):
            await self._db.commit(customer_id, await asyncio.to_thread(_indexing, waiting))
        return len(waiting) == BATCH

    async def find(self, customer_id: str, kind: str, clauses: Clauses, run_id: str, limit: int) -> Sequence[Row]:
        wanted = " & ".join(f"({' | '.join(map(_phrase, terms))})" for terms in clauses)
        rows = await self._db.fetch(_FIND, wanted, customer_id, kind, run_id, limit)
        return await asyncio.to_thread(list, map(_shown_lead, rows)) if kind == "lead" else rows


def _indexing(entries: Sequence[Row]) -> Statement:
    """A lead that changes meanwhile gets a new number, so its old words are not stored."""
    vectors = [(_vector(_searchable(entry)), entry["number"]) for entry in entries]
    return Statement("UPDATE spotlight_entries SET words = ? WHERE number = ?", vectors)


def _searchable(entry: Row) -> str:
    if entry["kind"] != "lead":
        return str(entry["text"])
    data = json.loads(entry["text"])["data"]
    phone, legal_id = (re.sub(r"[ ()./+-]", "", str(data.get(field) or "")) for field in ("phone", "legal_id"))
    return " ".join((phone, phone[-8:], legal_id, *_atoms(data)))


def _shown_lead(row: Row) -> Row:
    text = " · ".join(_atoms(json.loads(row["text"])["data"]))
    return {"kind": "lead", "id": row["id"], "conversation_id": None, "text": text}


def _atoms(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _atoms(each)
    elif value is not None:
        yield str(int(value) if isinstance(value, bool) else value)


def _vector(text: str) -> str:
    places = defaultdict(list)
    for place, word in enumerate(words(text), 1):
        places[word[:WORD_CHARACTERS]].append(str(place))
    vector = " ".join(f"{word}:{','.join(at[:255])}" for word, at in places.items()).encode()
    return (vector if len(vector) <= VECTOR_BYTES else vector[:VECTOR_BYTES].rpartition(b" ")[0]).decode()


def _phrase(term: SearchTerm) -> str:
    in_order = " <-> ".join(word[:WORD_CHARACTERS] for word in words(term.text)) or "_"  # No text has that word.
    return f"{in_order}:*" if term.is_prefix else in_order
