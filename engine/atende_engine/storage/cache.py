"""What is kept in memory of stored data: the configuration, and what is costly to build from the others."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar, cast
from weakref import WeakValueDictionary

from cachetools import LRUCache

K = TypeVar("K")
T = TypeVar("T")


class ConfigCache:
    def __init__(self) -> None:
        self._values: dict[Hashable, object] = {}

    async def recall(self, key: Hashable, read: Callable[[], Awaitable[T]]) -> T:
        values = self._values  # Forgetting swaps it, so a read that a change overtook is not kept.
        if key in values:
            return cast(T, values[key])
        if (value := await read()) is not None:
            values[key] = value
        return value

    def forget(self) -> None:
        self._values = {}


class VersionedCache(Generic[K, T]):
    """The values that were last used, each under its version, up to a total size."""

    def __init__(self, capacity: int, size: Callable[[T], int]) -> None:
        self._size = size
        self._entries: LRUCache[K, tuple[Hashable, T]] = LRUCache(capacity, lambda entry: size(entry[1]))
        self._loading: WeakValueDictionary[K, asyncio.Lock] = WeakValueDictionary()

    def loading(self, key: K) -> asyncio.Lock:
        """Held from `get` to `put`, so that those who miss a key at once load it only once."""
        return self._loading.setdefault(key, asyncio.Lock())

    def get(self, key: K, version: Hashable) -> T | None:
        if (entry := self._entries.get(key)) and entry[0] == version:
            return entry[1]
        self._entries.pop(key, None)
        return None

    def take(self, key: K) -> T | None:
        """Remove the value, whatever its version, to bring it up to date and `put` it back."""
        entry = self._entries.pop(key, None)
        return entry[1] if entry else None

    def put(self, key: K, version: Hashable, value: T) -> None:
        if self._size(value) <= self._entries.maxsize:
            self._entries[key] = version, value

    def forget(self, is_gone: Callable[[K], bool]) -> None:
        for key in list(filter(is_gone, self._entries)):
            del self._entries[key]
