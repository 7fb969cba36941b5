import pytest

from atende_engine.records.collections import NewCollection
from atende_engine.records.records import NewRecord

ANA = {"ref": "ana", "phone": "+55 11 98765-4321"}
FIELDS = {"pet": {"title": "Nome do pet"}, "dia": {}, "hora": {}, "preco": {"title": "Preço"}, "leva_e_traz": {}}
BOOKING = {"leva_e_traz": True, "preco": 70, "hora": "15:00", "pet": "Rex", "dia": "2026-03-12"}


@pytest.fixture
async def summary(business):
    schema = {"title": "Banho e tosa", "properties": FIELDS | {"codigo": {}}}
    access = {"end_user_access": "own", "end_user_readable": list(FIELDS), "end_user_writable": list(FIELDS)}
    await business.engine.data.records.collections.create(
        business.customer, NewCollection(name="agenda_pet", schema=schema, **access)
    )

    async def summary(who, operation, collection="agenda_pet", **params):
        step = ("formFlowCrud", {"operation": operation, "collection": collection, **params})
        return (await business.run_plan(step, on_behalf_of=who)).steps[0].summary

    return summary


@pytest.fixture
def add(business):
    return lambda name, data, **more: business.engine.data.records.create(
        business.customer, name, NewRecord(data=data, **more)
    )


async def test_a_new_record_reads_the_same_in_any_order(summary):
    for data in (BOOKING, dict(reversed(BOOKING.items()))):
        assert await summary(ANA, "create", data=data) == (
            'criar um registro de banho e tosa com dia 12/03/2026, hora 15:00, nome do pet "Rex", preço R$ 70,00'
            " e leva e traz: sim"
        )


async def test_a_record_is_named_by_values_that_the_asker_may_see(summary, add):
    lead = await add("leads", {"phone": ANA["phone"]})
    record = await add("agenda_pet", BOOKING | {"codigo": "SEGREDO-1"}, lead_id=lead.id)

    assert await summary(ANA, "update", recordId=record.id, data={"hora": "16:30"}) == (
        'atualizar o registro de banho e tosa (dia: 12/03/2026; hora: 15:00; nome do pet: "Rex") com hora 16:30'
    )
    assert await summary(None, "delete", recordId=record.id) == (
        "excluir o registro de banho e tosa (codigo: SEGREDO-1; dia: 12/03/2026; hora: 16:30)"
    )


async def test_a_lead_with_no_name_is_named_by_a_contact(summary, add):
    lead = await add("leads", {"phone": ANA["phone"]})

    assert await summary(None, "delete", "leads", recordId=lead.id) == (
        'excluir o cadastro (telefone: "+55 11 98765-4321")'
    )
