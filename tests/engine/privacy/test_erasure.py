import asyncio
import json
import re
from itertools import pairwise

import pytest

from atende_engine.core.errors import Invalid, Unavailable
from atende_engine.privacy import removal
from atende_engine.privacy.people import Subject
from atende_engine.privacy.run_owners import note_runs
from atende_engine.records.importing.imports import NewImport
from atende_engine.storage.database import Statement, sql
from atende_engine.tenancy.customers import CustomerChange
from tests.standins.providers import Raw
from tests.standins.replies import plan, small_talk

NAME, PHONE, SECRET = "Zuleica Xavantão", "5511987651234", "minha senha do portal é quiabofrito"
HERS = {"key": PHONE, "user": {"name": NAME, "phone": f"+{PHONE}"}}
BY_API = {"on_behalf_of": {"ref": "crm-zuleica-7", "phone": "(11) 98765-1234"}, "conversation_key": f"api {PHONE}"}
MARKS = ["zuleica", "xavant", "87651234", "8765-1234", "quiabofrito"]
ECHO = ("echo", {"value": "oi"})
TABLES = {
    "sqlite": "SELECT name FROM sqlite_master WHERE type = 'table'",
    "postgres": "SELECT tablename AS name FROM pg_tables WHERE schemaname = current_schema()",
}


async def places(business, marks=MARKS):
    """The tables and the files that hold a mark."""
    db = business.engine.privacy.erasure.db
    texts = {file.name: file.read_bytes().decode("latin-1") for file in business.folder.rglob("*") if file.is_file()}
    for table in await db.fetch(TABLES[db.dialect]):
        texts[table["name"]] = str([tuple(row) for row in await db.fetch(f"SELECT * FROM {table['name']}")])
    return {place for place, text in texts.items() if any(mark in text.lower() for mark in marks)}


async def erase(business, contact=PHONE, **fields):
    return await business.engine.privacy.erasure.erase(business.customer, Subject(contact=contact, **fields))


async def export(business, contact=PHONE, **fields):
    return await business.engine.privacy.export.of(business.customer, Subject(contact=contact, **fields))


async def load(business, name, text, **fields):
    new = NewImport(name=name, filename="a.csv", content=text.encode(), **fields)
    await business.engine.data.imports.run(business.customer, new)


async def done(business, *steps, **request):
    result = await business.run_plan(*steps, **request)
    assert result.success, result.error
    return result


async def is_blank(business, result):
    return (await business.engine.runs.api.get(business.customer.id, result.intent_id)).error_code == "erased"


async def test_a_person_planted_by_every_route_is_in_no_table_and_no_byte_and_another_is_untouched(front, site):
    business = front.business
    site.otherwise = Raw(500)
    await front.open()
    await front.listen(site, "approval.requested", "followup.due", "record.changed")
    await load(business, "leads", f"nome,telefone\n{NAME},(11) 98765-1234\nBia Souza,(21) 99999-0000\n")
    await load(
        business, "pedidos", "telefone,item\n11 8765-1234,quiabofrito\n21999990000,bolo\n", contact_column="telefone"
    )
    await front.hear(SECRET, small_talk(f"Olá, {NAME}!"), id=f"wamid.{PHONE}", **HERS)
    await front.hear("bom dia", small_talk("Olá!"), key="bia", user={"phone": "+5521999990000"})
    await front.operate("assisted")
    await front.say("e agora?", small_talk(f"Um momento, {NAME}."), **HERS)
    remind = ("followupNotify", {"message": f"Ligar para {NAME}", "at": "2026-04-01T10:00"})
    await done(business, remind, request_key=f"pedido-{PHONE}", **BY_API)
    await done(business, remind)
    sheet = ("exportToSpreadsheet", {"columns": "{{1.columns}}", "rows": "{{1.rows}}"})
    await done(business, ("queryDatabase", {"sql": "SELECT name FROM leads"}), sheet)
    await done(business, ("queryDatabase", {"sql": "SELECT text FROM messages WHERE text LIKE 'minha%'"}))
    await done(business, ("spotLightSearch", {"query": "Zuleica"}), instructions=f"ache {NAME}", conversation_key="op")
    unrelated = await done(business, ("queryDatabase", {"sql": "SELECT name FROM leads WHERE name LIKE 'Bia%'"}))
    held, bia = await export(business), await export(business, "21999990000")
    assert [len(part) for part in vars(held).values()] == [1, 1, 2, 0, 3, 1, 0, 0]
    assert SECRET in str(held)
    assert "Bia" not in str(held)
    assert await places(business) >= {"records", "turns", "approvals", "steps", "deliveries", "request_keys"}
    db = business.engine.privacy.erasure.db
    assert await db.fetch("SELECT id FROM files")

    async def read():
        while True:
            await db.fetch("SELECT COUNT(*) AS n FROM steps AS a, steps AS b, steps AS c, steps AS d")
            await asyncio.sleep(0)

    readers = [asyncio.create_task(read()) for _ in range(4)]
    erased = await erase(business)
    for reader in readers:
        reader.cancel()

    assert await places(business) == set()
    assert vars(erased) == {
        "records": 2,
        "conversations": 2,
        "runs": 3,
        "followups": 1,
        "operator_runs": 4,
        "records_left": [],
    }
    assert not await db.fetch("SELECT id FROM files")
    assert await export(business, "21999990000") == bia
    assert not await is_blank(business, unrelated)
    assert not any(vars(await erase(business)).values())


