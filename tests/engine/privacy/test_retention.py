import asyncio

import pytest

from atende_engine.core.errors import NotFound
from atende_engine.tenancy.customers import CustomerChange
from tests.standins.replies import small_talk

ECHO = ("echo", {"value": "oi"})


async def keep(business, days):
    change = CustomerChange(name="Loja", retention_days=days, expected_revision="1")
    await business.engine.tenancy.customers.replace(business.customer.id, change)


async def counts(business, *tables):
    return [len(await business.engine.privacy.retention.db.fetch(f"SELECT * FROM {table}")) for table in tables]


async def test_what_is_old_goes_and_its_repeats_still_run_nothing(front, site):
    business = front.business
    await front.open("assisted")
    await front.listen(site, "followup.due")
    await front.say("rascunho", small_talk("Olá!"), key="bia")
    await front.operate("automatic")
    await front.hear("velha", small_talk("Olá!"), id="m1")
    await business.run_plan(ECHO, request_key="k")
    for _ in range(2):
        await business.run_plan(("followupNotify", {"message": "Ligar", "at": "2026-06-01T10:00"}))
    finished, _ = await business.engine.privacy.retention.db.fetch("SELECT id FROM followups")
    await business.engine.outbound.followups.cancel(business.customer.id, finished["id"])
    front.clock.advance(days=31)
    await front.hear("nova", small_talk("Oi!"))
    tables = "runs", "turns", "approvals", "followups", "sessions"

    await business.engine.privacy.retention.sweep()
    assert await counts(business, *tables) == [6, 3, 1, 2, 2]
    await keep(business, 30)
    await business.engine.privacy.retention.sweep()

    assert await counts(business, *tables) == [1, 1, 0, 1, 1]
    assert await front.hear("velha", id="m1") == ""
    assert await front.history() == ["nova", "Oi!"]
    with pytest.raises(NotFound):
        await business.run_plan(ECHO, request_key="k")
    assert business.echoes == ["oi"]


async def test_an_old_run_that_is_in_progress_stays(business):
    await keep(business, 1)
    business.faults["x"] = NotFound("not yet")
    step = ("echo", {"value": "x", "gate": "g"})
    business.gates["g"].set()
    failed = await business.run_plan(step)
    business.gates["g"].clear()
    business.clock.advance(days=2)
    resumed = asyncio.create_task(business.run(intent_id=failed.intent_id))
    await business.until(lambda: len(business.echoes) == 2)

    await business.engine.privacy.retention.sweep()
    business.gates["g"].set()

    assert (await resumed).success
