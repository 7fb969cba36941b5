import asyncio
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest

from atende_engine.core.settings import Settings
from atende_engine.models.chat import Completion, ModelError, Prompt, Usage
from atende_engine.models.registry import Models, open_models
from atende_engine.models.shared import borrowed, sharing
from atende_engine.models.speech.transcriber import AudioUnreadable, Recording


class Chat:
    name = "local:echo"

    def __init__(self):
        self.began, self.cancelled = asyncio.Event(), asyncio.Event()

    async def complete(self, prompt):
        if prompt.user == "fail":
            raise ModelError("cut off", code="model_bad_reply", usage=Usage(1, 2, 0.0))
        if prompt.user == "wait":
            self.began.set()
            try:
                await asyncio.Event().wait()
            finally:
                self.cancelled.set()
        return Completion(prompt.user, None)


@pytest.fixture
def chat():
    return Chat()


@pytest.fixture
async def models(chat, embedder):
    with TemporaryDirectory() as folder:
        socket = Path(folder, "models")
        async with open_models(Settings(), {}) as own, sharing(Models(chat, embedder, chat, own.transcriber), socket):
            yield borrowed(own, socket)


async def test_a_borrowed_model_gives_its_owners_results(models, embedder):
    assert np.array_equal(await models.embedder.embed(["frete", "olá"]), await embedder.embed(["frete", "olá"]))
    assert (await models.default.complete(Prompt("", "á" * 10**6, {}))).text == "á" * 10**6


async def test_a_borrowed_model_raises_its_owners_errors(models):
    with pytest.raises(ModelError, match="cut off") as raised:
        await models.local.complete(Prompt("", "fail", {}))
    assert (raised.value.code, raised.value.usage) == ("model_bad_reply", Usage(1, 2, 0.0))
    with pytest.raises(AudioUnreadable, match="damaged"):
        await models.transcriber.transcribe(Recording(b"not audio", "pt", "c"), None)


async def test_a_caller_who_gives_up_cancels_the_owners_work(models, chat):
    call = asyncio.create_task(models.local.complete(Prompt("", "wait", {})))
    await chat.began.wait()
    call.cancel()
    await asyncio.wait_for(chat.cancelled.wait(), 30)