async def test_a_repeat_runs_nothing_and_stores_nobody_and_a_new_message_starts_afresh(front):
    business = front.business
    await front.open()
    await front.hear(SECRET, small_talk("Olá!"), id="m1", **HERS)
    first = await done(business, ECHO, request_key=PHONE, **BY_API)
    await erase(business)

    assert await front.hear(SECRET, id="m1", **HERS) == ""
    again = await business.run_plan(ECHO, request_key=PHONE, **BY_API)
    assert (again.intent_id, again.error_code, business.echoes) == (first.intent_id, "erased", ["oi"])
    assert await places(business) == set()

    assert await front.hear("voltei", small_talk("Oi!"), **HERS) == "Oi!"
    assert await front.hear(SECRET, id="m1", **HERS) == ""
    await done(business, ECHO, **BY_API)
    assert (await business.run_plan(ECHO, request_key=PHONE, **BY_API)).error_code == "erased"
    assert SECRET not in str(await export(business))


async def test_work_in_progress_does_not_write_them_back(front):
    business, slow = front.business, ("echo", {"value": NAME, "gate": "g"})
    await front.open()
    turn = asyncio.create_task(front.say(SECRET, plan(slow), **HERS))
    run = asyncio.create_task(business.run_plan(slow, **BY_API))
    await business.until(lambda: len(business.echoes) == 2)

    await erase(business)
    business.gates["g"].set()

    assert (await turn)["status"] == "failed"
    assert (await run).error_code == "erased"
    assert await places(business) == set()


async def test_a_typed_contact_brings_nobody_in(business):
    typed = ("formFlowCrud", {"collection": "leads", "operation": "create", "data": {"name": "X", "phone": PHONE}})
    await done(business, typed, on_behalf_of={"ref": "stranger"})

    assert not any(vars(await export(business)).values())
    erased = await erase(business)
    [lead] = (await export(business, "stranger")).leads
    assert (lead.data["phone"], erased.records_left) == (PHONE, [f"leads/{lead.id}"])


async def test_a_ref_of_two_people_needs_its_channel(front):
    await front.open()
    await front.hear("oi", small_talk("Olá!"), **HERS)
    await done(front.business, ECHO, on_behalf_of={"ref": f"usr_{PHONE}", "phone": "21999990000"})

    with pytest.raises(Invalid, match="channel_id"):
        await export(front.business, f"usr_{PHONE}")
    assert len((await export(front.business, f"usr_{PHONE}", channel_id="wa")).runs) == 1


@pytest.mark.parametrize(
    ("name", "traces", "others"),
    [
        (NAME, [json.dumps({"n": NAME}), "ZULEICA\nXAVANTAO", "+55 (11) 8765-1234", "98765 1234", int(PHONE)], []),
        ("Ana", ["11987651234"], ["Ana", "banana", "(21) 98765-1234", "21987651234"]),
        ("Fernanda", [], ["Fernanda Lima"]),
        ("Zuleica", ["a zuleica ligou"], []),
    ],
)
async def test_an_operators_run_is_blanked_by_any_spelling_and_not_by_a_common_name(business, name, traces, others):
    await done(business, ECHO, on_behalf_of={"ref": "ana", "name": name, "phone": PHONE})
    await done(business, ECHO, on_behalf_of={"ref": "f", "name": "Fernanda Lima"})
    runs = {value: await done(business, ("echo", {"value": value})) for value in [*traces, *others]}

    await erase(business, "ana")

    assert [value for value, run in runs.items() if await is_blank(business, run)] == traces


async def test_an_erasure_reads_nothing_of_other_end_users(business, monkeypatch):
    await done(business, ECHO, **BY_API)
    await done(business, ECHO, on_behalf_of={"ref": "outra", "name": "Bia Souza"}, conversation_key="outra")
    await export(business)
    db, read = business.engine.privacy.erasure.db, []
    fetch = db.fetch

    async def noting(*query):
        rows = await fetch(*query)
        read.extend(map(tuple, rows))
        return rows

    monkeypatch.setattr(db, "fetch", noting)

    assert (await erase(business)).runs == 1
    assert "outra" not in str(read)


