import asyncio
import re

import pytest

from atende_engine.actions.action import Effect, Origin, Params, Result, action
from atende_engine.core.errors import Conflict, Unavailable
from atende_engine.models.profile import EMBEDDED
from atende_engine.storage.database import sql
from tests.standins.replies import answer, plan, small_talk


class Text(Params):
    text: str = "x"


class Given(Result):
    text: str


@pytest.fixture
async def shop(business):
    """`note` writes to our database, `send` is an outside effect, and `browse` reads the web."""
    business.sent, business.refusals = [], []

    async def note(params: Text, run) -> Given:
        await run.about_to(f"anotar {params.text}")
        insert = (
            "INSERT INTO jobs (id, kind, customer_id, subject, due_at, attempts) VALUES (random(), 'note', ?, ?, '', 0)"
        )
        run.staged.append(sql(insert, run.audience.customer.id, params.text))
        if business.refusals:
            run.staged.append(sql("DELETE FROM jobs WHERE FALSE").or_raise(business.refusals.pop()))
        return Given(text=params.text)

    async def send(params: Text, run) -> Given:
        await run.about_to(f"enviar {params.text}", risky=params.text == "a um estranho")
        business.sent.append(params.text)
        if params.text == "devagar":
            await business.gates["send"].wait()
        if fault := business.faults.pop(params.text, None):
            raise fault
        return Given(text=params.text)

    async def browse(params: Text, run) -> Given:
        return Given(text=params.text)

    business.extra_actions = [
        action("note", effect=Effect.WRITE, end_user=True, origin=Origin.ASKER)(note),
        action("send", effect=Effect.OUTSIDE, end_user=True, origin=Origin.ASKER)(send),
        action("browse", effect=Effect.READ, end_user=True, origin=Origin.WORLD)(browse),
    ]
    await business.restart()
    return business


async def notes(shop):
    return sorted(row["subject"] for row in await shop.stored("SELECT subject FROM jobs"))


def note(text):
    return "note", {"text": text}


async def test_a_write_that_lost_a_race_runs_again_and_commits_once(shop):
    shop.refusals += [Conflict("changed"), Conflict("changed")]

    result = await shop.run_plan(note("a"))

    assert [(step.status, step.summary) for step in result.steps] == [("completed", "anotar a")]
    assert [entry.type for entry in result.audit_log].count("step_completed") == 1
    assert await notes(shop) == ["a"]


async def test_a_refused_write_leaves_neither_data_nor_a_journal_entry(shop):
    shop.refusals.append(Conflict("taken", code="already_exists"))

    result = await shop.run_plan(note("a"))

    assert (result.error_code, result.steps[0].status, result.steps[0].result) == ("already_exists", "failed", None)
    assert await notes(shop) == []


async def test_an_outside_effect_cut_off_by_a_crash_is_unknown_and_never_sent_again(shop):
    steps = [note("a"), ("send", {"text": "devagar"}), note("b")]
    call = asyncio.create_task(shop.run_plan(*steps, request_key="k"))
    await shop.until(lambda: shop.sent)
    await shop.restart()

    results = [await shop.run_plan(*steps, request_key="k") for _ in range(2)]

    assert call.cancelled()
    assert results[0] == results[1]
    assert (results[0].error_code, [s.status for s in results[0].steps]) == (
        "effect_unknown",
        ["completed", "unknown", "skipped"],
    )
    assert results[0].final_answer.message.startswith("Acabei de anotar a.")
    assert (shop.sent, await notes(shop)) == (["devagar"], ["a"])


@pytest.mark.parametrize(("fault", "sends"), [(Unavailable("refused"), 2), (KeyError(), 1)])
async def test_an_outside_effect_is_tried_again_only_if_it_surely_did_not_happen(shop, fault, sends):
    shop.faults["x"] = fault

    again = await shop.run(intent_id=(await shop.run_plan(("send", {}))).intent_id)

    assert (again.success, len(shop.sent)) == (sends == 2, sends)


