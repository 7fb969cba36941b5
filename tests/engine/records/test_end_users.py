import asyncio

import pytest

from atende_engine.core.errors import Invalid
from atende_engine.records.collections import NewCollection
from atende_engine.records.records import NewRecord, RecordChange

ANA = {"ref": "ana", "phone": "+55 11 8765-4321"}
BIA = {"ref": "bia", "phone": "+55 21 99876-1234"}


@pytest.fixture
def add(business):
    async def add(collection, data, **fields):
        return await business.engine.data.records.create(business.customer, collection, NewRecord(data=data, **fields))

    return add


@pytest.fixture
def act(business):
    async def act(who, action, **params):
        result = await business.run_plan((action, params), on_behalf_of=who)
        step = result.steps[0]
        return step.result if result.success else (result.error_code, step.error)

    return act


@pytest.fixture
def crud(act):
    return lambda who, operation, collection, **params: act(
        who, "formFlowCrud", operation=operation, collection=collection, **params
    )


@pytest.fixture
async def ticket(add):
    lead = await add("leads", {"name": "Ana", "phone": "(11) 98765-4321", "score": 3})
    return await add("tickets", {"protocol": "T-1", "notes": "segredo", "priority": "low"}, lead_id=lead.id)


async def test_another_persons_record_looks_like_a_missing_one(act, crud, ticket):
    await crud(BIA, "create", "tickets", data={"subject": "Oi"})

    for who in (BIA, {"ref": "nobody"}):
        assert await act(who, "findTicketByProtocol", protocol="T-1") == {"ticket": None}
        assert (await act(who, "findLeadByContact", contact=ANA["phone"]))["lead"] is None
        assert ticket.id not in str(await crud(who, "list", "tickets"))
        for operation in ("read", "update"):
            theirs, missing = [await crud(who, operation, "tickets", recordId=id) for id in (ticket.id, "x")]
            assert theirs == missing == ("not_found", "no such record in tickets")


async def test_an_end_user_adds_a_note_without_reading_or_filtering_by_the_notes(business, act, crud, ticket):
    result = await business.run_plan(
        ("updateTicket", {"protocol": "t1", "fields": {"Notes": "Cadê?"}}), on_behalf_of=ANA
    )

    assert result.steps[0].result == {"ticket": {"protocol": "T-1", "id": ticket.id}}
    assert result.steps[0].summary == 'atualizar o chamado T-1 com nova observação "Cadê?"'
    assert (await act(None, "findTicketByProtocol", protocol="T-1"))["ticket"]["notes"] == "segredo\nCadê?"
    assert (await crud(ANA, "list", "tickets", data={"priority": "low"}))[0] == "invalid"


@pytest.mark.parametrize("field", ["status", "priority", "protocol", "lead_id", "anything"])
async def test_an_end_user_sets_only_open_fields(act, ticket, field):
    assert (await act(ANA, "updateTicket", protocol="T-1", fields={field: "x"}))[0] == "forbidden"


async def test_an_end_user_never_deletes(crud, ticket):
    assert (await crud(ANA, "delete", "tickets", recordId=ticket.id))[0] == "forbidden"


async def test_a_typed_contact_gains_nothing_even_after_the_operator_edits_the_lead(business, act, crud, ticket):
    typed = (await crud(ANA, "update", "leads", data={"phone": BIA["phone"]}))["record"]
    await crud(None, "update", "leads", recordId=typed["id"], data={"address": "Rua A"})
    whole = RecordChange(data={"name": "Ana S.", "phone": "21998761234"}, expected_revision="3")
    await business.engine.data.records.replace(business.customer, "leads", typed["id"], whole)

    assert (await act(None, "findLeadByContact", contact=BIA["phone"]))["lead"] is None
    assert (await act(None, "findLeadByContact", contact=ANA["phone"]))["lead"]["id"] == ticket.lead_id
    hers = (await crud(BIA, "create", "leads", data={"name": "Bia"}))["record"]
    assert hers["id"] != typed["id"]
    assert (await crud(ANA, "read", "leads", recordId=hers["id"]))[0] == "not_found"


async def test_correcting_a_wrong_phone_unties_whoever_it_matched(act, crud, ticket):
    stranger = ANA | {"email": "stranger@example.com"}
    await crud(stranger, "update", "leads", data={"address": "Rua A"})
    assert (await act({"ref": "ana"}, "findTicketByProtocol", protocol="T-1"))["ticket"]

    await crud(None, "update", "leads", recordId=ticket.lead_id, data={"phone": "(31) 99111-2222"})

    assert await act(stranger, "findTicketByProtocol", protocol="T-1") == {"ticket": None}


async def test_a_shared_phone_matches_nobody(act, add, crud, ticket):
    twin = await add("leads", {"phone": "11987654321"})

    found = await act(None, "findLeadByContact", contact=11987654321)
    assert (found["lead"], len(found["candidates"])) == (None, 2)
    assert (await crud(ANA, "read", "leads"))["record"] is None
    assert (await crud(ANA, "update", "leads", data={"name": "A"}))["record"]["id"] not in (twin.id, ticket.lead_id)


