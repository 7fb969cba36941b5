"""When a run is committed: no more often than a crash or a listener needs."""

import asyncio

from atende_engine.runs.requests import RunRequest
from tests.standins.replies import answer, plan

READS = plan(("echo", {"value": 1}), ("echo", {"value": 2}))


async def stored_run(business):
    [summary] = await business.stored("SELECT id FROM runs")
    return await business.engine.runs.api.get(business.customer.id, summary["id"])


async def test_quick_reads_share_one_commit_with_their_plan(business, monkeypatch):
    monkeypatch.setattr("atende_engine.runs.interpreter.QUICK_READ_SECONDS", 60)
    business.model.script(READS, answer("Pronto."))

    reply = await business.call(instructions="Leia")

    assert (await stored_run(business)).revision == "3"
    assert [(event.type, event.step_number) for event in reply.events] == [
        ("plan_created", None),
        ("step_started", 1),
        ("step_started", 2),
        ("step_completed", 1),
        ("step_completed", 2),
        ("plan_created", None),
        ("step_started", 3),
        ("step_completed", 3),
        ("execution_completed", None),
    ]


async def test_a_slow_read_does_not_keep_its_plan_or_a_quick_one_uncommitted(business):
    business.model.script(plan(("echo", {"value": 1}), ("echo", {"value": 2, "gate": "slow"})), answer("Pronto."))
    call = asyncio.create_task(business.run("Leia"))
    async with asyncio.timeout(10):
        while not await business.stored("SELECT position FROM steps"):  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    business.gates["slow"].set()

    assert (await call).success


async def test_a_stream_tells_of_a_plan_once_it_is_committed_and_while_its_read_runs(business, monkeypatch):
    monkeypatch.setattr("atende_engine.runs.interpreter.QUICK_READ_SECONDS", 60)
    business.model.script(plan(("echo", {"value": 1, "gate": "slow"})), answer("Pronto."))
    events = business.engine.runs.api.stream(business.customer, RunRequest(instructions="Leia"))

    async with asyncio.timeout(10):
        assert [(await anext(events)).type for _ in range(2)] == ["plan_created", "step_started"]
    assert "plan_created" in [entry.type for entry in (await stored_run(business)).result.audit_log]
    business.gates["slow"].set()
    assert [event.type async for event in events][-1] == "execution_completed"
