"""Turns a second beside the engine's own runs of the same plan, and in a long conversation beside a short one."""

import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from statistics import median

import uvloop

from atende_engine.agents.agents import AgentOperation, GivenConfig, NewAgent
from atende_engine.channels.channels import NewChannel
from atende_engine.channels.jelou import TurnRequest
from atende_engine.channels.rendering import plain_text
from atende_engine.storage.tables import Revision
from benchmarks import atende_side
from benchmarks.engine import ROUNDS, SECONDS
from benchmarks.workload import MESSAGE, rate, turn

CONVERSATIONS = 50
LENGTHS = (100, 1000)
SAMPLES = 20
"""Few, since each one makes its conversation two messages longer."""

Talk = Callable[[int], Awaitable[str]]
"""Sends a message in the conversation with this number, and gives the reply's text."""


@asynccontextmanager
async def channel() -> AsyncIterator[Talk]:
    async with atende_side.business() as (engine, _, customer):
        id = (await engine.routing.channels.create(customer.id, NewChannel(name="Site", kind="web"))).id
        agent = await engine.routing.agents.create(
            customer.id, NewAgent(config=GivenConfig(name="A", channel_account_id=id))
        )
        await engine.routing.agents.publish(customer.id, agent.id, Revision(expected_revision="1"))
        await engine.routing.agents.operate(customer.id, agent.id, AgentOperation(expected_revision="1", active=True))

        async def talk(conversation: int) -> str:
            request = TurnRequest.model_validate(turn(conversation))
            return plain_text((await engine.talk.turns.take(customer, id, request)).outputs)

        yield talk


async def beside_runs(rounds: int, seconds: float) -> None:
    """The sides take turns, each on a new database."""
    runs, turns = [], []
    for _ in range(rounds):
        runs.append(await atende_side.measure(CONVERSATIONS, seconds))
        async with channel() as talk:
            turns.append(await rate(talk, CONVERSATIONS, seconds))
    show(f"runs, {CONVERSATIONS} callers", median(runs), median(runs))
    show(f"turns, {CONVERSATIONS} conversations", median(turns), median(runs))


async def by_length() -> None:
    """The conversations take turns in one database, so that only their length differs."""
    async with channel() as talk:
        for length in LENGTHS:
            for _ in range(length // 2):
                await timed(talk, length)
        samples = [[await timed(talk, length) for length in LENGTHS] for _ in range(SAMPLES)]
    rates = [1 / median(times) for times in zip(*samples, strict=True)]
    for length, turns in zip(LENGTHS, rates, strict=True):
        show(f"turns, one conversation of {length:,} messages", turns, rates[0])


async def timed(talk: Talk, conversation: int) -> float:
    began = time.perf_counter()
    if (message := await talk(conversation)) != MESSAGE:
        raise RuntimeError(f"a turn answered {message!r}")
    return time.perf_counter() - began


def show(name: str, per_second: float, peer: float) -> None:
    print(f"{name:<45} {per_second:>8.0f} {per_second / peer:>7.2f}x", flush=True)


async def main(rounds: int = ROUNDS) -> None:
    print(f"{'in process':<45} {'a second':>8} {'ratio':>8}")
    await beside_runs(rounds, SECONDS)
    await by_length()


if __name__ == "__main__":
    uvloop.run(main(*map(int, sys.argv[1:])))
