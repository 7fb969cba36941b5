"""Cancelling, draining and taking over, on one server and between two."""

import asyncio

import pytest

from atende_engine.actions.action import Effect, Origin, Params, Result, action
from atende_engine.core.errors import Conflict, NotFound, Unavailable
from atende_engine.runs import recovery, worker
from atende_engine.runs.journal import Journal
from tests.engine.runs.test_resuming import SLOW, only_run, started_slow


class Gated(Params):
    before: str | None = None
    after: str | None = None


@pytest.fixture
async def shop(business, monkeypatch):
    """Sweeps come every 0.1 s, but a lease lapses only when the test moves the clock. `send` is an outside effect."""

    async def send(params: Gated, run) -> Result:
        business.echoes.append("sending")
        if params.before:
            await business.gates[params.before].wait()
        await run.about_to("enviar")
        business.echoes.append("sent")
        if params.after:
            await business.gates[params.after].wait()
        return Result()

    monkeypatch.setattr(worker, "WATCH_SECONDS", 0.05)
    business.extra_actions = [action("send", effect=Effect.OUTSIDE, end_user=True, origin=Origin.ASKER)(send)]
    business.settings = {"lease_seconds": 1}
    await business.restart()
    return business


@pytest.fixture
async def replica(postgres, shop):
    other = await shop.replica()
    yield other
    await other.stop()


async def cancel(shop):
    return await shop.engine.runs.api.cancel(shop.customer.id, (await only_run(shop)).id)


async def stored(shop, condition):
    async with asyncio.timeout(10):
        while not condition(run := await only_run(shop)):  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    return run


async def test_a_dead_servers_run_goes_on_with_no_caller(shop):
    await started_slow(shop)
    await shop.restart()
    shop.gates["slow"].set()

    await stored(shop, lambda run: run.status == "completed")
    assert shop.echoes == ["a", "ab", "ab"]


async def test_a_run_that_keeps_losing_its_server_is_left_for_a_caller(shop, monkeypatch):
    monkeypatch.setattr(recovery, "MAX_RECOVERIES", 1)
    await started_slow(shop)
    await shop.restart()
    await shop.until(lambda: len(shop.echoes) == 3)
    before = await only_run(shop)
    await shop.restart()

    given_up = await stored(shop, lambda run: run.revision != before.revision and run.error_code == "crashed")
    assert len(shop.echoes) == 3
    shop.gates["slow"].set()
    assert (await shop.run(intent_id=given_up.id)).success


@pytest.mark.parametrize("lost_reply", range(1, 4))
async def test_a_commit_that_landed_though_it_seemed_to_fail_repeats_nothing(shop, monkeypatch, lost_reply):
    save, saves = Journal.save, []

    async def unanswered(journal, run, *also):
        saves.append(run.id)
        await save(journal, run.model_copy() if len(saves) == lost_reply else run, *also)
        if len(saves) == lost_reply:
            shop.clock.advance(seconds=2)
            raise Unavailable("the connection was lost")

    monkeypatch.setattr(Journal, "save", unanswered)
    results = [await shop.run_plan(("send", {}), ("echo", {}), request_key="k") for _ in range(2)]

    assert len(saves) >= lost_reply
    assert (results[1].error_code, shop.echoes.count("sent")) in [(None, 1), ("effect_unknown", 0)]


async def test_cancelling_ends_the_call_and_leaves_an_effect_in_flight_unknown(shop):
    call = asyncio.create_task(shop.run_plan(("send", {"after": "never"}), ("send", {})))
    await shop.until(lambda: "sent" in shop.echoes)

    cancelled = await cancel(shop)

    assert (cancelled.error_code, [step.status for step in cancelled.result.steps]) == (
        "cancelled",
        ["unknown", "skipped"],
    )
    assert await call == cancelled.result == await shop.run(intent_id=cancelled.id)
    assert (await cancel(shop), shop.echoes) == (cancelled, ["sending", "sent"])


async def test_a_cancelled_pause_takes_no_answer(business):
    paused = await business.run_plan(("interruptForInput", {"question": "?"}))

    assert not (await cancel(business)).result.interruption_payload
    with pytest.raises(Conflict):
        await business.answer(paused, "sim")


async def test_a_cancelled_failure_is_not_resumed(business):
    business.faults["x"] = Unavailable("down")
    failed = await business.run_plan(("echo", {"value": "x"}))
    await cancel(business)

    assert ((await business.run(intent_id=failed.intent_id)).error_code, business.echoes) == ("cancelled", ["x"])


async def test_neither_a_completed_run_nor_another_customers_can_be_cancelled(business):
    done = await business.run_plan(("echo", {}))

    with pytest.raises(Conflict, match="already completed"):
        await cancel(business)
    with pytest.raises(NotFound):
        await business.engine.runs.api.cancel("another", done.intent_id)


async def test_draining_waits_for_a_run_whose_caller_left(business):
    (await started_slow(business)).cancel()
    draining = asyncio.ensure_future(business.engine.lifecycle.drain())

    assert not (await asyncio.wait([draining], timeout=0.1))[0]
    business.gates["slow"].set()
    await draining
    assert (await only_run(business)).status == "completed"


async def test_another_replica_can_cancel(shop, replica):
    call = await started_slow(shop)
    await cancel(replica)

    assert (await asyncio.wait_for(call, 10)).error_code == "cancelled"


async def test_one_key_at_two_replicas_runs_once(shop, replica):
    shop.gates["slow"].set()
    results = await asyncio.gather(*(each.run_plan(*SLOW, request_key="k") for each in [shop, replica] * 3))

    assert (results, shop.echoes) == ([results[0]] * 6, ["a", "ab"])


async def test_a_worker_past_its_lease_sends_nothing_and_its_caller_gets_the_true_ending(shop, replica):
    call = asyncio.create_task(shop.run_plan(("send", {"before": "wake"})))
    await shop.until(lambda: shop.echoes)
    frozen, shop.gates["wake"] = shop.gates["wake"], asyncio.Event()
    shop.clock.advance(seconds=2)
    await shop.until(lambda: len(shop.echoes) == 2)
    frozen.set()
    await asyncio.sleep(0.1)
    assert "sent" not in shop.echoes

    shop.gates["wake"].set()
    assert ((await call).success, shop.echoes.count("sent")) == (True, 1)
