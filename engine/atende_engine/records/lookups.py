"""Going through an audience's records, by their values or by their words."""

import asyncio
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from atende_engine.errors import Invalid
from atende_engine.knowledge.words import content_words, language_of, words
from atende_engine.records.record import Record
from atende_engine.records.view import RecordsView
from atende_engine.records.visible import VisibleCollection
from atende_engine.shapes import Json

MAX_FOUND = 10


class Found(NamedTuple):
    collections: list[VisibleCollection]
    records: list[Record]
    truncated: bool


async def equal_to(view: RecordsView, name: str, wanted: Json, limit: int) -> list[Record]:
    """The oldest records that have these values, whatever the case of a text."""
    visible = await view.collection(name)
    wanted = visible.as_declared(wanted)
    owner = str(wanted.pop("lead_id")) if "lead_id" in wanted and not view.is_end_user else None
    if owner == "":
        return []
    unseen = wanted.keys() - {"id", *visible.readable}
    found: list[Record] = []
    async for page in view.scan(name, owner):
        unseen = {field for field in unseen if not any(field in record.data for record in page)}
        found += (each for each in page if all(_same(each.flat.get(key), value) for key, value in wanted.items()))
        if len(found) >= limit:
            break
    if unseen:  # "None found" would be a wrong answer to a misspelt field.
        raise Invalid(f"data: cannot filter by {', '.join(sorted(unseen))}; use {', '.join(visible.readable)}")
    return found[:limit]


async def search(view: RecordsView, query: str) -> Found:
    """Rank by how many of the query's words are there. A catalogue is a collection whose records are not people's."""
    asked = words(query)
    stems = [_stem(word) for word in dict.fromkeys(content_words(asked, language_of(asked)))]
    collections: list[tuple[int, VisibleCollection]] = []
    best: list[tuple[int, Record]] = []
    for visible in await view.collections():
        score = _score(stems, [visible.name, visible.description, *visible.readable])
        # Asking for a catalogue by what it is called lists it, after the records that match themselves.
        named = _score(stems, [visible.name, visible.description])
        if visible.collection.end_user_access != "own" and not visible.collection.is_built_in:
            async for page in view.scan(visible.name):
                hits = await asyncio.to_thread(_scored, stems, page, named)
                score = max(score, bool(hits))
                best = sorted(best + hits, key=lambda hit: -hit[0])[: MAX_FOUND + 1]
        if score:
            collections.append((score, visible))
    collections.sort(key=lambda hit: -hit[0])
    records = [record for score, record in best if score > 1 or best[0][0] == 1]
    return Found([each for _, each in collections], records[:MAX_FOUND], len(records) > MAX_FOUND)


def _same(stored: object, wanted: object) -> bool:
    if isinstance(stored, str) and isinstance(wanted, str):
        return stored.casefold() == wanted.casefold()
    return stored == wanted


def _stem(word: str) -> str:
    """What to look for in a spaced text: a short word or a code whole, and a longer word without its ending."""
    if len(word) < 4 or not word.isalpha():
        return f" {word} "
    return f" {word[: max(4, len(word) - 2)]}"


def _scored(stems: Sequence[str], page: Sequence[Record], named: int) -> list[tuple[int, Record]]:
    return [(score, each) for each in page if (score := 2 * _score(stems, each.data.values()) + bool(named))]


def _score(stems: Sequence[str], values: Iterable[object]) -> int:
    text = f" {' '.join(words(' '.join(map(str, values))))} "
    return sum(stem in text for stem in stems)
