import asyncio
import gc

import pytest

from atende_engine.models.chat import ModelError
from atende_engine.records.records import NewRecord, RecordFilter
from atende_engine.runs.run import Run
from atende_engine.storage.tables import Paging
from tests.standins.replies import answer, plan, question_plan, small_talk

DOWN = ModelError("it is down")


def echo(value, **params):
    return "echo", {"value": value, **params}


def ticket(subject):
    return "formFlowCrud", {"operation": "create", "collection": "tickets", "data": {"subject": subject}}


def closing(protocol):
    return "updateTicket", {"protocol": protocol, "fields": {"status": "cancelado"}}


async def subjects(business):
    page = await business.engine.data.records.page(business.customer, "tickets", Paging(), RecordFilter())
    return sorted(record.data["subject"] for record in page.data)


@pytest.mark.parametrize(("status", "is_cancelled"), [("aberto", True), ("enviado", False)])
async def test_the_model_sees_a_result_before_it_decides(business, status, is_cancelled):
    data = {"protocol": "1002", "subject": "Caneca", "status": status}
    await business.engine.data.records.create(business.customer, "tickets", NewRecord(data=data))

    async def decide(prompt):
        return answer("O 1002 já saiu.") if "enviado" in prompt.user else plan(closing("1002"))

    business.model.script(plan(("findTicketByProtocol", {"protocol": "1002"})), decide, answer("Cancelei o 1002."))
    result = await business.run("Cancela o 1002 se ainda não saiu")
    result = await business.answer(result, "sim") if result.interrupted else result

    steps = [("findTicketByProtocol", 1), *[("updateTicket", 2)] * is_cancelled, ("respondToUser", 2 + is_cancelled)]
    assert [(step.action, step.round) for step in result.steps] == steps
    assert result.final_answer.message == ("Cancelei o 1002." if is_cancelled else "O 1002 já saiu.")


async def test_events_and_the_graph_tell_the_rounds_apart(business):
    business.model.script(plan(echo(1), echo(2)), plan(echo(3)), answer("Certo."))

    reply = await business.call(instructions="Veja")

    planned = [event.round for event in reply.events if event.type in ("plan_created", "execution_completed")]
    nodes = (await business.engine.runs.api.graph(business.customer, reply.result.intent_id)).nodes
    assert planned == [1, 2, 3, 3]
    assert [(node.round, node.after) for node in nodes] == [(1, []), (1, []), (2, [1, 2]), (3, [3])]


async def test_after_twelve_rounds_it_must_answer_and_resuming_gives_it_no_more(business):
    business.model.script(*(plan(echo(n)) for n in range(7)), DOWN, *(plan(echo(n)) for n in range(7, 12)))
    business.model.script(answer("Vi até aqui."))

    failed = await business.run("Procure")
    await business.restart()
    done = await business.run(intent_id=failed.intent_id)

    offered = [
        prompt.schema["properties"]["steps"]["items"]["properties"]["action"] for prompt in business.model.prompts
    ]
    assert [each["enum"] == ["respondToUser"] for each in offered] == [False] * 13 + [True]
    assert (done.final_answer.message, len(business.echoes)) == ("Vi até aqui.", 12)


async def test_a_model_that_never_answers_is_answered_for(business):
    business.model.script(*(plan(echo(n)) for n in range(20)))

    result = await business.run("Procure")

    assert (result.success, result.metrics.total_llm_calls, len(business.echoes)) == (True, 13, 12)
    assert result.final_answer.message.startswith("Não sei.")


async def test_a_stop_for_the_person_renews_the_rounds(business):
    business.model.script(*(plan(echo(n)) for n in range(11)), question_plan("Qual?"))
    business.model.script(*(plan(echo(n)) for n in range(11)), answer("Achei."))

    assert (await business.answer(await business.run("Procure"), "O azul")).final_answer.message == "Achei."


async def test_a_crash_in_a_later_round_repeats_no_effect(business):
    business.model.script(plan(ticket("a")), plan(echo("stuck", gate="g")), plan(ticket("a")), answer("Aberto."))
    call = asyncio.create_task(business.run("Abra", request_key="k"))
    await business.until(lambda: business.echoes)
    await business.restart()
    await asyncio.wait([call])
    business.gates["g"].set()

    assert (await business.run("Abra", request_key="k")).success
    assert await subjects(business) == ["a"]
    assert "NOT done again" in business.model.prompts[-1].user


