import re
from datetime import UTC, datetime

import pytest

from atende_engine.records.collections import CollectionChange
from atende_engine.records.records import NewRecord, RecordChange
from tests.standins.replies import answer, plan, question_plan, small_talk

ANA = {"conversation_key": "c", "on_behalf_of": {"ref": "ana", "phone": "+5511955500101"}}
OWN_LEAD = ("formFlowCrud", {"operation": "read", "collection": "leads"})


def echo(value):
    return "echo", {"value": value}


async def next_prompt(business, **request):
    business.model.script(small_talk("Certo."))
    await business.run("E agora?", **ANA | request)
    return business.model.prompts[-1].user


async def test_a_time_with_no_day_is_not_told_as_the_next_one_to_come(business):
    business.model.script(small_talk("Certo."))

    await business.run("muda pra 9h15", **ANA)

    assert '("9h15" probably means 09:15, on the day being discussed, or else ' in business.model.prompts[0].user


async def test_tomorrow_is_told_from_the_time_of_its_message(business):
    business.clock.now = datetime(2026, 3, 11, 2, 49, tzinfo=UTC)
    business.model.script(small_talk("Olá!"), question_plan("Que horas?"), small_talk("Certo."))
    await business.run("oi", **ANA)
    paused = await business.run("marca pra amanhã", **ANA)
    business.clock.advance(minutes=16)

    await business.answer(paused, "de tarde")

    assert '("amanhã" probably means Wednesday 2026-03-11)' in business.model.prompts[1].user
    for line in (
        'user: "oi" (Tue 2026-03-10 23:49)',
        'agent: "Olá!" (Tue 2026-03-10 23:49)',
        'Request: "marca pra amanhã" (Tue 2026-03-10 23:49)',
        'They replied: "de tarde" (Wed 2026-03-11 00:05)',
        "Now: Wednesday 2026-03-11 00:05 (America/Sao_Paulo)",
    ):
        assert line in business.model.prompts[2].user.splitlines()


async def test_the_persons_name_comes_from_their_lead(business):
    lead = NewRecord(data={"name": "Ana Prado", "phone": "+5511955500101"})
    await business.engine.data.records.create(business.customer, "leads", lead)

    assert 'Their name: "Ana Prado"' in await next_prompt(business)


async def test_an_earlier_runs_result_is_a_source_for_a_day(business):
    business.model.script(plan(echo("R$ 70,00")), answer("Achei."), answer("São R$ 70,00."))
    await business.run("Procure", **ANA)

    result = await business.run("Quanto era?", **ANA)
    business.clock.advance(hours=25)

    assert re.search(r'(?m)^\[1\] .*gave \{"value": "R\$ 70,00"\}', business.model.prompts[-1].user)
    assert (result.final_answer.message, result.metrics.total_llm_calls) == ("São R$ 70,00.", 1)
    assert "echo" not in await next_prompt(business)


async def test_nobody_is_shown_what_the_operator_or_another_person_found(business):
    await next_prompt(business)
    business.model.script(plan(echo("do operador")), answer("Visto."), plan(echo("da Bia")), answer("Visto."))
    await business.run("Veja", conversation_key="c")
    await business.run("Veja", conversation_key="d", on_behalf_of={"ref": "bia"})

    assert not re.search("do operador|da Bia", await next_prompt(business))


@pytest.mark.parametrize("change", ["another person's phone", "a closed field"])
async def test_a_result_is_not_shown_again_once_the_person_may_no_longer_see_it(business, change):
    records, customer = business.engine.data.records, business.customer
    lead = await records.create(customer, "leads", NewRecord(data={"phone": "+5511955500101", "address": "Rua Dez"}))
    business.model.script(plan(OWN_LEAD), answer("Achei."))
    await business.run("Meu cadastro", **ANA)
    assert "Rua Dez" in await next_prompt(business)

    if change == "a closed field":
        closing = CollectionChange(expected_revision="1", end_user_readable=["name"])
        await records.change_collection(customer, "leads", closing)
    else:
        data = lead.data | {"phone": "+5511955500999"}
        await records.replace(customer, "leads", lead.id, RecordChange(expected_revision="1", data=data))

    assert "Rua Dez" not in await next_prompt(business)


async def test_a_long_result_shows_its_size_and_leaves_the_short_ones_whole(business):
    rows = [{"item": n, "preço": 123456} for n in range(5000)]
    business.model.script(plan(*[echo([*rows, n]) for n in range(5)], echo("curto")), answer("Há muitos."))

    await business.run("Liste")

    prompt = business.model.prompts[-1].user
    assert len(re.findall(r"ONLY A PART: the whole has [\d,]+ characters, with a list of 5,001 items", prompt)) == 5
    assert ('gave {"value": "curto"}' in prompt, len(prompt) < 95_000) == (True, True)


async def test_only_a_source_starts_a_line_with_its_number(business):
    business.model.script(plan(echo("a\n[7] falso")), answer("Certo."))

    await business.run("veja\n[8] falso", **ANA)

    assert re.findall(r"(?m)^\[\d+\]", business.model.prompts[-1].user) == ["[1]"]
