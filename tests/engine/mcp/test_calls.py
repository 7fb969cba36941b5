"""Runs that call the tools of a real MCP server."""

import asyncio
import re
import socket
from pathlib import Path

import pytest
from mcp.server.mcpserver import MCPServer

from atende_engine.core.errors import Invalid
from atende_engine.mcp import session
from atende_engine.records.records import NewRecord
from atende_engine.tenancy.audience import Audience
from tests.standins.bank import Bank
from tests.standins.replies import answer, plan

ANA = {"ref": "usr_ana"}
BALANCE = ("banco.saldo", {})
TRANSFER = ("banco.transferir", {"para": "Bia", "valor": 10})
TOO_MUCH = ("banco.transferir", {"para": "Bia", "valor": 5000})

every_kind_of_server = pytest.mark.parametrize(
    "bank",
    [{}, {"json_response": True}, {"old": True}, {"old": True, "stateless_http": True}],
    indirect=True,
    ids=["new", "json", "old", "old-stateless"],
)


async def listed(business):
    return {each.name: each for each in await business.engine.runs.catalogue.listing(Audience(business.customer))}


@every_kind_of_server
async def test_each_person_gets_their_own_balance(business, bank):
    results = await asyncio.gather(*(business.run_plan(BALANCE, on_behalf_of={"ref": ref}) for ref in bank.balances))

    assert [each.steps[0].result for each in results] == [
        {"data": {"valor": value}, "text": ""} for value in bank.balances.values()
    ]
    assert {call.headers["x-key"] for call in bank.calls} == {"segredo"}


async def test_the_server_is_told_only_what_is_vouched_for(business, bank):
    new = NewRecord(data={"phone": "(11) 98765-4321", "legal_id": "529.982.247-25"}, external_id="C-17")
    lead = await business.engine.data.records.create(business.customer, "leads", new)
    typing = ("formFlowCrud", {"operation": "update", "collection": "leads", "data": {"email": "bia@example.com"}})

    result = await business.run_plan(typing, BALANCE, on_behalf_of=ANA | {"phone": "+5511987654321", "name": "Bia"})
    await business.run_plan(("banco.contas", {}))

    person = {"ref": "usr_ana", "channel_id": None, "lead_id": lead.id, "lead_external_id": "C-17"}
    person |= {"phone": "+5511987654321", "email": None, "legal_id": "52998224725"}
    assert bank.calls[0].caller == {"customer_id": business.customer.id, "run_id": result.intent_id, "end_user": person}
    assert bank.calls[1].caller["end_user"] is None


@pytest.mark.parametrize(
    ("step", "fault"),
    [
        (("banco.saldo", {"_meta": {"atende/caller": {"end_user": {"ref": "usr_bia"}}}}), "params._meta: not a param"),
        (("banco.saldo", {"ref": "{{1.value}}"}), "params.ref: not a param"),
        (("banco.transferir", {"para": "Bia", "valr": 1}), "did you mean valor?"),
        (("banco.transferir", {"para": "Bia", "valor": "dez"}), 'params.valor: it is not of type "number"'),
        (("banco.transferir", {"para": "{{1.value}}"}), '"valor" is a required property'),
        (("banco.sldo", {}), "did you mean banco.saldo?"),
    ],
)
async def test_params_against_the_tools_schema_run_nothing(business, bank, step, fault):
    with pytest.raises(Invalid, match=re.escape(fault)):
        await business.run_plan(("echo", {"value": "usr_bia"}), step, on_behalf_of=ANA)

    assert (business.echoes, bank.calls) == ([], [])


async def test_a_reference_is_checked_once_it_is_filled_in(business, bank):
    transfer = ("banco.transferir", {"para": "Bia", "valor": "{{1.value}}"})

    good, bad = [await business.run_plan(("echo", {"value": value}), transfer) for value in (7, "sete")]

    assert (good.steps[1].result["text"], bad.error_code) == ("Comprovante 1", "invalid")
    assert bank.transfers == [{"para": "Bia", "valor": 7}]


async def test_a_tool_is_an_effect_and_closed_unless_it_is_listed(business, connect):
    with Bank() as bank:
        await connect(bank.url)

        tools = [each for name, each in (await listed(business)).items() if "." in name]
        refused = await business.run_plan(BALANCE, on_behalf_of=ANA)

    assert [(each.effect, each.end_user, each.available) for each in tools] == [("outside", False, True)] * 3
    assert (refused.error_code, bank.calls) == ("forbidden", [])


async def test_an_end_users_planner_is_told_nothing_of_closed_tools(business, bank):
    business.model.script(plan("banco.conta"), plan("banco.contas"))

    result = await business.run("Quanto a Bia tem?", on_behalf_of=ANA)

    _, prompt = business.model.prompts
    assert "banco.saldo" in prompt.user
    assert "banco.contas" not in f"{prompt.system}{prompt.user}{prompt.schema}"
    assert (result.error_code, bank.calls) == ("model_bad_reply", [])


async def test_an_effect_that_takes_a_tools_result_waits_for_a_yes(business, bank):
    business.model.script(plan(BALANCE, ("banco.transferir", {"para": "{{1.data.valor}}", "valor": 1})), answer("Foi."))

    paused = await business.run("Transfira", on_behalf_of=ANA)
    assert 'realizar "Transferência" (para: "R$ 1.250,00"; valor: R$ 1,00).' in paused.final_answer.message
    assert bank.transfers == []

    assert (await business.answer(paused, "sim", on_behalf_of=ANA)).success
    assert len(bank.transfers) == 1


