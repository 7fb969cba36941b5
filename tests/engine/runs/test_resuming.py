import asyncio
import re
from datetime import timedelta

import pytest

from atende_engine.actions.builtin.replies import interrupt_for_input, respond_to_user
from atende_engine.actions.builtin.search import rag_search
from atende_engine.core.errors import Conflict, NotFound, RateLimited, Unavailable
from atende_engine.runs.journal import Journal, RunInProgress
from atende_engine.storage.database import sql
from atende_engine.storage.leases import Leases
from atende_engine.storage.tables import Paging
from atende_engine.tenancy.customers import NewCustomer
from atende_engine.tenancy.secrets import Vault
from atende_engine.tenancy.tombstones import Tombstones

TWO_QUESTIONS = [("interruptForInput", {"question": "Um?"}), ("interruptForInput", {"question": "Dois?"})]
SLOW = [("echo", {"value": "a"}), ("echo", {"value": "{{1.value}}b", "gate": "slow"})]


async def only_run(business):
    [run] = (await business.engine.runs.api.page(business.customer.id, Paging())).data
    return run


async def started_slow(business, **request):
    call = asyncio.create_task(business.run_plan(*SLOW, **request))
    await business.until(lambda: "ab" in business.echoes)
    return call


async def test_a_finished_run_returns_its_stored_result(business):
    result = await business.run_plan(("echo", {"value": 1}))
    await business.restart()

    assert await business.run(intent_id=result.intent_id) == result
    assert business.echoes == [1]


async def test_a_paused_run_returns_its_question_and_goes_on_after_a_restart(business):
    paused = await business.run_plan(("echo", {"value": 1}), TWO_QUESTIONS[0], ("echo", {"value": 2}))
    await business.restart()

    assert await business.run(intent_id=paused.intent_id) == paused
    assert (await business.answer(paused, "sim")).success
    assert business.echoes == [1, 2]


async def test_a_run_cut_off_by_a_stop_goes_on_from_its_first_unfinished_step(business):
    await started_slow(business)
    await business.restart()
    crashed = await only_run(business)
    business.gates["slow"].set()

    assert (crashed.status, crashed.error_code) == ("failed", "crashed")
    assert (await business.run(intent_id=crashed.id)).success
    assert business.echoes == ["a", "ab", "ab"]


async def test_a_slow_step_is_not_taken_for_dead(business, clock):
    call = await started_slow(business)
    clock.advance(minutes=5)

    with pytest.raises(RunInProgress):
        await business.run(intent_id=(await only_run(business)).id)
    business.gates["slow"].set()
    assert (await call).success


async def test_a_lease_lapses_unless_renewed_and_its_old_worker_is_fenced_out(db, clock, customer):
    journal = Journal(db, clock, Tombstones(Vault("key")), Leases(db, clock))
    fields = {"end_user": None, "task": {"instructions": "oi"}, "default_language": "pt", "max_continuations": 4}
    old = journal.new(customer.id, {**fields, "has_fixed_plan": False})
    await journal.create(old)
    clock.advance(seconds=20)
    await journal.renew([old])
    clock.advance(seconds=20)
    assert journal.is_leased(await journal.load(customer.id, old.id))

    clock.advance(seconds=10)
    new = await journal.load(customer.id, old.id)
    assert not journal.is_leased(new)
    await journal.save(new)
    with pytest.raises(RunInProgress):
        await journal.save(old)


async def test_a_customers_stuck_commit_does_not_stop_the_renewal_of_anothers_lease(db, clock, customer, monkeypatch):
    journal = Journal(db, clock, Tombstones(Vault("key")), Leases(db, clock, timedelta(seconds=0.6)))
    fields = {"end_user": None, "task": {"instructions": "oi"}, "default_language": "pt", "max_continuations": 4}
    runs = [journal.new(id, {**fields, "has_fixed_plan": False}) for id in ("stuck", customer.id)]
    freed, renewed = asyncio.Event(), asyncio.Queue()

    async def commit(customer_id, *statements):
        await (freed.wait() if customer_id == "stuck" else renewed.put(customer_id))

    monkeypatch.setattr(db, "commit", commit)
    keeping = asyncio.create_task(journal.leases.keep(lambda: journal.renew(runs)))
    try:
        async with asyncio.timeout(5):
            assert [await renewed.get(), await renewed.get()] == [customer.id] * 2
    finally:
        freed.set()
        keeping.cancel()


async def test_steps_stored_before_they_declared_their_speech_still_ask_and_answer(db, clock, customer):
    journal = Journal(db, clock, Tombstones(Vault("key")), Leases(db, clock))
    steps = [interrupt_for_input.step(1, {}), rag_search.step(2, {}), respond_to_user.step(3, {})]
    fields = {"end_user": None, "task": {"instructions": "oi"}, "default_language": "pt", "max_continuations": 4}
    run = journal.new(customer.id, {**fields, "has_fixed_plan": False, "pending": steps})
    await journal.create(run)
    run.finished = steps
    await journal.save(run)
    for table in ("runs", "steps"):
        for row in await db.fetch(f"SELECT body FROM {table}"):
            older, found = re.subn(r'"speech":[^,]+,', "", row["body"])
            assert found
            await db.commit(run.customer_id, sql(f"UPDATE {table} SET body = ? WHERE body = ?", older, row["body"]))

    loaded = await journal.load(customer.id, run.id)

    assert [step.speech for step in loaded.pending + loaded.finished] == ["question", None, "answer"] * 2


