import asyncio
from datetime import UTC, date, datetime
from types import SimpleNamespace

import pytest

from atende_engine.core.errors import Unavailable
from atende_engine.models.chat import ModelError, Usage
from atende_engine.search.web import web_search
from atende_engine.tenancy.customers import Customers, NewCustomer
from atende_engine.tenancy.usage import BudgetExceeded, Period, UsageCounter
from tests.standins.providers import ProviderStandIn, Raw, gemini_reply
from tests.standins.replies import question_plan, small_talk

DAY = date(2026, 3, 10)


async def report(business, **period):
    return await business.engine.tenancy.spending.report(business.customer, Period(**period))


async def with_budget(business, dollars):
    business.customer = await business.engine.tenancy.customers.create(
        NewCustomer(name="Loja", monthly_budget_usd=dollars)
    )


async def test_calls_are_summed_across_a_restart_and_unknown_prices_stay_apart(business):
    business.model.script(small_talk("Olá"), ModelError("cut off", usage=Usage(5, 1, 0.002)), small_talk("Olá"))
    await business.run("oi")
    await business.run("oi")
    await business.restart()
    business.clock.advance(days=1)
    business.model.usage = Usage(7, 2, None)
    await business.run("oi")

    found = await report(business)
    totals = {"calls": 3, "unpriced_calls": 1, "input_tokens": 112, "output_tokens": 13, "cost_usd": 0.003}
    assert found["totals"] == totals
    assert [(row["day"], row["cost_usd"]) for row in found["data"]] == [("2026-03-10", 0.003), ("2026-03-11", None)]
    assert (await report(business, to="2026-03-10"))["totals"]["calls"] == 2


async def test_a_call_that_nobody_waited_for_is_unpriced(business):
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(0), business.engine.tenancy.spending.call(business.customer, "openai:slow"):
            await asyncio.sleep(1)
    assert (await report(business))["totals"]["unpriced_calls"] == 1


async def test_a_search_by_gemini_is_counted_and_needs_a_budget(business, monkeypatch):
    search = ("webSearchV4", {"query": "chuva"})
    monkeypatch.setattr(
        "atende_engine.engine.web_search", lambda settings, _: web_search(settings, {"GEMINI_API_KEY": "k"})
    )
    with ProviderStandIn() as provider:
        business.settings = {"model": "google:flash", "model_base_url": provider.url}
        await business.restart()
        provider.script(Raw(200, gemini_reply("Chove.")))
        assert (await business.run_plan(search)).success
        [row] = (await report(business))["data"]
        assert (row["model"], row["unpriced_calls"], row["input_tokens"]) == ("google:flash", 1, 100)
        await with_budget(business, 0)
        assert (await business.run_plan(search)).error_code == "budget_exceeded"


async def test_a_spent_budget_refuses_only_what_needs_a_model(business):
    await with_budget(business, 0.002)
    business.model.script(small_talk("Olá"), question_plan("Qual?"))
    first, paused = await business.run("oi", request_key="k"), await business.run("troca")

    with pytest.raises(BudgetExceeded):
        await business.run("oi")
    with pytest.raises(BudgetExceeded):
        await business.answer(paused, "a mesa")
    assert (await business.run(intent_id=paused.intent_id)).interrupted
    assert (await business.run("oi", request_key="k")).intent_id == first.intent_id
    assert (await business.run_plan(("echo", {"value": 1}))).success
    assert len(business.model.prompts) == 2


async def test_a_run_stopped_by_the_budget_goes_on_in_the_customers_next_month(business):
    await with_budget(business, 0.001)
    business.model.script("not a plan", small_talk("Olá"))
    stopped = await business.run("oi")
    assert (stopped.error_code, stopped.metrics.total_llm_calls) == ("budget_exceeded", 1)

    business.clock.now = datetime(2026, 4, 1, 2, tzinfo=UTC)
    with pytest.raises(BudgetExceeded) as refusal:
        await business.run(intent_id=stopped.intent_id)
    assert refusal.value.retry_after == 3600
    business.clock.advance(hours=1)
    assert (await business.run(intent_id=stopped.intent_id)).success


@pytest.mark.parametrize("was_stored", [False, True])
async def test_a_batch_whose_commit_failed_counts_once(db, customer, was_stored):
    async def lose_connection(*commit):
        flaky.commit = db.commit
        if was_stored:
            await db.commit(*commit)
        raise Unavailable("the database is gone")

    flaky = SimpleNamespace(commit=lose_connection)
    usage_counter, replica = UsageCounter(flaky), UsageCounter(db)
    for each in (usage_counter, usage_counter, replica):
        each.add(customer.id, DAY, "a:b", Usage(1, 1, 0.5))
        await each.flush()
    assert (await UsageCounter(db).read(customer.id, DAY, DAY))["2026-03-10", "a:b"]["calls"] == 3


async def test_neither_a_deleted_customer_nor_absurd_counts_hold_up_the_others(db, clock, customer, other_customer):
    usage_counter = UsageCounter(db)
    usage_counter.add(other_customer.id, DAY, "a:b", Usage(1, 1, 0.5))
    usage_counter.add(customer.id, DAY, "a:b", Usage(10**30, -1, float("inf")))
    await Customers(db, clock).delete(other_customer.id)
    await usage_counter.flush()
    assert (await UsageCounter(db).read(customer.id, DAY, DAY))["2026-03-10", "a:b"]["unpriced_calls"] == 1


async def test_one_customers_stuck_commit_does_not_hold_up_anothers_budget(db):
    began, ended = asyncio.Event(), asyncio.Event()

    async def stuck(*_):
        began.set()
        await ended.wait()

    usage_counter = UsageCounter(SimpleNamespace(fetch=db.fetch, commit=stuck))
    usage_counter.add("slow", DAY, "a:b", Usage(1, 1, None))
    flushing = asyncio.create_task(usage_counter.flush())
    await began.wait()
    usage_counter.add("other", DAY, "a:b", Usage(1, 1, None))

    async with asyncio.timeout(10):
        assert (await usage_counter.read("other", DAY, DAY))["2026-03-10", "a:b"]["calls"] == 1
    ended.set()
    await flushing
