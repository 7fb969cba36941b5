"""Remembering rows that every call reads and few change."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable, Sequence
from typing import Any, TypeVar, cast

from atende_engine.storage.database import Database, Statement

T = TypeVar("T")


class Memo:
    """Never stale, as long as the rows change only through `commit`. It keeps nothing of a shared database."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._known: dict[Hashable, Any] = {}

    async def get(self, key: Hashable, read: Callable[[], Awaitable[T]]) -> T:
        known = self._known  # A commit swaps it, so a read that the commit overtook is not kept.
        if key in known:
            return cast(T, known[key])
        value = await read()
        if self._db.exclusive:
            known[key] = value
        return value

    async def commit(self, *statements: Statement) -> None:
        await asyncio.shield(self._commit_and_forget(statements))

    async def _commit_and_forget(self, statements: Sequence[Statement]) -> None:
        await self._db.commit(*statements)
        self._known = {}
