"""The server's resident memory as runs go through Envoy, to show whether it stays level."""

import asyncio
import sys
from collections.abc import Iterator

import uvloop
from aiohttp import ClientSession

from benchmarks.engine import run, served
from benchmarks.workload import MESSAGE

RUNS = 50_000
READINGS = 5
CALLERS = 50


async def keep_calling(client: ClientSession, runs: Iterator[int]) -> None:
    for _ in runs:
        if (message := await run(client)) != MESSAGE:
            raise RuntimeError(f"a run answered {message!r}")


async def main(runs: int = RUNS) -> None:
    print(f"{'runs':>7} {'server MB':>10} {'Envoy MB':>9} {'ratio':>7}")
    between, totals = runs // READINGS, []
    async with served() as (client, server):
        for reading in range(1, READINGS + 1):
            shared = iter(range(between))
            await asyncio.gather(*(keep_calling(client, shared) for _ in range(CALLERS)))
            own = server.memory_info().rss / 1e6
            envoy = sum(child.memory_info().rss for child in server.children(recursive=True)) / 1e6
            totals.append(own + envoy)
            print(f"{reading * between:>7,} {own:>10.0f} {envoy:>9.0f} {totals[-1] / totals[0]:>6.2f}x", flush=True)


if __name__ == "__main__":
    uvloop.run(main(*map(int, sys.argv[1:])))
