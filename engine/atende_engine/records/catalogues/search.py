"""Finds the collections and the records of catalogues that a query is about."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from atende_engine.core.language import language_of as language_of_locale
from atende_engine.core.words import STEMMERS, content_words, language_of, words
from atende_engine.knowledge.ranking import WordMatch
from atende_engine.knowledge.search import CACHE_BYTES
from atende_engine.models.embedder import Embedder, Vectors, query_meaning
from atende_engine.records.catalogues.index import CatalogueIndex, meant
from atende_engine.records.catalogues.meaning import prose
from atende_engine.records.record import Record
from atende_engine.records.view import RecordsView
from atende_engine.records.visible import VisibleCollection
from atende_engine.storage.cache import VersionedCache
from atende_engine.storage.database import Database, Row

MAX_FOUND = 10
SHARE_OF_BEST = 1 / 3
"""A record that scores less than this share of the best one's score is left out."""
CHANGES_A_PAGE = 2000

_CHANGES = f"""SELECT changes.record_id, number, body, digest, vectors FROM (
        SELECT record_id, number FROM catalogue_changes
        WHERE customer_id = ? AND collection = ? AND (number, record_id) > (?, ?)
        ORDER BY number, record_id LIMIT {CHANGES_A_PAGE}
    ) AS changes
    LEFT JOIN records ON id = changes.record_id
    LEFT JOIN catalogue_vectors ON catalogue_vectors.record_id = changes.record_id
    ORDER BY number, changes.record_id"""

Sight = tuple[str, str, bool]
"""A customer, a collection, and whether it is as end users see it."""


class CatalogueHits(NamedTuple):
    collections: list[VisibleCollection]
    records: list[Record]
    truncated: bool


class CatalogueSearcher:
    def __init__(self, db: Database, embedder: Embedder) -> None:
        self._db = db
        self._embedder = embedder
        self._cache: VersionedCache[Sight, CatalogueIndex] = VersionedCache(CACHE_BYTES, lambda index: index.size)

    async def search(self, view: RecordsView, query: str, locale: str) -> CatalogueHits:
        collections = await view.collections()
        language = STEMMERS[language_of_locale(locale)]
        indexes = [await self._index(each, language) for each in collections if each.collection.is_catalogue]
        meaning = await self._meaning(query) if any(index.corpus.has_vectors for index in indexes) else None
        matches = await asyncio.to_thread(_best, indexes, query, meaning)
        named = [each for each in indexes if _mentions(query, each.visible.name, each.visible.description)]
        records: dict[str, Record] = {}
        if named and not any(match.has_words for match, _ in matches):
            # Asking for a catalogue by what it is called lists it, ahead of guesses from the others.
            records = await self._records(await asyncio.to_thread(_best, named, query, meaning))
            for index in named:
                if len(records) <= MAX_FOUND:
                    first: list[Record] = await anext(view.scan(await view.collection(index.visible.name)), [])
                    records |= {record.id: record for record in first[: MAX_FOUND + 1]}
        if len(records) < MAX_FOUND:
            records |= await self._records(matches)
        with_records = {record.collection for record in records.values()}
        scores = {
            each.name: _mentions(query, each.name, each.description, *each.readable) or each.name in with_records
            for each in collections
        }
        ranked = sorted((each for each in collections if scores[each.name]), key=lambda each: -scores[each.name])
        return CatalogueHits(ranked, [*records.values()][:MAX_FOUND], len(records) > MAX_FOUND)

    async def _index(self, visible: VisibleCollection, language: str) -> CatalogueIndex:
        collection = visible.collection
        sight = (collection.customer_id, collection.name, visible.is_narrowed)
        version = f"{collection.created_at} {collection.revision} {language}"
        async with self._cache.loading(sight):
            index = self._cache.get(sight, version) or CatalogueIndex(visible, language)
            changes: list[Row] = []
            after = index.last_change
            while page := await self._db.fetch(_CHANGES, collection.customer_id, collection.name, *after):
                changes += page
                after = (page[-1]["number"], page[-1]["record_id"])
                if len(page) < CHANGES_A_PAGE:
                    break
            if changes:
                index = await asyncio.to_thread(index.after, changes)
                self._cache.put(sight, version, index)
            return index

    async def _meaning(self, query: str) -> Vectors | None:
        said = words(text := prose(query))
        if not content_words(said, language_of(said)):
            return None
        return await query_meaning(self._embedder, text)

    async def _records(self, matches: Sequence[tuple[WordMatch, VisibleCollection]]) -> dict[str, Record]:
        if not matches:
            return {}
        query = f"SELECT id, body FROM records WHERE id IN ({', '.join('?' * len(matches))})"
        bodies = {row["id"]: row["body"] for row in await self._db.fetch(query, *(match.id for match, _ in matches))}
        return {
            match.id: visible.shown([Record.model_validate_json(bodies[match.id])])[0]
            for match, visible in matches
            if match.id in bodies
        }


def _best(
    indexes: Sequence[CatalogueIndex], query: str, meaning: Vectors | None
) -> list[tuple[WordMatch, VisibleCollection]]:
    said = words(query)
    spelt = {word: _spelt(word, indexes) for word in set(content_words(said, language_of(said)))}
    respelt = [spelt.get(word, word) for word in said]
    query, limit = " ".join(respelt), MAX_FOUND + 1
    found = [(match, each.visible) for each in indexes for match in each.corpus.shortlisted(query, meaning, limit)]
    found.sort(key=lambda hit: -hit[0].score)
    # What was taken for a typo may be another word, so its matches must not push out those of the meaning.
    share = SHARE_OF_BEST if respelt == said else 0
    return [hit for hit in found[:limit] if hit[0].score > share * found[0][0].score]


def _spelt(word: str, indexes: Sequence[CatalogueIndex]) -> str:
    """The word, or if no catalogue has it, those that it may stand for."""
    if any(index.corpus.has(word) for index in indexes):
        return word
    others = (each for index in indexes for each in meant(word, index.vocabulary) if index.corpus.has(each))
    return " ".join(others) or word


def _mentions(query: str, *names: str) -> int:
    """How many of the query's words are there: a short word or a code whole, and a longer word without its ending."""
    said, text = words(query), f" {' '.join(words(' '.join(names)))} "
    return sum(
        (f" {word[: max(4, len(word) - 2)]}" if len(word) >= 4 and word.isalpha() else f" {word} ") in text
        for word in set(content_words(said, language_of(said)))
    )
