"""Spotlight's index on SQLite's FTS5. Its tables are in 0009_spotlight.sqlite.sql."""

from collections.abc import Sequence

from atende_engine.search.spotlight_index import BATCH, Clauses, SearchTerm
from atende_engine.storage.database import Database, Row, sql

_WAITING = "SELECT number FROM spotlight_entries WHERE customer_id = ? AND is_indexed = 0 ORDER BY number DESC LIMIT ?"
_INDEX = f"""INSERT INTO spotlight (rowid, scope, text, digits)
    SELECT number, scope, text, digits FROM spotlight_texts WHERE number IN ({_WAITING})"""
_MARK = f"UPDATE spotlight_entries SET is_indexed = 1 WHERE number IN ({_WAITING})"
_FIND = """SELECT kind, id, conversation_id, texts.text FROM spotlight
    CROSS JOIN spotlight_texts AS texts ON number = spotlight.rowid
    WHERE spotlight MATCH ? AND customer_id = ? AND run_id IS NOT ? ORDER BY spotlight.rowid DESC LIMIT ?"""


class SqliteIndex:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def index_newest(self, customer_id: str) -> bool:
        if waiting := await self._db.fetch(_WAITING, customer_id, BATCH):
            await self._db.commit(customer_id, sql(_INDEX, customer_id, BATCH), sql(_MARK, customer_id, BATCH))
        return len(waiting) == BATCH

    async def find(self, customer_id: str, kind: str, clauses: Clauses, run_id: str, limit: int) -> Sequence[Row]:
        wanted = " AND ".join(f"({' OR '.join(map(_phrase, terms))})" for terms in clauses)
        match = f"scope:{kind}{customer_id.encode().hex()} AND {{text digits}}:({wanted})"
        return await self._db.fetch(_FIND, match, customer_id, run_id, limit)


def _phrase(term: SearchTerm) -> str:
    return f'"{term.text}"{"*" if term.is_prefix else ""}'
