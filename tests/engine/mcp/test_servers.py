"""Keeping tool servers, and naming their tools."""

import asyncio
import re

import pytest
from mcp.server.mcpserver import MCPServer

from atende_engine.core.errors import Conflict, Invalid
from atende_engine.mcp.servers import ToolServerChange
from atende_engine.tenancy.customers import CustomerChange, NewCustomer
from tests.standins.bank import Bank
from tests.standins.providers import Raw
from tests.standins.web import Site


def change(entry, **fields):
    return ToolServerChange(**{"name": entry.name, "url": entry.url, "expected_revision": entry.revision} | fields)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (Raw(401), "answered HTTP 401"),
        (Raw(404), "answered HTTP 404"),
        (Raw(200, "<html>segredo</html>", {"Content-Type": "text/html"}), "gave no valid MCP answer"),
        (Raw(200, {"segredo": 1}, {"Content-Type": "application/json"}), "gave no valid MCP answer"),
        (Raw(200, "", {"Content-Encoding": "gzip"}), "answered with compression, which was not asked for"),
        (Raw(None), "could not be reached (RemoteProtocolError)"),
    ],
)
async def test_a_server_that_does_not_answer_is_saved_with_the_reason(connect, reply, reason):
    with Site() as site:
        site.otherwise = reply
        entry = await connect(site.url, end_user_tools=["saldo"])

    assert (entry.available, entry.unavailable_reason, entry.tools) == (False, reason, [])


async def test_a_redirect_is_followed_only_within_the_origin(connect):
    with Bank() as bank, Site() as site:
        site.otherwise = Raw(307, headers={"Location": bank.url})
        elsewhere = await connect(site.url, name="outro")
        with_a_slash = await connect(f"{bank.url}/")

    assert (elsewhere.unavailable_reason, with_a_slash.available) == ("answered HTTP 307", True)


async def test_a_mistake_is_refused(business, bank, connect):
    servers, customer_id = business.engine.runs.tool_servers, business.customer.id
    with pytest.raises(
        Invalid, match=re.escape("end_user_tools[1]: the server has no tool 'sldo' (did you mean saldo")
    ):
        await connect(bank.url, name="outro", end_user_tools=["contas", "sldo"])
    with pytest.raises(Invalid, match="url: must be https"):
        await connect(bank.url.replace("127.0.0.1", "localhost"), name="outro")
    with pytest.raises(Conflict, match="already exists"):
        await connect(bank.url)
    with pytest.raises(Invalid, match="headers: required again"):
        await servers.replace(customer_id, bank.entry.id, change(bank.entry, url=f"{bank.url}/"))
    with pytest.raises(Invalid, match="name: cannot change"):
        await servers.replace(customer_id, bank.entry.id, change(bank.entry, name="outro"))


async def test_replacing_keeps_the_headers_sealed_and_closes_what_is_left_out(business, bank, stored_bytes):
    await business.engine.runs.tool_servers.replace(business.customer.id, bank.entry.id, change(bank.entry))

    refused = await business.run_plan(("banco.saldo", {}), on_behalf_of={"ref": "usr_ana"})
    await business.run_plan(("banco.contas", {}))

    assert refused.error_code == "forbidden"
    assert [call.headers["x-key"] for call in bank.calls] == ["segredo"]
    assert b"segredo" not in stored_bytes(business.folder, business.store.get("database_url"))


async def test_the_catalogue_follows_the_servers_tools(business, bank):
    servers, customer_id = business.engine.runs.tool_servers, business.customer.id
    unchanged = await servers.get(customer_id, bank.entry.id)
    bank.mcp.remove_tool("contas")
    bank.mcp.add_tool(lambda: "9h", name="horario")

    changed = await servers.get(customer_id, bank.entry.id)

    assert (unchanged.revision, changed.tools) == ("1", ["saldo", "transferir", "horario"])
    assert (await business.run_plan(("banco.horario", {}))).steps[0].result["text"] == "9h"
    await servers.delete(customer_id, bank.entry.id)
    with pytest.raises(Invalid, match="unknown action"):
        await business.run_plan(("banco.horario", {}))


async def test_another_customer_has_none_of_the_tools(business, bank):
    business.customer = await business.engine.tenancy.customers.create(NewCustomer(name="Outra"))

    with pytest.raises(Invalid, match=r"unknown action 'banco.contas'$"):
        await business.run_plan(("banco.contas", {}))


async def test_a_tool_can_be_disabled_by_its_exact_name(business, bank):
    async def disable(*names):
        asked = CustomerChange(name="Loja", disabled_actions=names, expected_revision=business.customer.revision)
        business.customer = await business.engine.tenancy.customers.replace(business.customer.id, asked)

    for misspelt in ("banco.conta", "bnco.contas"):
        with pytest.raises(Invalid, match=re.escape("(did you mean banco.contas?)")):
            await disable(misspelt)
    await disable("banco.contas", "estoque.apagar")

    assert (await business.run_plan(("banco.contas", {}))).error_code == "forbidden"


async def test_a_listing_past_the_limit_is_refused(connect):
    mcp = MCPServer("banco")
    await asyncio.to_thread(lambda: [mcp.add_tool(lambda: 1, name=f"t{number}") for number in range(501)])
    with Bank(mcp) as bank:
        assert (await connect(bank.url)).unavailable_reason.startswith("lists more than 500 tools")
