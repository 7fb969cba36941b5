"""Keeping the workers of `atende serve --workers` running, and stopping them."""

import asyncio
from asyncio.subprocess import Process
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import structlog
from pydantic import BaseModel

from atende_engine.core.errors import Unavailable
from atende_engine.core.settings import Settings
from atende_engine.core.subprocess import kill, start_python

_START_SECONDS = 300
_EXIT_SECONDS = 4
_LONGEST_PAUSE_SECONDS = 8
_SILENT_LEASES = 3


class Order(BaseModel):
    """What a worker cannot read from its environment."""

    number: int
    socket: Path
    models: Path
    data_dir: Path
    listening_url: str
    host: str
    local: bool


@asynccontextmanager
async def running_workers(settings: Settings, orders: Sequence[Order]) -> AsyncIterator[None]:
    """The block starts once every worker serves. After it, they all drain at the same time."""
    workers = [_Worker(settings, order) for order in orders]
    tasks = [asyncio.create_task(worker.start()) for worker in workers]
    try:
        await asyncio.gather(*tasks)
        tasks = [asyncio.create_task(worker.keep_running()) for worker in workers]
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        await asyncio.gather(*(worker.stop() for worker in workers))


class _Worker:
    """Its process writes a line each second while it serves, and ends when its standard input closes."""

    def __init__(self, settings: Settings, order: Order) -> None:
        self._settings = settings
        self._order = order
        self._process: Process | None = None

    async def start(self) -> None:
        # In its own session, so that Ctrl-C reaches only the parent.
        process = await start_python(["-P", "-m", f"{__package__}.worker"], {}, quiet=False, own_session=True)
        self._process = process
        assert process.stdin is not None
        if not process.stdin.is_closing():
            process.stdin.write(f"{self._order.model_dump_json()}\n".encode())
        if not await _shows_life(process, _START_SECONDS):
            raise Unavailable(f"worker {self._order.number} did not start (status {await kill(process)})")

    async def keep_running(self) -> None:
        log = structlog.get_logger().bind(worker=self._order.number)
        while self._process:
            while await _shows_life(self._process, _SILENT_LEASES * self._settings.lease_seconds):
                pass
            log.error("worker.stopped", status=await kill(self._process))
            pause = 1
            while True:
                with suppress(Unavailable, OSError):
                    await self.start()
                    break
                log.error("worker.not_started", wait=pause)
                await asyncio.sleep(pause)
                pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
            log.info("worker.replaced")

    async def stop(self) -> None:
        if process := self._process:
            with suppress(ProcessLookupError, TimeoutError):
                process.terminate()
                await asyncio.wait_for(process.wait(), self._settings.drain_seconds + _EXIT_SECONDS)
            await kill(process)


async def _shows_life(process: Process, seconds: float) -> bool:
    assert process.stdout is not None
    try:
        async with asyncio.timeout(seconds):
            return bool(await process.stdout.readline())
    except TimeoutError:
        return False
