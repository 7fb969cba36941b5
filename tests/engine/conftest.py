"""A whole engine on a real database, with a scripted model and a few actions that tests can watch."""

import asyncio
import sqlite3
from collections import defaultdict
from contextlib import AsyncExitStack, closing
from copy import copy
from typing import Any

import pytest

from atende_engine.actions.action import Effect, Params, Result, action
from atende_engine.core.errors import NotFound
from atende_engine.core.settings import Settings
from atende_engine.engine import open_engine
from atende_engine.runs.requests import RunRequest
from atende_engine.storage.sqlite import FILE_NAME
from atende_engine.storage.stores import open_store
from atende_engine.tenancy.customers import NewCustomer
from tests.standins.model import ScriptedModel


class Echo(Params):
    value: Any = None
    count: int = 0
    gate: str | None = None


class Echoed(Result):
    value: Any


class Business:
    """One customer of an engine that can be restarted."""

    def __init__(self, folder, clock, embedder=None, store=None):
        self.embedder = embedder
        self.folder = folder
        self.clock = clock
        self.store = store or {}
        self.settings = {}
        self.model = ScriptedModel()
        self.echoes = []
        self.gates = defaultdict(asyncio.Event)
        self.faults = {}
        self.extra_actions = []
        self._stack = AsyncExitStack()

    async def start(self):
        async def echo(params: Echo, run) -> Echoed:
            """Give a value back."""
            self.echoes.append(params.value)
            if params.gate:
                await self.gates[params.gate].wait()
            if params.value == "nothing":
                raise NotFound("there is nothing")
            if fault := self.faults.pop(str(params.value), None):
                raise fault
            return Echoed(value=params.value)

        actions = [
            action("echo", effect=Effect.READ, end_user=True)(echo),
            action("operatorEcho", effect=Effect.READ, end_user=False)(echo),
            *self.extra_actions,
        ]
        settings = Settings(data_dir=self.folder, **self.store | self.settings)
        opening = open_engine(
            settings, {}, model=self.model, embedder=self.embedder, extra_actions=actions, clock=self.clock
        )
        self.engine = await self._stack.enter_async_context(opening)

    async def stop(self):
        await self._stack.aclose()

    async def restart(self):
        await self.stop()
        await self.start()

    async def replica(self):
        """A second engine on the same store, for the caller to stop."""
        other = copy(self)
        other._stack = AsyncExitStack()
        await other.start()
        return other

    async def stored(self, query):
        """The rows that another reader of the store sees."""
        if self.store:
            async with open_store(Settings(**self.store)) as db:
                return await db.fetch(query)
        with closing(sqlite3.connect(self.folder / FILE_NAME)) as connection:
            connection.row_factory = sqlite3.Row
            return connection.execute(query).fetchall()

    async def call(self, **request):
        return await self.engine.runs.api.run(self.customer, RunRequest(**request))

    async def run(self, instructions=None, **request):
        return (await self.call(instructions=instructions, **request)).result

    async def run_plan(self, *steps, **request):
        return await self.run(plan={"steps": [{"action": name, "params": params} for name, params in steps]}, **request)

    async def answer(self, result, text, **request):
        return await self.run(intent_id=result.intent_id, continuation_input={"user_response": text}, **request)

    async def until(self, condition):
        async with asyncio.timeout(10):
            while not condition():  # noqa: ASYNC110
                await asyncio.sleep(0.005)


@pytest.fixture
async def business(tmp_path, clock, embedder, store):
    business = Business(tmp_path / "engine", clock, embedder, store)
    await business.start()
    business.customer = await business.engine.tenancy.customers.create(NewCustomer(name="Loja"))
    yield business
    await business.stop()
