from datetime import date

import pytest

from atende_engine.core.errors import Conflict, Invalid, NotFound
from atende_engine.insights.gist import gist
from atende_engine.insights.questions import NewAnswer
from atende_engine.models.chat import ModelError
from atende_engine.privacy.people import Subject
from atende_engine.storage.database import sql
from atende_engine.tenancy.customers import CustomerChange
from atende_engine.tenancy.usage import Period
from atende_engine.turns.operator import OperatorMessage
from tests.standins.replies import answer, question_plan, search_plan, small_talk

HELLO = small_talk("Olá!")
DONT_KNOW = answer("Não sei.", used=(), unanswered=True)
HANDOFF = answer("Vou chamar alguém.", used=(), handoff=True)
PARKING = NewAnswer(title="Vocês têm estacionamento?", text="Sim, gratuito, na rua de trás.")


async def report(front, **period):
    return await front.engine.insights.report(front.customer, Period.model_validate(period))


async def reasons(front, **period):
    return {each.reason: each.count for each in (await report(front, **period))["handoffs"]}


async def groups(front):
    return (await report(front))["unanswered"]


async def give(front, group, answer=PARKING):
    return await front.engine.insights.questions.answer(front.customer.id, group.id, answer)


async def test_a_conversation_counts_once_in_a_period_and_on_each_of_its_days(front):
    await front.open()
    front.clock.advance(hours=11)  # 23:00 in São Paulo, and the next day in UTC.
    await front.say("Oi", HELLO)
    await front.say("Oi", HELLO)
    front.clock.advance(hours=2)
    await front.say("Quero um atendente", HANDOFF)
    await front.say("Oi", HELLO, key="bia")
    await front.say("Oi", HELLO, key="console:1")
    found = await report(front)
    assert (found["from"], found["to"], found["counted_since"]) == ("2026-03-05", "2026-03-11", "2026-03-10")
    assert (found["conversations"], found["without_a_person"]) == (2, 1)
    assert [(day.conversations, day.without_a_person) for day in found["days"]] == [(0, 0)] * 5 + [(1, 1), (2, 1)]
    assert await reasons(front, to="2026-03-10") == {}


async def test_each_conversation_has_its_first_reason_for_a_person(front):
    await front.open()
    await front.say("Oi", HELLO)
    await front.take_over()
    await front.say("Quero um atendente", HANDOFF, key="bia")
    await front.say("Tem wifi?", answer("Vou chamar alguém.", used=(), handoff=True, unanswered=True), key="caio")
    await front.say("Oi", ModelError("no", code="model_auth"), key="davi")
    await front.operate("assisted")
    await front.say("Oi", HELLO, key="eva")
    front.clock.advance(days=1)
    await front.say("Alô?")
    assert await reasons(front) == dict.fromkeys(
        ["taken_over", "asked_for_a_person", "unanswered", "failure", "approval"], 1
    )
    assert await reasons(front, **{"from": "2026-03-11"}) == {"already_with_a_person": 1}
    assert [group.question for group in await groups(front)] == ["Tem wifi?"]


async def test_an_operators_reply_is_a_takeover(front):
    await front.open()
    await front.say("Oi", HELLO)
    await front.engine.talk.operator.say(front.customer, (await front.record()).id, OperatorMessage(text="Oi, Ana"))
    assert await reasons(front) == {"taken_over": 1}


async def test_an_answer_closes_its_group_until_the_question_goes_unanswered_again(front):
    await front.open()
    await front.say("Aceitam cheque?", DONT_KNOW, key="davi")
    await front.say("Oi, sou a Ana Prado. Vocês têm estacionamento?", DONT_KNOW, user={"name": "Ana Prado"})
    await front.say("tem estacionamento aí?", DONT_KNOW, key="bia", id="repeated")
    await front.say("tem estacionamento aí?", key="bia", id="repeated")
    parking, cheque = await groups(front)
    assert (parking.count, len(parking.conversation_ids), cheque.count) == (2, 2, 1)

    document = await give(front, parking)
    assert (await give(front, parking)).id == document.id
    with pytest.raises(Conflict):
        await give(front, parking, NewAnswer(title="Tem?", text="Não."))
    assert await groups(front) == [cheque]
    await front.say("Onde estaciono?", search_plan("onde estacionar o carro"), answer("Na rua de trás."), key="eva")
    runs = [await front.engine.runs.api.get(front.customer.id, run.id) for run in await front.runs()]
    assert any(PARKING.text in str(run.result.steps) for run in runs)

    await front.say("Vocês têm estacionamento?", DONT_KNOW, key="caio")
    assert [group.count for group in await groups(front)] == [1, 1]
    await front.engine.data.documents.delete(front.customer.id, document.id)
    assert sum(group.count for group in await groups(front)) == 4