@pytest.mark.sqlite
async def test_no_query_of_an_erasure_goes_through_all_of_the_customers_turns(business, monkeypatch):
    await load(business, "leads", f"nome,telefone\n{NAME},(11) 98765-1234\n")
    await done(business, ECHO, **BY_API)
    db, plans = business.engine.privacy.erasure.db, set()
    fetch = db.fetch

    async def explained(query, *args):
        plans.update(row["detail"] for row in await fetch(f"EXPLAIN QUERY PLAN {query}", *args))
        return await fetch(query, *args)

    monkeypatch.setattr(db, "fetch", explained)
    await erase(business)

    of_turns = {plan for plan in plans if plan.split()[1] in ("runs", "conversations", "lead_refs", "messages")}
    whole = {plan for plan in of_turns if re.search(r"^SCAN|\(customer_id=\?(\)| AND \(created_at)", plan)}
    small = {"runs_leased", "runs_to_note", "conversations_with_old_contacts"}
    assert {plan for plan in whole if small.isdisjoint(plan.split())} == set()


async def test_a_run_that_is_blanked_while_it_is_being_noted_does_not_get_its_person_back(business, monkeypatch):
    run = await done(business, ECHO, on_behalf_of={"ref": "crm-zuleica-7"})
    erasure = business.engine.privacy.erasure
    commit = erasure.db.commit

    async def late(*args):
        monkeypatch.setattr(erasure.db, "commit", commit)
        await erasure.removal.blank_runs(business.customer.id, [run.intent_id])
        await commit(*args)

    monkeypatch.setattr(erasure.db, "commit", late)
    await note_runs(erasure.db, business.customer)

    assert await is_blank(business, run)
    assert "runs" not in await places(business)


@pytest.mark.sqlite
async def test_a_scrub_takes_the_copies_that_rows_leave_when_they_move(business):
    db = business.engine.privacy.erasure.db
    insert = "INSERT INTO spent_inputs (digest, customer_id) VALUES (?, ?)"
    keys = [f"{n * 7919 % 4001:04}{'fica' if n % 4 else 'quiabofrito'}{'x' * (n % 300)}" for n in range(4000)]
    await db.commit(business.customer.id, Statement(insert, [(key, business.customer.id) for key in keys]))
    await db.commit(business.customer.id, sql("DELETE FROM spent_inputs WHERE digest LIKE '%quiabofrito%'"))

    await db.scrub()

    assert await places(business) == set()


async def test_an_import_that_was_cut_off_neither_brings_a_person_back_nor_keeps_their_bytes(business, monkeypatch):
    db = business.engine.privacy.erasure.db
    commit = db.commit

    async def fail_to_apply(customer_id, *statements):
        if any("INSERT INTO records" in each.sql for each in statements):
            raise Unavailable("the database failed")
        await commit(customer_id, *statements)

    with monkeypatch.context() as patch:
        patch.setattr(db, "commit", fail_to_apply)
        with pytest.raises(Unavailable):
            await load(business, "leads", f"Nome;Telefone\n{NAME};{PHONE}\nBia;11912345678")
        assert "import_batches" in await places(business)

    assert (await erase(business)).records == 1
    assert (await places(business), len(await db.fetch("SELECT id FROM records"))) == (set(), 1)


async def test_a_phone_with_no_country_is_still_found_after_the_locale_changes(business):
    await done(business, ECHO, **BY_API)
    await export(business)
    customers, old = business.engine.tenancy.customers, business.customer
    change = CustomerChange(name=old.name, locale="es-AR", time_zone=old.time_zone, expected_revision=old.revision)
    customer = await customers.replace(old.id, change)

    erased = await business.engine.privacy.erasure.erase(customer, Subject(contact="(11) 98765-1234"))

    assert (erased.runs, erased.conversations) == (1, 1)


@pytest.mark.sqlite
async def test_a_scrub_that_a_crash_kept_from_ending_is_done_after_the_restart(business, monkeypatch):
    await done(business, ECHO, **BY_API)

    async def die():
        raise Unavailable("died")

    monkeypatch.setattr(business.engine.privacy.erasure.db, "scrub", die)
    with pytest.raises(Unavailable):
        await erase(business)
    await business.restart()
    db, scrubbed = business.engine.privacy.erasure.db, []
    scrub = db.scrub

    async def noting():
        scrubbed.append(await scrub())

    monkeypatch.setattr(db, "scrub", noting)
    business.clock.advance(minutes=2)

    await business.until(lambda: scrubbed)
    assert await places(business) == set()


async def test_an_erasure_that_ends_leaves_no_scrub_to_do(business):
    await done(business, ECHO, **BY_API)
    await erase(business)

    assert not await business.stored("SELECT id FROM jobs")


async def test_a_long_conversation_goes_a_little_at_a_time(front, monkeypatch):
    await front.open()
    for n in range(5):
        await front.hear(f"oi {n}", small_talk("Olá!"), id=f"m{n}", **HERS)
    db, left = front.business.engine.privacy.erasure.db, [15]
    commit = db.commit

    async def counting(*args):
        await commit(*args)
        left.append(len(await db.fetch("SELECT id FROM messages UNION ALL SELECT input_id FROM turns")))

    monkeypatch.setattr(removal, "PAGE", 2)
    monkeypatch.setattr(db, "commit", counting)
    await erase(front.business)

    assert (left[-1], max(before - after for before, after in pairwise(left))) == (0, 2)
    assert await front.hear("oi 0", id="m0", **HERS) == ""