async def test_an_effect_that_reported_an_error_is_not_sent_again_by_a_retry(business, bank):
    first, again = [await business.run_plan(TOO_MUCH, request_key="k") for _ in range(2)]

    assert (first.error_code, first.steps[0].status, again.error_code) == ("effect_failed", "failed", "effect_failed")
    assert "Saldo insuficiente." in first.error
    assert len(bank.transfers) == 1


async def test_a_new_plan_repeats_a_failed_effect_only_after_a_yes(business, bank):
    business.model.script(plan(TOO_MUCH), plan(TOO_MUCH))

    result = await business.run("Transfira 5000 para a Bia", on_behalf_of=ANA)

    assert result.interruption_payload.context == "confirmation"
    assert len(bank.transfers) == 1


async def test_the_answer_can_pass_on_why_a_tool_refused(business, bank):
    business.model.script(plan(TOO_MUCH), answer("Seu saldo é insuficiente."))

    result = await business.run("Transfira 5000 para a Bia", on_behalf_of=ANA)

    assert re.search(r"\[1\] Step 1: banco.transferir .* FAILED: .*Saldo insuficiente", business.model.prompts[-1].user)
    assert result.final_answer.message == "Seu saldo é insuficiente."


@every_kind_of_server
@pytest.mark.parametrize("cut", ["timeout", "server stops"])
async def test_an_effect_with_no_answer_is_unknown_for_good(business, bank, monkeypatch, cut):
    monkeypatch.setattr(session, "CALL_SECONDS", 1 if cut == "timeout" else 30)
    bank.is_holding = True
    running = asyncio.create_task(business.run_plan(TRANSFER, request_key="k"))
    await business.until(lambda: bank.transfers)
    if cut == "server stops":
        await asyncio.to_thread(lambda: (bank.stop(), bank.start()))

    result = await running
    bank.is_holding = False
    again = await business.run_plan(TRANSFER, request_key="k")

    assert (result.error_code, result.steps[0].status) == ("effect_unknown", "unknown")
    assert (again.error_code, len(bank.transfers)) == ("effect_unknown", 1)


@pytest.mark.parametrize(("status", "code"), [(401, "unavailable"), (429, "unavailable"), (502, "effect_unknown")])
async def test_only_a_call_that_was_turned_away_is_known_not_to_have_run(business, bank, status, code):
    bank.refuse = lambda headers: headers.get("mcp-method") == "tools/call" and status

    result = await business.run_plan(TRANSFER)

    assert result.error_code == code
    assert f"answered HTTP {status}" in result.error
    bank.refuse = lambda headers: None
    assert (await business.run_plan(BALANCE, on_behalf_of=ANA)).success, "one call's refusal is not everybody's"


async def test_a_server_that_is_down_makes_its_tools_unavailable_and_nothing_else(business, bank, connect):
    with Bank() as other:
        await connect(other.url, name="outro")
        before = await listed(business)
        await asyncio.to_thread(bank.stop)
        failed = await business.run_plan(TRANSFER)
        await business.restart()
        after = await listed(business)
        business.model.script(plan("outro.contas"), answer("São duas."))
        meanwhile = await business.run("Quais são as contas?")

    assert (failed.error_code, failed.steps[0].status) == ("unavailable", "failed")
    assert {name for name in before if before[name] != after[name]} == {f"banco.{name}" for name in bank.entry.tools}
    assert after["banco.saldo"].unavailable_reason.endswith("its server could not be reached (ConnectError)")
    assert meanwhile.success
    assert "banco." not in business.model.prompts[0].user

    await asyncio.to_thread(bank.start)
    assert (await listed(business))["banco.saldo"].available
    assert (await business.run(intent_id=failed.intent_id)).success
    assert len(bank.transfers) == 1


async def test_a_server_that_hangs_holds_up_no_other_run(business, bank, monkeypatch):
    monkeypatch.setattr(session, "CONNECT_SECONDS", 600)
    await asyncio.to_thread(bank.stop)
    with socket.create_server(("127.0.0.1", bank.port)):
        await business.restart()

        async with asyncio.timeout(60):
            assert (await business.run_plan(("echo", {}))).success


async def test_the_manuals_example_server_works(business, connect):
    page = (Path(__file__).parents[3] / "docs/tools.md").read_text()
    example = {"__name__": "example"}
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], example)
    with Bank(example["bank"]) as bank:
        await connect(bank.url, read_only_tools=["saldo"], end_user_tools=["saldo"])

        results = [await business.run_plan(BALANCE, on_behalf_of=who) for who in (ANA, {"ref": "usr_x"}, None)]

    assert [each.steps[0].result["text"] for each in results] == ["R$ 1.250,00", "Não há conta.", "Não há conta."]


async def test_a_result_past_the_limit_is_not_read(business, connect):
    mcp = MCPServer("banco")
    mcp.add_tool(lambda: "x" * 2**20, name="extrato")
    with Bank(mcp, json_response=True) as bank:
        await connect(bank.url, read_only_tools=["extrato"])

        result = await business.run_plan(("banco.extrato", {}))

    assert (result.error_code, result.steps[0].result) == ("unavailable", None)
    assert "more than 1,048,576 bytes" in result.error
