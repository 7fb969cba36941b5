"""Which tools a business's tool servers have, found without calling one."""

import asyncio
import json
from pathlib import Path

from atende_engine.core.errors import AtendeError, Invalid
from atende_engine.core.url_guard import UrlGuard
from atende_engine.mcp.tool import Tool
from atende_server.cli.apply.kinds import Business, ToolServerEntry
from atende_server.cli.terminal import Terminal

_ANY_PARAMS = {"type": "object", "properties": {}, "additionalProperties": True}


async def tools_of(server: ToolServerEntry, business: Business, tests: Path, guard: UrlGuard | None) -> list[Tool]:
    """From a saved list, or else the server's own, or else the names in the folder. No guard: it lacks a secret."""
    saved = tests / "tools" / f"{server.name}.json"
    if saved.is_file():
        return await asyncio.to_thread(_read, saved)
    cause = "needs a variable that is not set"
    if guard:
        from atende_engine.mcp.session import McpSession  # It takes a second to import.

        try:
            return await McpSession(guard, server.url, server.headers or {}).list_tools()
        except AtendeError as error:
            cause = error.message
    Terminal().note(
        f'Tool server "{server.name}" did not list its tools (it {cause}), so the model sees only their names.'
        f" To describe them, save its tools/list in {saved}.",
        "yellow",
    )
    actions = [rule.action or "" for rule in business.rules]
    actions += [action for agent in business.agents for action in agent.actions or ()]
    named = [action.partition(".")[2] for action in actions if action.startswith(f"{server.name}.")]
    names = dict.fromkeys([*server.read_only_tools, *server.end_user_tools, *named])
    return [Tool(name=name, parameters=_ANY_PARAMS) for name in names]


def _read(file: Path) -> list[Tool]:
    try:
        return [Tool.of(each) for each in json.loads(file.read_bytes())["tools"]]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise Invalid(f'{file}: must be the result of tools/list: {{"tools": [{{"name", "inputSchema"}}]}}') from None
