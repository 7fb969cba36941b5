import asyncio

import pytest

from atende_engine.actions.catalogue import BUILT_IN
from atende_engine.models import embedder as queries
from atende_engine.models.chat import ModelError
from atende_engine.planning.catalogue import ToolFinder

TOOLS = tuple(BUILT_IN)


async def hang():
    await asyncio.Event().wait()


async def fail():
    raise ModelError("its process ended")


class Faulty:
    def __init__(self, embedder):
        self.embedder, self.fault, self.faults = embedder, None, 0

    async def embed(self, texts):
        if self.fault:
            self.faults += 1
            await self.fault()
        return await self.embedder.embed(texts)


@pytest.mark.parametrize("fault", [hang, fail])
@pytest.mark.parametrize("was_used", [False, True])
async def test_tools_are_found_by_their_words_until_the_embedder_is_back(embedder, monkeypatch, fault, was_used):
    finder = ToolFinder(faulty := Faulty(embedder))
    by_meaning = await (finder if was_used else ToolFinder(embedder)).nearest(TOOLS, ["planilha"], 3)

    with monkeypatch.context() as patch:
        patch.setattr(queries, "QUERY_SECONDS", 0.01)
        faulty.fault = fault
        found = await finder.nearest(TOOLS, ["xyzzy", "ticket protocol number"], 5)
    faulty.fault = None

    assert (found[0].name, len(set(found))) == ("findTicketByProtocol", 5)
    assert faulty.faults <= 2
    assert await finder.nearest(TOOLS, ["planilha"], 3) == by_meaning
