"""atende beside LangGraph on the same durable run, each in a process of its own; and atende's idle memory."""

import asyncio
import os
import sys
import time
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from statistics import median
from tempfile import TemporaryDirectory

import psutil
import uvloop
from aiohttp import ClientSession, TCPConnector, web
from aiohttp.test_utils import RawTestServer, unused_port

from benchmarks.workload import INSTRUCTIONS, rate, scripted_reply

ROUNDS = 3
SECONDS = 4.0
PEER = "LangGraph, in process"


async def python(*args: object, **environment: str) -> Process:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("ATENDE_")}
    return await asyncio.create_subprocess_exec(
        sys.executable, "-m", *map(str, args), stdin=PIPE, stdout=PIPE, env=inherited | environment
    )


async def in_process(module: str, callers: int, **environment: str) -> float:
    output, _ = await (await python(module, callers, SECONDS, **environment)).communicate()
    return float(output)


@asynccontextmanager
async def served(**environment: str) -> AsyncIterator[tuple[ClientSession, psutil.Process]]:
    """A client with a key, and the server's process."""
    server = await python("benchmarks.atende_side", **environment)
    try:
        assert server.stdout
        url, token = (await server.stdout.readline()).decode().split()
        headers = {"authorization": f"Bearer {token}"}
        async with ClientSession(
            url, connector=TCPConnector(limit=0), headers=headers, raise_for_status=True
        ) as client:
            yield client, psutil.Process(server.pid)
    finally:
        await server.communicate(b"")


async def run(client: ClientSession) -> str:
    async with client.post("/runWithAgents", json={"instructions": INSTRUCTIONS}) as response:
        return str((await response.json())["data"]["result"]["finalAnswer"]["message"])


async def through_envoy(callers: int, **environment: str) -> float:
    async with served(**environment) as (client, _):
        await run(client)  # An SDK is imported at its first use.
        return await rate(lambda _: run(client), callers, SECONDS)


@asynccontextmanager
async def provider(seconds: float = 0, reply: Callable[[str], str] = scripted_reply) -> AsyncIterator[dict[str, str]]:
    """A local stand-in for OpenAI that takes this long over a call. Gives the variables that point atende at it."""

    async def complete(request: web.BaseRequest) -> web.Response:
        message = {"role": "assistant", "content": reply((await request.json())["messages"][-1]["content"])}
        usage = {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}
        await asyncio.sleep(seconds)
        return web.json_response({"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage})

    async with RawTestServer(complete) as server:
        yield {"ATENDE_MODEL": "openai:gpt-4o-mini", "ATENDE_MODEL_BASE_URL": str(server.make_url("/v1"))}


async def through_sdk(callers: int) -> float:
    async with provider() as environment:
        return await through_envoy(callers, **environment)


async def idle() -> str:
    """`atende serve` with its Envoy: the time to its first healthy answer, and its memory a moment later."""
    with TemporaryDirectory() as folder:
        port, began = unused_port(), time.perf_counter()
        server = await python("atende_server", "serve", "--data-dir", folder, "--port", port)
        try:
            async with ClientSession() as client, asyncio.timeout(30):
                while not await healthy(client, port):  # noqa: ASYNC110
                    await asyncio.sleep(0.02)
            ready = time.perf_counter() - began
            await asyncio.sleep(2)
            parent = psutil.Process(server.pid)
            memory = sum(process.memory_info().rss for process in [parent, *parent.children(recursive=True)])
        finally:
            server.terminate()
            await server.wait()
    return f"Ready in {ready:.1f} s; idle with no model loaded, server and Envoy take {memory / 1e6:.0f} MB."


async def healthy(client: ClientSession, port: int) -> bool:
    try:
        async with client.get(f"http://127.0.0.1:{port}/healthz") as response:
            return response.ok
    except OSError:
        return False


async def compare(sides: dict[str, Callable[[int], Awaitable[float]]], callers: int, rounds: int = ROUNDS) -> None:
    """The sides take turns, round after round, so that a busy moment does not fall on one alone."""
    taken = [{name: await side(callers) for name, side in sides.items()} for _ in range(rounds)]
    rates = {name: median(one[name] for one in taken) for name in sides}
    for name, runs in rates.items():
        print(f"{callers:>7}  {name:<40} {runs:>8.0f} {runs / rates[PEER]:>7.1f}x", flush=True)


async def main() -> None:
    print(await idle())
    print(f"callers  {'':<40} {'runs/s':>8} {'ratio':>8}")
    sides: dict[str, Callable[[int], Awaitable[float]]] = {
        PEER: partial(in_process, "benchmarks.langgraph_side"),
        "atende, in process": partial(in_process, "benchmarks.atende_side"),
        "atende, JSON through Envoy": through_envoy,
        "atende, through Envoy and the OpenAI SDK": through_sdk,
    }
    for callers in (50, 1):
        await compare(sides, callers)


if __name__ == "__main__":
    uvloop.run(main())
