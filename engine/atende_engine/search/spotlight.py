"""Full-text search over a customer's leads, conversations and messages."""

import asyncio
import re
import unicodedata
from collections.abc import Sequence
from itertools import zip_longest
from typing import Literal, get_args

from atende_engine.core.errors import Forbidden
from atende_engine.core.types import CamelModel
from atende_engine.core.words import FUNCTION_WORDS, language_of, words
from atende_engine.records.contacts import contact
from atende_engine.search.spotlight_index import SearchTerm, SpotlightIndex
from atende_engine.search.spotlight_postgres import PostgresIndex
from atende_engine.search.spotlight_sqlite import SqliteIndex
from atende_engine.storage.database import Database, Row
from atende_engine.tenancy.audience import Audience
from atende_engine.tenancy.customers import Customer

Kind = Literal["lead", "conversation", "message"]

NUMBER_CANDIDATES = 1000
EXCERPT_CHARACTERS = 300

_NUMBER = re.compile(r"[+(]{0,2}\d(?:[ ()./-]{0,3}\d){7,19}")


class Hit(CamelModel):
    kind: Kind
    id: str
    text: str
    conversation_id: str | None


class Spotlight:
    def __init__(self, db: Database) -> None:
        self._index: SpotlightIndex = SqliteIndex(db) if db.dialect == "sqlite" else PostgresIndex(db)

    async def search(self, audience: Audience, query: str, limit: int, *, run_id: str) -> list[Hit]:
        """What has all the query's words, each kind taking its turn. The asking run's own messages are left out."""
        if audience.end_user:
            raise Forbidden("an end user may not search other people's data")
        while await self.index_newest(audience.customer.id):
            pass
        by_kind = [await self.of_kind(audience.customer, kind, query, limit, run_id) for kind in get_args(Kind)]
        found = [row for peers in zip_longest(*by_kind) for row in peers if row][:limit]
        sought = next(iter(_prefixes(_NUMBER.sub(" ", query, 1))), query.strip()[-4:])
        return await asyncio.to_thread(lambda: [_hit(row, sought) for row in found])

    async def index_newest(self, customer_id: str) -> bool:
        return await self._index.index_newest(customer_id)

    async def of_kind(self, customer: Customer, kind: str, query: str, limit: int, run_id: str = "") -> Sequence[Row]:
        """Among what has been indexed, newest first."""
        number = _NUMBER.search(query)
        wanted = _prefixes(_NUMBER.sub(" ", query, 1))
        clauses = [[SearchTerm(word, is_prefix=len(word) > 2 and word.isalpha())] for word in wanted]
        if not number:
            return await self._index.find(customer.id, kind, clauses, run_id, limit) if clauses else []
        rows = await self._index.find(customer.id, kind, [*clauses, _last_groups(number[0])], run_id, NUMBER_CANDIDATES)
        return await asyncio.to_thread(_having, rows, number[0], customer.locale)


def _prefixes(query: str) -> list[str]:
    """A plural finds its singular too."""
    written = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", query))
    common = FUNCTION_WORDS[language_of(words(query))]
    telling = [word for word in written if "".join(words(word)) not in common] or written
    return [re.sub(r"(?i)(?<=[^\W\d]{4})s$", "", word) for word in telling]


def _last_groups(number: str) -> list[SearchTerm]:
    """However a number is grouped, its last group is an ending of its digits. That finds the candidates."""
    digits = _digits(number)
    endings = {digits[-size:] for size in range(3, len(digits) + 1)}
    # It may be stored with more before it than was asked for, or with a ninth digit more or less.
    heads = {digits[:-8], digits[:-9] if digits[-9:-8] == "9" else f"{digits[:-8]}9"}
    starts = {f"{before}{head[at:]}" for head in heads for at in range(len(head) + 1) for before in ("", "0", "55")}
    endings |= {f"{start}{digits[-8:]}" for start in starts} | {f"{digits[-5:-2]} {digits[-2:]}"}
    return [SearchTerm(ending) for ending in sorted(endings)]


def _having(rows: Sequence[Row], number: str, locale: str) -> list[Row]:
    digits, phone = _digits(number), contact("phone", number, locale)

    def is_it(written: str) -> bool:
        if digits in _digits(written):
            return True
        return bool(phone) and digits[-7:] in _digits(written) and contact("phone", written, locale) == phone

    return [row for row in rows if any(map(is_it, _NUMBER.findall(row["text"])))]


def _digits(number: str) -> str:
    return re.sub(r"\D", "", number)


def _hit(row: Row, sought: str) -> Hit:
    text, start = row["text"], 0
    if len(text) > EXCERPT_CHARACTERS:
        folded = "".join(words(sought))
        places = (word.start() for word in re.finditer(r"\w+", text) if folded in "".join(words(word[0])))
        start = max(0, next(places, 0) - EXCERPT_CHARACTERS // 3)
    end = start + EXCERPT_CHARACTERS
    excerpt = f"{'…' if start else ''}{text[start:end]}{'…' if end < len(text) else ''}"
    return Hit(kind=row["kind"], id=row["id"], text=excerpt, conversation_id=row["conversation_id"])
