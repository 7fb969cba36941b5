"""Going through a large table a page at a time, with the work on each page off the event loop."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from typing import TypeVar

from atende_engine.storage.database import Database, Row, Value

PAGE = 100

T = TypeVar("T")


async def pages(db: Database, table: str, where: str, *args: Value) -> AsyncIterator[Sequence[Row]]:
    """Oldest first, of a table with `created_at` and `id`."""
    query = f"SELECT * FROM {table} WHERE {where} AND (created_at, id) > (?, ?) ORDER BY created_at, id LIMIT {PAGE}"
    after = ("", "")
    while rows := await db.fetch(query, *args, *after):
        yield rows
        if len(rows) < PAGE:
            return
        after = (rows[-1]["created_at"], rows[-1]["id"])


async def picked(rows: Sequence[Row], pick: Callable[[Row], T | None]) -> list[T]:
    return await asyncio.to_thread(lambda: [found for row in rows if (found := pick(row))])


async def scan(db: Database, pick: Callable[[Row], T | None], table: str, where: str, *args: Value) -> list[T]:
    return [found async for rows in pages(db, table, where, *args) for found in await picked(rows, pick)]
