"""The workload on atende: prints its runs a second in process, or serves it behind Envoy."""

import asyncio
import os
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import uvloop

from atende_engine.actions.action import Effect, Params, Result, action
from atende_engine.actions.context import RunContext
from atende_engine.core.settings import Settings
from atende_engine.engine import Engine, open_engine
from atende_engine.models.chat import Completion, Prompt, Usage
from atende_engine.models.profile import HOSTED
from atende_engine.runs.requests import RunRequest
from atende_engine.tenancy.customers import Customer, NewCustomer
from atende_engine.tenancy.keys import NewKey, Scope
from atende_server.serving import serving
from benchmarks.workload import INSTRUCTIONS, rate, scripted_reply


class ScriptedModel:
    name = "scripted:instant"
    profile = HOSTED

    async def complete(self, prompt: Prompt) -> Completion:
        return Completion(scripted_reply(prompt.user), Usage(100, 20, 0.0))


@action("emptyStep", effect=Effect.READ, end_user=True)
async def empty_step(params: Params, run: RunContext) -> Result:
    """Do nothing."""
    return Result()


@asynccontextmanager
async def business() -> AsyncIterator[tuple[Engine, Settings, Customer]]:
    """The model is the scripted one, unless ATENDE_MODEL names another."""
    with TemporaryDirectory() as folder:
        settings = Settings(data_dir=Path(folder))
        model = None if settings.model else ScriptedModel()
        async with open_engine(settings, os.environ, model=model, extra_actions=[empty_step]) as engine:
            yield engine, settings, await engine.tenancy.customers.create(NewCustomer(name="Benchmark"))


async def measure(callers: int, seconds: float) -> float:
    async with business() as (engine, _, customer):

        async def call(_: int) -> str:
            reply = await engine.runs.api.run(customer, RunRequest(instructions=INSTRUCTIONS))
            return reply.result.final_answer.message

        return await rate(call, callers, seconds)


async def serve() -> None:
    """Print the address and a key, and serve until standard input closes."""
    async with business() as (engine, settings, customer), serving(engine, settings) as address:
        key = await engine.tenancy.keys.create(NewKey(customer_id=customer.id, scopes=list(Scope)))
        print(f"http://{address}", key.token, flush=True)
        await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    if sys.argv[1:]:
        print(uvloop.run(measure(int(sys.argv[1]), float(sys.argv[2]))))
    else:
        uvloop.run(serve())