async def test_a_vouched_phone_never_matches_a_cpf(act, add, crud):
    lead = await add("leads", {"legal_id": "119.876.543-21"})

    assert (await act(None, "findLeadByContact", contact="11987654321"))["lead"]["id"] == lead.id
    assert (await crud({"ref": "a", "phone": "11987654321"}, "read", "leads"))["record"] is None


@pytest.mark.parametrize("people", [[{"ref": "a"}] * 3, [BIA, BIA | {"ref": "other"}]])
async def test_first_writes_that_race_make_one_lead(crud, people):
    await asyncio.gather(*(crud(who, "create", "tickets", data={"subject": "Oi"}) for who in people))

    assert len((await crud(None, "list", "leads"))["records"]) == 1
    assert len((await crud(people[0], "list", "tickets"))["records"]) == len(people)


async def test_a_list_filters_and_says_when_it_is_cut(add, crud):
    await asyncio.gather(*(add("tickets", {"status": "open" if n else "closed"}) for n in range(102)))

    cut, whole = [await crud(None, "list", "tickets", data={"status": each}) for each in ("open", "Closed")]
    assert [(len(each["records"]), each["truncated"]) for each in (cut, whole)] == [(100, True), (1, False)]


async def test_a_search_sees_only_open_catalogues_and_fields(business, act, add, crud):
    schema = {"properties": {"nome": {}, "custo": {}}}
    for name, access in (("produtos", "public"), ("estoque", "none")):
        new = NewCollection(name=name, schema=schema, end_user_access=access, end_user_readable=["nome"])
        await business.engine.data.records.collections.create(business.customer, new)
        await add(name, {"nome": "Café torrado", "custo": "sigiloso"})

    found = await act(ANA, "searchFormCatalogs", query="tem cafés?")
    assert [(each["collection"], sorted(each)) for each in found["records"]] == [
        ("produtos", ["collection", "id", "nome"])
    ]
    nearest = await act(ANA, "searchFormCatalogs", query="sigiloso estoque")
    assert nearest["collections"] == found["collections"]
    assert nearest["records"] == found["records"]
    assert len((await act(None, "searchFormCatalogs", query="sigiloso"))["records"]) == 2
    assert (await crud(ANA, "create", "produtos", data={"nome": "x"}))[0] == "forbidden"
    assert await crud(ANA, "list", "estoque") == await crud(ANA, "list", "nada")


@pytest.fixture
def collect(business):
    return lambda **fields: business.engine.data.records.collections.create(
        business.customer, NewCollection(name="c", **fields)
    )


@pytest.mark.parametrize("phone", [BIA["phone"], None])
async def test_the_operator_vouches_by_naming_what_an_end_user_typed(business, act, crud, ticket, phone):
    typed = (await crud(ANA, "update", "leads", data={"phone": phone}))["record"]
    await crud(None, "update", "leads", data=typed | {"name": "Ana S."})
    assert (await act(None, "findLeadByContact", contact=ANA["phone"]))["lead"]["name"] == "Ana S."

    await crud(None, "update", "leads", recordId=typed["id"], data={"phone": phone})

    lead = await business.engine.data.records.get(business.customer, "leads", typed["id"])
    assert [each["value"][-8:] for each in lead.vouched_contacts] == (["98761234"] if phone else [])
    assert await act(ANA, "findTicketByProtocol", protocol="T-1") == {"ticket": None}


async def test_a_readable_field_is_not_thereby_writable(collect, crud):
    await collect(schema={"properties": {"saldo": {}}}, end_user_access="own", end_user_readable=["saldo"])

    assert (await crud(ANA, "create", "c", data={"saldo": 9}))[0] == "forbidden"


async def test_a_collection_that_declares_no_field_is_public_whole_and_never_own(add, collect, crud):
    with pytest.raises(Invalid, match="declare the fields"):
        await collect(schema={"type": "object"}, end_user_access="own")
    await collect(schema={"type": "object"}, end_user_access="public")
    made = await add("c", {"nome": "Café"})

    assert (await crud(ANA, "list", "c"))["records"] == [{"nome": "Café", "id": made.id}]


async def test_a_record_is_written_back_with_its_id_and_closed_fields(crud, ticket):
    read = (await crud(ANA, "read", "tickets", recordId=ticket.id))["record"]

    for data in (read, read | {"subject": "Oi"}):
        assert (await crud(ANA, "update", "tickets", recordId=ticket.id, data=data))["record"] == data


async def test_a_required_field_takes_its_default_or_a_null_that_it_allows(collect, crud):
    fields = {"fim": {"type": ["string", "null"]}, "estado": {"default": "novo"}}
    await collect(
        schema={"properties": fields, "required": [*fields]}, end_user_access="own", end_user_writable=["fim"]
    )

    made = (await crud(ANA, "create", "c", data={"fim": None}))["record"]

    assert (made["fim"], made["estado"]) == (None, "novo")


async def test_a_number_serves_as_text_and_an_object_is_no_note(act, add, ticket):
    assert (await add("tickets", {"priority": 1, "protocol": 12345})).data == {"priority": "1", "protocol": "12345"}
    assert (await act(ANA, "updateTicket", protocol="T-1", fields={"notes": {"a": 1}}))[0] == "invalid"
