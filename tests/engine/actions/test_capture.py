import json

import pytest

from atende_engine.models.profile import EMBEDDED
from atende_engine.records.collections import NewCollection
from atende_engine.records.records import NewRecord
from tests.standins.replies import answer, plan

ANA = {"on_behalf_of": {"ref": "ana"}, "conversation_key": "ana"}
VISIT = {
    "type": "object",
    "properties": {
        "dia": {"type": "string", "format": "date"},
        "hora": {"type": "string", "pattern": r"^\d\d:\d\d$", "title": "horário"},
        "desconto": {"type": "number"},
    },
    "required": ["dia", "hora"],
}


def values(**data):
    return {"data": json.dumps(data)}


def filling(collection):
    return plan(("captureConversationDataToForm", {"collection": collection}), ("respondToUser", {"message": "Ok."}))


def record_of(result):
    assert result.success, result.error or result.final_answer.message
    return {name: value for name, value in result.steps[-2].result["record"].items() if name != "id"}


@pytest.fixture
async def visits(business):
    form = NewCollection(name="visitas", schema=VISIT, end_user_access="own", end_user_writable=["dia", "hora"])
    await business.engine.data.records.collections.create(business.customer, form)


async def capture(business, text, reply, **fields):
    business.model.script({"data": reply} if business.model.profile is EMBEDDED else values(**reply))
    result = await business.run_plan(("captureStructuredData", {"text": text, "schema": {"properties": fields}}))
    return result.steps[0].result


async def test_a_value_that_fails_its_schema_is_missing_and_a_made_up_contact_is_dropped(business):
    reply = {"idade": 300, "email": "ana@example.com", "nome": "Ana", "outro": 1}

    result = await capture(business, "Ana, 300 anos", reply, idade={"maximum": 120}, email={}, nome={})

    assert result == {"data": {"nome": "Ana"}, "missing": ["idade"]}


async def test_the_embedded_models_values_must_occur_in_the_text(business):
    business.model.profile = EMBEDDED
    reply = {"nome": "Ana", "cidade": "Recife", "pessoas": 2, "fuma": False, "dia": "amanhã", "hora": "09:00"}
    fields = {name: {} for name in reply} | {"dia": {"type": "string", "format": "date"}}

    result = await capture(business, "Ana, duas pessoas, amanhã", reply, **fields)

    assert result["data"] == {"nome": "Ana", "pessoas": 2, "dia": "2026-03-11"}


async def test_a_date_and_time_get_the_customers_offset(business):
    when = {"type": "string", "format": "date-time"}

    result = await capture(business, "amanhã às 15h", {"quando": "2026-03-11T15:00:00Z"}, quando=when)

    assert result["data"] == {"quando": "2026-03-11T15:00:00-03:00"}


async def test_a_booking_asks_for_the_time_keeps_its_day_and_fills_only_open_fields(business, visits):
    business.model.script(filling("visitas"), values(dia="2026-03-11", hora="09:00"))
    asked = await business.run("marca para amanhã", **ANA)
    business.clock.advance(hours=20)
    business.model.script(filling("visitas"), values(dia="2026-03-11", hora="15:00", desconto=50), answer("Certo."))
    done = await business.answer(asked, "às 15h, com desconto 50", **ANA)

    assert asked.final_answer.message == "Para continuar, preciso de: horário. Pode informar?"
    assert record_of(done) == {"dia": "2026-03-11", "hora": "15:00"}
    assert '"desconto"' not in business.model.prompts[1].user


async def test_updating_ones_details_asks_which_then_its_value_and_then_for_a_yes(business):
    business.model.profile = EMBEDDED
    steps = [
        {"action": "captureConversationDataToForm", "params": {"collection": "leads"}},
        {"action": "respondToUser", "params": {"message": "Ok."}},
    ]
    for data in ({}, {"phone": "telefone"}, {"phone": "11 98765-4321"}):
        business.model.script({"language": "pt", "steps": steps, "issues": []}, {"data": data})

    which = await business.run("atualize meu cadastro", **ANA)
    value = await business.answer(which, "telefone", **ANA)
    shown = await business.answer(value, "11 98765-4321", **ANA)
    done = await business.answer(shown, "sim", **ANA)

    assert which.interruption_payload.options == ["nome", "telefone", "e-mail", "endereço"]
    assert "preciso de: telefone." in value.final_answer.message
    assert "11 98765-4321" in shown.final_answer.message
    assert record_of(done) == {"phone": "11 98765-4321"}


async def test_a_callers_plan_is_told_what_is_missing_and_nothing_is_written(business, visits):
    business.model.script(values(dia="2026-03-11"))

    result = await business.run_plan(
        ("captureConversationDataToForm", {"collection": "visitas"}),
        ("formFlowCrud", {"operation": "list", "collection": "visitas"}),
        messages=[{"role": "user", "text": "marca para amanhã"}],
        **ANA,
    )

    assert result.steps[0].result == {"record": None, "missing": ["hora"]}
    assert result.steps[1].result["records"] == []


async def test_a_contact_that_an_end_user_typed_is_no_identity_even_if_the_operator_saves_it(business):
    await business.run_plan(("echo", {}), messages=[{"role": "user", "text": "sou bia@example.com"}], **ANA)
    business.model.script(values(email="bia@example.com"))

    saved, found = (
        await business.run_plan(
            ("captureConversationDataToForm", {"collection": "leads"}),
            ("findLeadByContact", {"contact": "bia@example.com"}),
            conversation_key="ana",
        )
    ).steps

    assert saved.result["record"]["email"] == "bia@example.com"
    assert found.result["lead"] is None


async def listed(business, collection, **who):
    result = await business.run_plan(("formFlowCrud", {"operation": "list", "collection": collection}), **who)
    return result.steps[0].result["records"]


@pytest.mark.parametrize(("form", "field"), [("leads", "address"), ("tickets", "subject")])
async def test_what_the_operator_captures_belongs_to_the_conversations_end_user(business, form, field):
    ana = {"on_behalf_of": {"ref": "ana", "phone": "11987654321"}}
    lead = await business.engine.data.records.create(
        business.customer, "leads", NewRecord(data={"phone": "11987654321"})
    )
    await business.run_plan(("echo", {}), messages=[{"role": "user", "text": "Rua A"}], conversation_key="ana", **ana)
    business.model.script(values(**{field: "Rua A"}))

    await business.run_plan(("captureConversationDataToForm", {"collection": form}), conversation_key="ana")

    assert [each[field] for each in await listed(business, form, **ana)] == ["Rua A"]
    assert [each["id"] for each in await listed(business, "leads")] == [lead.id]


@pytest.mark.parametrize(("subject", "writes"), [("luz", 1), ("água", 2)])
async def test_a_replanned_capture_writes_only_what_is_new_to_the_same_record(business, subject, writes):
    step = ("captureConversationDataToForm", {"collection": "tickets"})
    business.model.script(plan(step, ("interruptForInput", {"question": "Mais?"})), values(subject="luz", notes="já"))
    asked = await business.run("falta luz, resolva já", **ANA)
    business.model.script(filling("tickets"), values(subject=subject, notes="já"), answer("Certo."))
    done = await business.answer(asked, f"é {subject}", **ANA)
    if done.interrupted:
        done = await business.answer(done, "sim", **ANA)

    assert [(each["subject"], each["notes"]) for each in await listed(business, "tickets")] == [(subject, "já")]
    assert (done.success, sum(bool(each.summary) for each in done.steps)) == (True, writes)
