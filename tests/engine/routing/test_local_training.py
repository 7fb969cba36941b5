import asyncio

import pytest

from atende_engine.models.chat import ModelError
from atende_engine.routing.local.classifier import Intent
from atende_engine.routing.local.classifiers import LocalClassifiers

SALES, SUPPORT, BILLING = ((Intent(name, f"Assuntos de {name}.", ()),) for name in ("vendas", "suporte", "cobrança"))


class Watched:
    """The real embedder, which a test can hold or break."""

    def __init__(self, embedder):
        self.embedder = embedder
        self.texts = []
        self.faults = []
        self.open = asyncio.Event()
        self.open.set()

    def trainings(self, intents):
        return self.texts.count(intents[0].description.lower())

    async def embed(self, texts):
        await self.open.wait()
        if self.faults:
            raise self.faults.pop()
        self.texts += texts
        return await self.embedder.embed(texts)


@pytest.fixture
def watched(embedder):
    return Watched(embedder)


async def test_simultaneous_calls_share_one_training_even_if_one_gives_up(watched):
    classifiers = LocalClassifiers(watched)
    watched.open.clear()
    classifiers.prepare(SALES)
    impatient, *others = (asyncio.create_task(classifiers.classify(SALES, "oi")) for _ in range(3))
    await asyncio.sleep(0)
    impatient.cancel()
    watched.open.set()
    assert [name for name, _ in await asyncio.gather(*others)] == ["vendas", "vendas"]
    assert watched.trainings(SALES) == 1


async def test_a_failed_training_is_tried_again_at_the_next_use(watched):
    classifiers = LocalClassifiers(watched)
    watched.faults.append(ModelError("no reply", code="model_timeout"))
    with pytest.raises(ModelError):
        await classifiers.classify(SALES, "oi")
    assert (await classifiers.classify(SALES, "oi"))[0] == "vendas"


async def test_the_router_longest_unused_is_forgotten_and_trains_again_to_the_same_answer(watched):
    classifiers = LocalClassifiers(watched, capacity=2)
    answers = [await classifiers.classify(each, "oi") for each in (SALES, SUPPORT, SALES, BILLING, SALES, SUPPORT)]
    assert (watched.trainings(SALES), watched.trainings(SUPPORT)) == (1, 2)
    assert answers[1] == answers[-1]


async def test_a_trained_classifier_does_not_wait_for_an_embedder_that_hangs(watched, monkeypatch):
    classifiers = LocalClassifiers(watched)
    await classifiers.classify(SALES, "oi")
    monkeypatch.setattr("atende_engine.routing.local.classifiers.QUERY_SECONDS", 0.01)
    watched.open.clear()
    with pytest.raises(TimeoutError):
        await classifiers.classify(SALES, "oi")


async def test_closing_ends_a_training(watched):
    classifiers = LocalClassifiers(watched)
    watched.open.clear()
    waiting = asyncio.create_task(classifiers.classify(SALES, "oi"))
    await asyncio.sleep(0)
    await classifiers.close()
    with pytest.raises(asyncio.CancelledError):
        await waiting
