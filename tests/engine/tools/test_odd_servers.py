"""Servers that bend the protocol, or use its rarer parts."""

import asyncio
import json

import pytest
from starlette.applications import Starlette
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from atende_engine.runs import worker
from atende_engine.tools import session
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

    def streamable_http_app(self):
        return Starlette(routes=[Route("/mcp", self._answer, methods=["GET", "POST", "DELETE"])])

    async def _answer(self, request):
        message = await request.json() if request.method == "POST" else {"method": request.method}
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
    async def never():
        await asyncio.sleep(600)

    await connect(odd.url)
    monkeypatch.setattr(session, "GOODBYE_SECONDS", 600)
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
