"""The CPU time of a run and of a turn, which a busy machine disturbs less than it does their rate."""

import asyncio
import gc
import sys
import time
from collections.abc import Awaitable, Callable

import uvloop

from atende_engine.runs.requests import RunRequest
from benchmarks.atende_side import business
from benchmarks.engine import run, served
from benchmarks.turns import channel
from benchmarks.workload import INSTRUCTIONS

CALLS = 2000
CALLERS = 50


async def show(name: str, call: Callable[[int], Awaitable[object]], calls: int, cpu: Callable[[], float]) -> None:
    async def keep_calling(caller: int, times: int) -> None:
        for _ in range(times):
            await call(caller)

    await asyncio.gather(*map(call, range(CALLERS)))
    gc.freeze()  # As `atende serve` sets its garbage collector.
    gc.set_threshold(20_000)
    each, began = max(calls // CALLERS, 1), cpu()
    await asyncio.gather(*(keep_calling(caller, each) for caller in range(CALLERS)))
    print(f"{name:<40} {(cpu() - began) / (each * CALLERS) * 1000:>6.2f} ms of CPU", flush=True)


async def main(calls: int = CALLS) -> None:
    async with business() as (engine, _, customer):
        request = RunRequest(instructions=INSTRUCTIONS)
        await show("a run, in process", lambda _: engine.runs.api.run(customer, request), calls, time.process_time)
    async with served() as (client, server):
        await show(
            "a run, in the server behind Envoy", lambda _: run(client), calls, lambda: sum(server.cpu_times()[:2])
        )
    async with channel() as talk:
        await show("a turn, in process", talk, calls, time.process_time)


if __name__ == "__main__":
    uvloop.run(main(*map(int, sys.argv[1:])))
