import asyncio

import pytest

from tests.engine.turns.conftest import Front
from tests.engine.turns.test_operator import reply
from tests.engine.turns.test_pipeline import HELLO, NOTE, STUCK, fault
from tests.standins.replies import answer, plan


@pytest.fixture
async def replica(postgres, front):
    await front.open()
    other = await front.business.replica()
    yield Front(other)
    await other.stop()


async def stuck(front, *steps):
    """A turn that hangs in a read. With `steps`, it is the yes to a first note, and they follow the read."""
    if steps:
        await front.propose(("note", {"text": "first"}), STUCK, *steps)
    call = asyncio.create_task(front.say("sim", id="1") if steps else front.say("anote", plan(STUCK), id="1"))
    await front.business.until(lambda: front.business.echoes)
    return call


async def test_one_message_at_two_replicas_runs_once(front, replica):
    front.model.script(HELLO)

    replies = await asyncio.gather(*(each.say("oi", id="1") for each in [front, replica] * 3))

    assert (replies, len(await front.runs()), await front.history()) == ([replies[0]] * 6, 1, ["oi", "Olá!"])


async def test_a_persons_message_at_two_replicas_is_said_once(front, replica):
    await front.say("oi", HELLO)

    await asyncio.gather(*(reply(each, "Já vejo.", "k") for each in [front, replica] * 3))

    assert await front.history() == ["oi", "Olá!", "Já vejo."]


async def test_a_turn_waits_for_the_one_on_another_replica(front, replica):
    first = await stuck(front)

    assert fault(await replica.say("dois", id="2", deadlineMs=1000)) == ("timed_out", "timeout", True)
    front.model.script(answer("Aqui está."))
    front.business.gates["stuck"].set()
    await first
    await replica.say("dois", HELLO, id="2")
    assert await front.history() == ["anote", "Aqui está.", "dois", "Olá!"]


async def test_a_dead_turns_run_writes_nothing_until_the_turn_is_retried(front):
    front.business.settings = {"lease_seconds": 1}
    await front.open()
    await stuck(front, NOTE)
    [before] = await front.runs()
    await front.business.restart()
    front.business.gates["stuck"].set()
    async with asyncio.timeout(10):
        while (run := (await front.runs())[0]).revision == before.revision:  # noqa: ASYNC110
            await asyncio.sleep(0.02)

    assert (run.error_code, front.effects) == ("crashed", ["first"])
    await front.hear("sim", answer("Pronto."), id="1")
    assert front.effects == ["first", "a"]


async def test_a_person_who_takes_over_stops_the_turns_writes(front):
    await front.open()
    call = await stuck(front, NOTE)

    await front.take_over()
    front.business.gates["stuck"].set()

    assert ((await call)["outputs"], front.effects, (await front.runs())[0].error_code) == ([], ["first"], "cancelled")