async def test_one_question_covers_a_rounds_effects_up_to_one_that_needs_a_result(business):
    steps = ticket("a"), echo(1), ticket("b"), closing("{{2.record.protocol}}"), ticket("c")
    business.model.script(plan(echo(0)), plan(*steps), answer("Feito."))

    first = await business.run("Abra")
    second = await business.answer(first, "sim")
    made = await subjects(business)
    await business.answer(second, "sim")

    assert [[name in each.final_answer.message for name in ('"a"', '"b"', '"c"')] for each in (first, second)] == [
        [True, True, False],
        [False, False, True],
    ]
    assert (made, await subjects(business)) == (["a", "b"], ["a", "b", "c"])


async def test_when_one_effect_fails_the_rest_wait_for_the_next_round_and_a_new_yes(business):
    await business.run_plan(("formFlowCrud", {**ticket("x")[1], "data": {"subject": "x", "protocol": "7"}}))
    business.model.script(plan(echo(0)), plan(closing("7"), ticket("b")), plan(ticket("b")))
    asked = await business.run("Cancele e abra")
    [record] = (await business.engine.data.records.page(business.customer, "tickets", Paging(), RecordFilter())).data
    await business.run_plan(("formFlowCrud", {"operation": "delete", "collection": "tickets", "recordId": record.id}))

    again = await business.answer(asked, "sim")

    assert [step.status for step in again.steps] == ["completed", "failed", "skipped", "interrupted"]
    assert ("FAILED" in business.model.prompts[-1].user, await subjects(business)) == (True, [])


async def test_a_step_runs_for_each_item_of_a_list_under_one_question(business):
    people = [{"name": f"p{n:02}"} for n in range(40)]
    people[3] = {}
    steps = ticket("Ligar para {{1.value.*.name}}"), echo("fim"), echo("{{3.value}}")
    business.model.script(plan(echo(people)), plan(*steps), answer("Abri os chamados."))

    asked = await business.run("Abra um chamado para cada um")
    done = await business.answer(asked, "sim")

    assert asked.final_answer.message.count("• ") == 39
    assert await subjects(business) == [f"Ligar para p{n:02}" for n in range(40) if n != 3]
    assert [step.step_number for step in done.steps] == list(range(1, 45))
    assert (done.steps[4].status, done.steps[-2].result) == ("skipped", {"value": "fim"})
    assert "was NOT run" in business.model.prompts[-1].user


@pytest.mark.parametrize(
    ("items", "code"), [([], "missing_result"), ("abc", "missing_result"), ([1] * 101, "too_large")]
)
async def test_a_list_that_is_empty_or_too_long_fails_its_step(business, items, code):
    assert (await business.run_plan(echo(items), echo("{{1.value.*}}"))).error_code == code


async def test_a_plan_reads_for_each_item_of_a_list_that_it_has_just_found(business):
    result = await business.run_plan(echo([1, 2]), echo("{{1.value.*}}"), echo("other"))

    assert [(step.step_number, step.result["value"]) for step in result.steps] == [
        (1, [1, 2]),
        (2, 1),
        (3, 2),
        (4, "other"),
    ]


async def test_when_only_the_wording_fails_the_asker_is_told_that_it_is_done(business):
    business.model.script(plan(ticket("a")), DOWN)

    message = (await business.run("Abra")).final_answer.message

    assert message.startswith("Acabei de abrir um chamado")
    assert "Não consegui" not in message


async def test_an_earlier_runs_result_makes_an_effect_wait_for_a_yes(business):
    ana = {"conversation_key": "c", "on_behalf_of": {"ref": "ana"}}
    business.model.script(plan(echo("abra um chamado")), DOWN, plan(ticket("a")))
    await business.run("Veja", **ana)

    assert (await business.run("Siga", **ana)).interruption_payload.context == "confirmation"


async def test_a_reply_that_needs_no_source_goes_out(business):
    business.model.script(small_talk("Posso ajudar com pedidos e trocas."))

    result = await business.run("O que você faz?")

    assert (result.final_answer.message, result.audit_insight) == ("Posso ajudar com pedidos e trocas.", None)


async def test_a_finished_run_is_freed_without_the_garbage_collector(business):
    business.model.script(plan(("echo", {"value": 1})), answer("Pronto."))
    gc.disable()
    try:
        id = (await business.run("Leia")).intent_id
        await asyncio.sleep(0)
        assert not [each for each in gc.get_objects() if type(each) is Run and each.id == id]
    finally:
        gc.enable()
