"""What a database keeps in memory of its settled tables."""

from collections.abc import Awaitable, Callable, Hashable
from typing import TypeVar, cast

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
