"""What JSON can hold and protobuf cannot, through Envoy: half an emoji, and integers past 2^53."""

import base64
import json
import random

import pytest
from mcp.server.mcpserver import MCPServer

from atende_engine.channels.lengths import well_formed
from atende_engine.core.surrogates import mended
from tests.e2e.harness import saying
from tests.e2e.test_turns import Shop
from tests.standins.bank import Bank
from tests.standins.replies import small_talk


def post(http, path, body):
    """Escaped, as JavaScript sends it."""
    response = http.post(path, content=json.dumps(body))
    assert response.is_success, response.text
    return response.json()


@pytest.mark.parametrize("spelling", ["escaped", "capitals", "bytes"])
def test_only_the_halves_of_emoji_are_replaced(tenant, spelling):
    atoms = ["\ud83d", "\ude42", "🙂", "\\", "ud83d", "\\ud83d", '"', "ç", "한", "\n"]
    text = "".join(random.Random(0).choices(atoms, k=600)).join("<>")
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")  # Joins the pairs.
    body = json.dumps(saying(text), ensure_ascii=spelling != "bytes").encode(errors="surrogatepass")
    if spelling == "capitals":
        body, text = body.replace(b"ud83d", b"uD83D"), text.replace("ud83d", "uD83D")

    result = tenant.http.post("/runWithAgents", content=body).raise_for_status().json()["data"]["result"]

    assert result["finalAnswer"]["message"] == well_formed(text)
    assert json.loads(mended(body)) == saying(well_formed(text))


def test_a_person_with_half_an_emoji_in_their_name_and_message_is_answered(server, provider):
    shop = Shop(server).with_agent()
    provider.respond = lambda request: request.reply(small_talk("Olá"))
    user = {"ref": "usr_bia", "name": "Bia \ud83c"}
    turn = {
        "turnId": "t",
        "inputId": "i",
        "conversation": {"key": "bia", "channel": "whatsapp"},
        "user": user,
        "input": {"parts": [{"type": "text", "text": "Oi \ud83d"}]},
        "context": {"variables": {"\udc00": "\ud83d"}},
        "deadlineMs": 60_000,
        "trace": {"executionId": "e"},
        "interaction": "multi_turn",
    }

    reply = post(shop.http, f"/turns/{shop.channel}", turn)
    run = post(shop.http, "/runWithAgents", {"instructions": "Oi \ud83d", "onBehalfOf": user})

    assert reply["outputs"][0]["text"].endswith("Olá")
    assert run["data"]["result"]["success"]


def test_an_upload_larger_than_other_bodies_is_mended_too(tenant):
    content = base64.b64encode(b"Aberto das 9h as 18h." + b" " * 2**20).decode()
    document = {"title": "Loja \ud83d", "visibility": "public", "filename": "a.txt", "content": content}

    assert post(tenant.http, "/ai/documents", document)["title"] == "Loja \ufffd"


def test_a_large_integer_is_text_in_a_result_and_still_a_number_for_the_next_tool(loopback_server):
    big, mcp = 2**53 + 1, MCPServer("banco")

    @mcp.tool()
    def pedido() -> dict[str, object]:
        return {"id": big, "others": [-big, 2**53, True]}

    @mcp.tool()
    def conferir(id: int = big) -> str:
        return f"é {id}"

    tenant = loopback_server.new_customer()
    with Bank(mcp) as bank:
        post(tenant.http, "/ai/tool-servers", {"name": "banco", "url": bank.url})
        steps = [{"action": "banco.pedido"}, {"action": "banco.conferir", "params": {"id": "{{1.data.id}}"}}]

        first, second = tenant.run(plan={"steps": steps})["steps"]
        listing = tenant.http.get("/listActions").text

    assert first["result"]["data"] == {"id": str(big), "others": [str(-big), 2**53, True]}
    assert second["result"]["text"] == f"é {big}"
    assert f'"{big}"' not in listing, "a schema's numbers stay numbers"
