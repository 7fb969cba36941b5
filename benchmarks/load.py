"""Many conversations at once, through Envoy and under default limits, against a slow model: failures and latency."""

import asyncio
import random
import sys
import time
from collections import Counter
from statistics import median, quantiles

import uvloop
from aiohttp import ClientError, ClientResponseError, ClientSession

from benchmarks.engine import provider, served
from benchmarks.workload import MESSAGE, turn

CONVERSATIONS = 1000
SECONDS = 40
PAUSE_SECONDS = 20
MODEL_SECONDS = 2
MODEL_CALLS = 2
"""In a turn: its plan and its answer."""


async def open_channel(client: ClientSession) -> None:
    for path, body in {
        "channels": {"id": "site", "name": "Site", "kind": "web"},
        "agents": {"id": "a", "config": {"name": "A", "channel_account_id": "site"}},
        "agents/a/publish": {"expected_revision": "1"},
        "agents/a/operation": {"expected_revision": "1", "active": True},
    }.items():
        (await client.post(f"/ai/{path}", json=body)).release()


async def talk(client: ClientSession, conversation: int, due: float) -> float | str:
    """The seconds from when the message was due to its right answer, or how it failed."""
    await asyncio.sleep(due - time.perf_counter())
    try:
        async with client.post("/turns/site", json=turn(conversation)) as response:
            reply = await response.json()
    except ClientResponseError as error:
        return f"HTTP {error.status}"
    except (ClientError, TimeoutError) as error:
        return type(error).__name__
    if [part.get("text") for part in reply["outputs"]] != [MESSAGE]:
        return f"another answer, {reply['status']}"
    return time.perf_counter() - due


async def main(conversations: int = CONVERSATIONS, seconds: int = SECONDS) -> None:
    chance = random.Random(0)
    starts = [chance.uniform(0, PAUSE_SECONDS) for _ in range(conversations)]
    messages = [
        (conversation, start + later)
        for conversation, start in enumerate(starts)
        for later in range(0, seconds, PAUSE_SECONDS)
        if start + later < seconds
    ]
    async with provider(MODEL_SECONDS) as environment, served(**environment) as (client, _):
        await open_channel(client)
        await talk(client, conversations, time.perf_counter())  # An SDK is imported at its first use.
        began = time.perf_counter()
        outcomes = await asyncio.gather(*(talk(client, conversation, began + at) for conversation, at in messages))

    failures = Counter(outcome for outcome in outcomes if isinstance(outcome, str))
    print(f"{len(outcomes):,} messages in {seconds} s from {conversations:,} conversations: {failures.total()} failed")
    if failures:
        sys.exit(", ".join(f"{count} x {cause}" for cause, count in failures.most_common()))
    times, in_model = [outcome for outcome in outcomes if isinstance(outcome, float)], MODEL_CALLS * MODEL_SECONDS
    for name, taken in (("median", median(times)), ("p99", quantiles(times, n=100, method="inclusive")[-1])):
        print(f"{name:<7} {taken:5.2f} s, {taken / in_model:.2f}x the {in_model} s in the model")


if __name__ == "__main__":
    uvloop.run(main(*map(int, sys.argv[1:])))
