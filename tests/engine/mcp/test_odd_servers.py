"""Servers that bend the protocol, or use its rarer parts."""

import asyncio
import json

import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from atende_engine.mcp import health, session
from atende_engine.mcp import session as wire
from atende_engine.runs import worker
from tests.standins.bank import Bank
from tests.standins.replies import small_talk

PAY = ("banco.pagar", {})
PING = {"id": "p", "method": "ping"}


def tool(name="pagar", **schema):
    return {"name": name, "inputSchema": {"type": "object"} | schema}


def events(*messages, then_waits=0.0):
    async def body():
        for message in messages:
            yield f"data: {json.dumps({'jsonrpc': '2.0'} | message)}\n\n"
        await asyncio.sleep(then_waits)

    return StreamingResponse(body(), media_type="text/event-stream", headers={"mcp-session-id": "s"})


def error(code, message, status=200):
    return JSONResponse({"jsonrpc": "2.0", "id": None, "error": {"code": code, "message": message}}, status)


def in_turn(*replies):
    """The last one repeats."""
    left = list(replies)

    async def reply():
        return left.pop(0) if left[1:] else left[0]

    return reply


async def never():
    await asyncio.sleep(600)


class Odd:
    """MCP by hand. `replies` has a result or a response for a method; an answer to a ping is "pong"."""

    def __init__(self):
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "odd", "version": "1"}}
        self.replies = {
            "server/discover": Response(status_code=400),
            "initialize": hello,
            "tools/list": {"tools": [tool()]},
            "tools/call": {"content": []},
            "GET": Response(status_code=405),
        }
        self.heard = []
        self.message = None

    def streamable_http_app(self):
        return Starlette(routes=[Route("/mcp", self._answer, methods=["GET", "POST", "DELETE"])])

    async def _answer(self, request):
        message = await request.json() if request.method == "POST" else {"method": request.method}
        self.message = message
        self.heard.append(method := message.get("method", "pong"))
        reply = self.replies.get(method, Response(status_code=202))
        reply = await reply() if asyncio.iscoroutinefunction(reply) else reply
        return reply if isinstance(reply, Response) else events({"id": message["id"], "result": reply})


@pytest.fixture
def odd():
    with Bank(odd := Odd()) as server:
        odd.url = server.url
        yield odd


async def test_a_later_message_that_is_turned_away_says_nothing_of_the_call(business, connect, odd):
    await connect(odd.url)
    odd.replies |= {"tools/call": events(PING, then_waits=1), "pong": Response(status_code=429)}

    result = await business.run_plan(PAY)

    assert "pong" in odd.heard
    assert result.error_code == "effect_unknown"


