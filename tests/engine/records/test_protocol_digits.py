import pytest

from atende_engine.records.records import NewRecord

ANA = {"ref": "ana", "phone": "+55 11 98765-4321"}


@pytest.fixture
async def find(business):
    async def add(collection, data, **fields):
        return await business.engine.data.records.create(business.customer, collection, NewRecord(data=data, **fields))

    ana, bia = await add("leads", {"phone": ANA["phone"]}), await add("leads", {"name": "Bia"})
    for lead, protocols in ((ana, "P-7731 A-20 B-20 C-30 D-40 2026-00000555"), (bia, "Q-30 40 R-50 AÇÃO-60-B")):
        for protocol in protocols.split():
            await add("tickets", {"protocol": protocol, "notes": "segredo"}, lead_id=lead.id)

    async def find(who, protocol):
        result = await business.run_plan(("findTicketByProtocol", {"protocol": protocol}), on_behalf_of=who)
        return result.steps[0].result["ticket"] or {}

    return find


async def test_digits_find_the_only_ticket_that_has_exactly_them(find):
    found = {"7731": "P-7731", "#7731": "P-7731", "60": "AÇÃO-60-B", "40": "40"}
    expected = found | dict.fromkeys(["731", "773", "555", "20", "30", "X-7731", "%"])

    assert {digits: (await find(None, digits)).get("protocol") for digits in expected} == expected


async def test_another_persons_ticket_is_neither_found_nor_in_the_way(find):
    expected = {"7731": "P-7731", "30": "C-30", "40": "D-40", "50": None, "20": None}

    assert {digits: (await find(ANA, digits)).get("protocol") for digits in expected} == expected
    assert "notes" not in await find(ANA, "7731")
    assert await find({"ref": "nobody"}, "7731") == {}