async def test_a_reply_to_the_agents_own_question_is_not_taken_for_the_question(front):
    await front.open()
    await front.say("Quanto é o frete?", question_plan("Para qual cidade?"))
    await front.say("Recife", DONT_KNOW)
    assert [group.question for group in await groups(front)] == ["Quanto é o frete?"]


async def test_another_customer_cannot_answer_a_question(front):
    await front.open()
    await front.say("Tem wifi?", DONT_KNOW)
    with pytest.raises(NotFound):
        await front.engine.insights.questions.answer("another", (await groups(front))[0].id, PARKING)


async def test_questions_are_exported_and_erased_and_their_group_lives_on(front):
    await front.open()
    await front.say("Vocês têm estacionamento?", DONT_KNOW)
    await front.say("Tem estacionamento?", DONT_KNOW, key="bia")
    await groups(front)
    ana = Subject(contact="usr_ana")
    exported = await front.engine.privacy.export.of(front.customer, ana)
    assert [each.text for each in exported.unanswered_questions] == ["Vocês têm estacionamento?"]
    await front.engine.privacy.erasure.erase(front.customer, ana)
    await front.say("tem estacionamento aí?", DONT_KNOW, key="caio")
    [group] = await groups(front)
    assert (group.count, group.other_wordings) == (2, ["tem estacionamento aí?"])


async def test_retention_removes_old_questions_and_counts(front):
    await front.open()
    await front.say("Tem wifi?", DONT_KNOW)
    front.clock.advance(days=3)
    await front.say("Aceitam cheque?", DONT_KNOW, key="bia")
    customers = front.engine.tenancy.customers
    await customers.replace(front.customer.id, CustomerChange(name="Loja", retention_days=2, expected_revision="1"))
    await front.engine.privacy.retention.sweep()
    found = await report(front)
    assert (found["conversations"], [group.question for group in found["unanswered"]]) == (1, ["Aceitam cheque?"])


@pytest.mark.parametrize(
    ("unpriced", "nanodollars", "cost"), [(0, 0, 0), (2, 0, None), (1, 0, None), (1, 5 * 10**8, 0.5)]
)
async def test_a_cost_that_is_not_known_is_not_zero(front, unpriced, nanodollars, cost):
    insert = "INSERT INTO model_usage VALUES (?, '2026-03-10', 'm', 'w', 1, 2, ?, 1, 1, ?)"
    await front.engine.insights.db.commit(front.customer.id, sql(insert, front.customer.id, unpriced, nanodollars))
    found = await report(front)
    assert (found["cost_usd"], found["unpriced_calls"]) == (cost, unpriced)


async def test_a_period_is_in_order_and_at_most_a_year(front):
    for period in ({"from": "2026-03-11"}, {"from": "2020-01-01"}):
        with pytest.raises(Invalid, match="from"):
            await report(front, **period)
    assert len((await report(front, to=date.min))["days"]) == 1


async def test_a_run_names_its_agent_and_version(front):
    await front.open()
    await front.say("Oi", HELLO)
    [run] = await front.runs()
    assert (run.agent_id, run.agent_version, run.conversation_id) == ("a", 1, (await front.record()).id)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Oi, bom dia! Tudo bem? Vocês abrem domingo?", "Vocês abrem domingo?"),
        ("boa tarde tem wifi", "Tem wifi"),
        ("Meu nome é Carla Dias, meu CPF é 529.982.247-25. Aceitam Unimed?", "Aceitam Unimed?"),
        ("sou a joão da silva e queria saber o preço", "Queria saber o preço"),
        ("Entregam no 01310-100? carla@example.com", "Entregam no …?"),
        ("Sou diabético, posso fazer o exame de 2026?", "Sou diabético, posso fazer o exame de 2026?"),
        ("Oi", "Oi"),
    ],
)
def test_a_suggested_title_leaves_out_greetings_and_who_asked(text, expected):
    assert gist(text, "João da Silva") == expected