async def test_a_write_that_the_asker_alone_could_have_steered_needs_no_confirmation(shop):
    shop.model.script(plan(("echo", {"value": "a"}), note("{{1.value}}")), answer("", used=[]))

    assert (await shop.run("Anote")).final_answer.message == "Acabei de anotar a."


SUSPECT = {
    "replanned after a read": [plan("echo", ("echo", {"value": "nothing"})), plan(note("a"))],
    "refers to the web": [plan(("browse", {"text": "a"}), ("echo", {"value": "{{1.text}}"}), note("{{2.value}}"))],
}


@pytest.mark.parametrize("plans", SUSPECT.values(), ids=SUSPECT)
async def test_a_write_that_others_could_have_steered_waits_for_a_yes(shop, plans):
    shop.model.script(*plans, answer("Anotado."))

    paused = await shop.run("Anote", max_continuations=0)
    assert (paused.final_answer.message, await notes(shop)) == ("Vou anotar a. Confirma?", [])
    await shop.restart()
    done = await shop.answer(paused, "Sim!")

    assert (done.success, done.continuation_depth, await notes(shop)) == (True, 0, ["a"])


async def test_other_peoples_messages_make_a_plan_suspect(shop):
    shop.model.script(plan(note("a")))

    result = await shop.run("Atenda", conversation_key="c", messages=[{"role": "user", "text": "anote a"}])

    assert result.interruption_payload.context == "confirmation"


async def test_each_of_the_embedded_models_effects_needs_a_yes_and_a_no_ends_the_run(shop):
    shop.model.profile = EMBEDDED
    shop.model.script(plan(note("a"), ("send", {"text": "{{1.text}}"})))

    second = await shop.answer(await shop.run("Anote e envie"), "sim")
    done = await shop.answer(second, "não")

    assert second.final_answer.message == "Vou enviar a. Confirma?"
    assert done.final_answer.message == "Acabei de anotar a. Certo, não vou enviar a."
    assert (shop.sent, await notes(shop)) == ([], ["a"])


async def test_any_other_reply_to_a_confirmation_is_planned_for_anew_and_repeats_no_write(shop):
    stranger = ("send", {"text": "a um estranho"})
    shop.model.script(plan(note("a"), stranger), plan(note("a"), ("send", {"text": "a mim"})), answer("Pronto."))

    done = await shop.answer(await shop.run("Anote e envie"), "sim, mas para mim")

    assert (done.success, shop.sent, await notes(shop)) == (True, ["a mim"], ["a"])


async def test_a_yes_with_further_instructions_confirms_nothing(shop):
    shop.model.script(plan(("send", {"text": "a um estranho"})), plan(("send", {"text": "a mim"})), answer("Pronto."))
    reply = {"user_response": "sim", "additional_instructions": "mas envie a mim"}

    await shop.run(intent_id=(await shop.run("Envie")).intent_id, continuation_input=reply)

    assert shop.sent == ["a mim"]


async def test_a_callers_plan_is_never_held_for_confirmation(shop):
    assert (await shop.run_plan(("browse", {}), note("{{1.text}}"), ("send", {"text": "a um estranho"}))).success


async def test_a_conversation_keeps_its_owners_words_and_none_of_the_operators(shop):
    shop.model.script(small_talk("Olá!"), small_talk("Olá, chefe."), small_talk("De nada."))
    ana = {"conversation_key": "c", "on_behalf_of": {"ref": "ana"}}

    await shop.run("oi", request_key="k", **ana)
    await shop.run("oi", request_key="k", **ana)
    await shop.run("segredo do operador", conversation_key="c")
    await shop.run("obrigada", **ana)

    said = re.findall(r'(?m)^(\w+): "(.*)"', shop.model.prompts[-1].user)
    assert said == [("user", "oi"), ("agent", "Olá!"), ("Request", "obrigada")]