async def test_a_call_that_the_server_wants_again_is_not_sent_again(business, connect, odd):
    new = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}
    odd.replies["server/discover"] = new | {"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}}
    odd.replies["tools/list"] |= new
    odd.replies["tools/call"] = {"resultType": "input_required", "requestState": "again"}
    await connect(odd.url)

    result = await business.run_plan(PAY)

    assert (result.error_code, odd.heard.count("tools/call")) == ("effect_unknown", 1)


async def test_a_goodbye_that_never_ends_holds_up_nothing(business, connect, odd, monkeypatch):
    monkeypatch.setattr(session, "CALL_SECONDS", 0.3)
    await connect(odd.url)
    odd.replies |= {"tools/call": events(then_waits=600), "DELETE": events(PING, then_waits=600)}

    async with asyncio.timeout(10):
        assert (await business.run_plan(PAY)).error_code == "effect_unknown"


async def test_a_run_that_is_out_of_time_waits_less_for_a_goodbye(business, connect, odd, monkeypatch):
    await connect(odd.url)
    monkeypatch.setattr(wire, "GOODBYE_SECONDS", 600)
    monkeypatch.setattr(worker, "MAX_SECONDS", 1)
    odd.replies |= {"tools/call": never, "DELETE": never}

    async with asyncio.timeout(10):
        assert (await business.run_plan(PAY)).error_code == "effect_unknown"


async def test_odd_names_do_not_spoil_the_planners_prompt(business, connect, odd):
    wide = tool("preço-v2", properties={f"{number}{'x' * 1000}": {} for number in range(100)})
    odd.replies["tools/list"] = {"tools": [tool("x" * 100_000), tool("a\nb"), tool(""), wide]}
    entry = await connect(odd.url)
    business.model.script(small_talk("Oi"))

    await business.run("Oi")

    assert entry.tools == ["preço-v2"]
    assert len(business.model.prompts[0].user) < 10_000


@pytest.mark.parametrize(
    ("code", "status", "reads", "outcome"),
    [
        (-32602, 200, [], "effect_failed"),
        (-32601, 400, [], "effect_failed"),
        (-32603, 200, [], "effect_unknown"),
        (-32000, 500, [], "effect_unknown"),
        (4001, 200, [], "effect_unknown"),
        (-32000, 429, [], "unavailable"),
        (-32603, 200, ["pagar"], "tool_error"),
    ],
)
async def test_a_json_rpc_errors_message_is_passed_on_with_what_is_known(
    business, connect, odd, code, status, reads, outcome
):
    await connect(odd.url, read_only_tools=reads)
    odd.replies["tools/call"] = error(code, "Boleto vencido", status)

    result = await business.run_plan(PAY)

    assert (result.error_code, odd.heard.count("tools/call")) == (outcome, 1)
    assert "Boleto vencido" in result.error


async def test_a_listings_error_is_shown_without_the_secret_that_it_quotes(connect, odd):
    odd.replies["tools/list"] = error(-32001, "token s3gr3d0-longo has expired")

    entry = await connect(odd.url, headers={"Authorization": "Bearer s3gr3d0-longo"})

    assert entry.unavailable_reason == "answered with an error: token … has expired"


async def test_a_tools_error_is_shown_without_the_secret_that_it_quotes(business, connect, odd):
    await connect(odd.url, headers={"Authorization": "Bearer s3gr3d0-longo"})
    odd.replies["tools/call"] = {"isError": True, "content": [{"type": "text", "text": "bad token s3gr3d0-longo"}]}

    assert (await business.run_plan(PAY)).steps[0].error == "bad token …"


GONE, PAID = Response(status_code=404), {"content": [{"type": "text", "text": "Pago"}]}


@pytest.mark.parametrize(
    ("calls", "ping", "reads", "outcome", "sent"),
    [
        ([error(-32001, "Session not found", 404), PAID], {}, [], None, 2),
        ([GONE, PAID], GONE, [], None, 2),
        ([GONE, PAID], {}, ["pagar"], None, 2),
        ([GONE], GONE, [], "unavailable", 2),
        ([error(-32000, "Checkout session not found", 404), PAID], {}, [], "effect_unknown", 1),
        ([events(PING), PAID], GONE, [], "effect_unknown", 1),
    ],
    ids=["says so", "shown by a ping", "a read", "expires again", "the session lives", "expires after taking the call"],
)
async def test_a_call_goes_to_a_new_session_only_if_the_old_one_cannot_have_run_it(
    business, connect, odd, calls, ping, reads, outcome, sent
):
    await connect(odd.url, read_only_tools=reads)
    odd.heard.clear()
    odd.replies |= {"tools/call": in_turn(*calls), "ping": ping, "pong": GONE}

    result = await business.run_plan(PAY)

    assert (result.error_code, odd.heard.count("tools/call"), odd.heard.count("initialize")) == (outcome, sent, sent)


async def test_a_listing_starts_over_when_its_session_expires(connect, odd):
    odd.replies["tools/list"] = in_turn(GONE, {"tools": [tool()]})

    assert (await connect(odd.url)).tools == ["pagar"]


@pytest.mark.parametrize(
    ("after_it", "tools"),
    [
        ({"tools": [tool("b")]}, ["a", "b"]),
        ({"tools": [tool("a")], "nextCursor": ""}, ["a"]),
        (error(-32602, "Invalid cursor"), ["a"]),
        (error(-32603, "invalid literal for int()"), ["a"]),
        (Response(status_code=400), ["a"]),
        (Response(status_code=503), []),
    ],
    ids=["a page", "the first page again", "a refusal", "an exception", "a bare 400", "an outage"],
)
async def test_an_empty_cursor_is_followed(connect, odd, after_it, tools):
    async def page():
        is_first = "cursor" not in odd.message.get("params", {})
        return {"tools": [tool("a")], "nextCursor": ""} if is_first else after_it

    odd.replies["tools/list"] = page

    assert (await connect(odd.url)).tools == tools


async def test_half_an_emoji_in_a_listing_or_a_result_is_replaced(business, connect, odd):
    async def byte_by_byte():
        result = {"content": [{"type": "text", "text": "Pago 🙂\ud83d \\ud83d"}], "structuredContent": {"\ude42": 1}}
        body = json.dumps({"jsonrpc": "2.0", "id": odd.message["id"], "result": result})
        return StreamingResponse(iter(body), media_type="application/json")

    odd.replies |= {"tools/list": {"tools": [tool() | {"description": "Paga \ud83d"}]}, "tools/call": byte_by_byte}
    await connect(odd.url)

    result = await business.run_plan(PAY)

    assert result.steps[0].result == {"data": {"\ufffd": 1}, "text": "Pago 🙂\ufffd \\ud83d"}


async def test_no_run_waits_for_a_server_whose_last_look_was_slow(business, connect, odd, monkeypatch):
    odd.replies["initialize"] = never
    monkeypatch.setattr(session, "CONNECT_SECONDS", health.RUN_WAITS_SECONDS + 0.1)
    assert (await connect(odd.url)).unavailable_reason == "did not answer in time"
    monkeypatch.setattr(session, "CONNECT_SECONDS", 600)
    monkeypatch.setattr(health, "RUN_WAITS_SECONDS", 600)
    monkeypatch.setattr(health, "RECHECK_SECONDS", 0)

    async with asyncio.timeout(30):
        assert (await business.run_plan(("echo", {}))).success