async def test_a_caller_who_leaves_does_not_cancel_the_run(business):
    call = await started_slow(business, request_key="k")
    call.cancel()
    business.gates["slow"].set()

    assert (await business.run_plan(*SLOW, request_key="k")).success
    assert business.echoes == ["a", "ab"]


async def test_runs_whose_callers_left_still_count_as_in_progress(business):
    business.settings = {"customer_calls_in_progress": 1}
    await business.restart()
    (await started_slow(business)).cancel()

    with pytest.raises(RateLimited):
        await business.run_plan(("echo", {}))


async def test_a_run_that_cannot_be_saved_is_an_error_and_not_a_failed_run(business, monkeypatch):
    async def full_disk(*_):
        raise Unavailable("the disk is full")

    call = await started_slow(business)
    monkeypatch.setattr(Journal, "save", full_disk)
    business.gates["slow"].set()

    with pytest.raises(Unavailable, match="the disk is full"):
        await call


async def test_one_request_key_sent_ten_times_at_once_runs_once(business):
    results = await asyncio.gather(*(business.run_plan(("echo", {"value": 1}), request_key="k") for _ in range(10)))

    assert all(result == results[0] for result in results)
    assert business.echoes == [1]


async def test_a_repeated_key_goes_on_with_a_failed_run(business):
    business.faults["x"] = Unavailable("down")

    failed = await business.run_plan(("echo", {"value": "x"}), request_key="k")
    again = await business.run_plan(("echo", {"value": "x"}), request_key="k")

    assert (failed.success, again.success, again.intent_id) == (False, True, failed.intent_id)


@pytest.mark.parametrize("difference", [{"instructions": "outra"}, {"on_behalf_of": {"ref": "bia"}}])
async def test_a_key_with_a_different_request_is_refused(business, difference):
    await business.run_plan(("echo", {}), request_key="k")

    with pytest.raises(Conflict) as refusal:
        await business.run_plan(("echo", {}), request_key="k", **difference)
    assert refusal.value.code == "request_key_reused"


async def test_a_retried_answer_does_not_answer_the_next_question(business):
    paused = await business.run_plan(*TWO_QUESTIONS)

    replies = [await business.answer(paused, "sim", request_key="answer-1") for _ in range(2)]

    assert [(reply.final_answer.message, reply.continuation_depth) for reply in replies] == [("Dois?", 1)] * 2


async def test_of_two_answers_that_arrive_together_one_wins(business):
    paused = await business.run_plan(TWO_QUESTIONS[0], ("echo", {"value": "{{1.userResponse}}"}))

    outcomes = await asyncio.gather(*(business.answer(paused, text) for text in "ab"), return_exceptions=True)

    assert sorted(isinstance(outcome, Conflict) for outcome in outcomes) == [False, True]
    assert len(business.echoes) == 1


async def test_a_late_answer_that_names_its_pause_does_not_answer_the_next(business):
    paused = await business.run_plan(*TWO_QUESTIONS)
    reply = {"user_response": "sim", "pause_id": paused.pause_id}
    await business.run(intent_id=paused.intent_id, continuation_input=reply)

    with pytest.raises(Conflict, match="already been answered"):
        await business.run(intent_id=paused.intent_id, continuation_input=reply)


async def test_an_answer_to_a_run_that_is_not_paused_is_refused(business):
    with pytest.raises(Conflict) as refusal:
        await business.answer(await business.run_plan(("echo", {})), "sim")
    assert refusal.value.code == "not_interrupted"


@pytest.mark.parametrize("owner", [None, {"ref": "ana"}])
async def test_to_an_end_user_anybody_elses_run_is_missing(business, owner):
    result = await business.run_plan(*TWO_QUESTIONS, on_behalf_of=owner)

    with pytest.raises(NotFound):
        await business.run(intent_id=result.intent_id, on_behalf_of={"ref": "bia"})


async def test_another_customers_run_is_missing(business):
    result = await business.run_plan(("echo", {}))
    business.customer = await business.engine.tenancy.customers.create(NewCustomer(name="Outra"))

    with pytest.raises(NotFound):
        await business.run(intent_id=result.intent_id)


async def test_a_run_keeps_the_audience_it_began_with(business):
    business.model.script({"language": "pt", "steps": [{"action": "interruptForInput", "params": {"question": "?"}}]})
    business.model.script({"language": "pt", "steps": [{"action": "operatorEcho"}]})
    paused = await business.run("oi", on_behalf_of={"ref": "ana"})

    assert (await business.answer(paused, "sim")).error_code == "forbidden"
