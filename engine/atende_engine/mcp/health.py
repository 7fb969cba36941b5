"""Which tool servers are up, as this server sees them. It looks when asked, and seldom makes the asker wait."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import structlog

from atende_engine.core.errors import AtendeError

FRESH_SECONDS = 30
"""For how long a server that was up is taken to be so, and its tools to be the same."""
RECHECK_SECONDS = 1
RUN_WAITS_SECONDS = 0.5
"""For a look at a server that was down, and only if the last look was as quick: one that hangs holds up no run."""
READER_WAITS_SECONDS = 3

log = structlog.get_logger()


class Look(NamedTuple):
    fault: str | None = None
    failed_quickly: bool = False

    @classmethod
    def since(cls, began: float, fault: str) -> "Look":
        return cls(fault, time.monotonic() - began < RUN_WAITS_SECONDS)


@dataclass
class _Seen:
    last: Look
    at: float = -FRESH_SECONDS
    """When the last look ended, or this one began."""
    look: asyncio.Task[None] | None = None


class Health:
    def __init__(self) -> None:
        self._seen: dict[str, _Seen] = {}
        self._looks: set[asyncio.Task[None]] = set()

    def fault(self, id: str) -> str | None:
        return seen.last.fault if (seen := self._seen.get(id)) else None

    def note(self, id: str, look: Look) -> None:
        """It outdates a look that is under way."""
        _log_change(id, self.fault(id), look.fault)
        self._seen[id] = _Seen(look, time.monotonic())

    def forget(self, id: str) -> None:
        self._seen.pop(id, None)

    async def update(self, probes: Mapping[str, Callable[[], Awaitable[None]]], *, for_a_reader: bool) -> None:
        """Look again at those that are due. A probe raises the reason why its server is down."""
        now, waits = time.monotonic(), {}
        for id, probe in probes.items():
            seen = self._seen.setdefault(id, _Seen(Look()))
            is_due = for_a_reader or now - seen.at >= (RECHECK_SECONDS if seen.last.fault else FRESH_SECONDS)
            if is_due and not seen.look:
                seen.at, seen.look = now, asyncio.create_task(_look(id, seen, probe))
                self._looks.add(seen.look)
                seen.look.add_done_callback(self._looks.discard)
            patience = READER_WAITS_SECONDS if for_a_reader else RUN_WAITS_SECONDS if seen.last.failed_quickly else 0
            if seen.look and (left := seen.at + patience - now) > 0:
                waits[seen.look] = left
        if waits:
            await asyncio.wait(waits, timeout=max(waits.values()))

    async def close(self) -> None:
        for look in self._looks:
            look.cancel()
        await asyncio.gather(*self._looks, return_exceptions=True)


async def _look(id: str, seen: _Seen, probe: Callable[[], Awaitable[None]]) -> None:
    before = seen.last.fault
    try:
        await probe()
        seen.last = Look()
    except AtendeError as error:
        seen.last = Look.since(seen.at, error.message)
    finally:
        seen.at, seen.look = time.monotonic(), None
    _log_change(id, before, seen.last.fault)


def _log_change(id: str, before: str | None, fault: str | None) -> None:
    if fault and not before:
        log.warning("tool_server.down", id=id, cause=fault)
    elif before and not fault:
        log.info("tool_server.up", id=id)
