"""A conversation with a channel, in the terminal."""

import json
import time
from contextlib import suppress
from urllib.parse import quote
from uuid import uuid4

from atende_engine.core.errors import AtendeError, Invalid, NotFound
from atende_engine.core.types import Json
from atende_server.cli.client import Api, ConnectionLost
from atende_server.cli.terminal import Terminal, one_line

_DEADLINE_MS = 120_000
_ATTEMPTS = 5
_SECONDS_BETWEEN_ATTEMPTS = 1


class Chat:
    """`user` has the contract's fields; with no `ref`, it is somebody new."""

    def __init__(self, api: Api, terminal: Terminal, channel: str | None, user: dict[str, str | None]) -> None:
        self._api = api
        self._terminal = terminal
        self._channel_id = _channel_id(_if_allowed(api, "/ai/channels"), channel)
        self._agents = {agent["id"]: agent["config"]["name"] for agent in _if_allowed(api, "/ai/agents") or ()}
        self._user = {"ref": f"usr_{uuid4().hex}"} | {name: value for name, value in user.items() if value}
        self._key = f"chat:{uuid4().hex}"
        self._menu: dict[str, str] = {}

    def until_input_ends(self) -> int:
        """How many messages got no answer, through a failure."""
        failures = 0
        self._terminal.note(f"Conversation {self._key}, as {self._user['ref']}. Ctrl-D ends it.", "dim")
        while (typed := self._terminal.read("> ")) is not None:
            if typed:
                reply = self._reply_to(self._menu.get(typed, typed))
                self._show(reply)
                failures += "error" in reply
        return failures

    def _reply_to(self, text: str) -> Json:
        """The embedded model's first answer can outlast a deadline. The same `inputId` repeats nothing."""
        input_id = f"inp_{uuid4().hex}"
        for _ in range(_ATTEMPTS - 1):
            try:
                reply = self._send(input_id, text)
                if not reply.get("error", {}).get("retryable"):
                    return reply
                cause = _cause(reply["error"])
            except ConnectionLost as error:
                cause = error.message
            self._terminal.note(f"{cause}; sending it again", "dim")
            time.sleep(_SECONDS_BETWEEN_ATTEMPTS)
        return self._send(input_id, text)

    def _send(self, input_id: str, text: str) -> Json:
        request = {
            "turnId": f"trn_{uuid4().hex}",
            "inputId": input_id,
            "conversation": {"key": self._key, "channel": "other"},
            "user": self._user,
            "input": {"parts": [{"type": "text", "text": text}]},
            "deadlineMs": _DEADLINE_MS,
            "trace": {"executionId": self._key},
            "interaction": "multi_turn",
        }
        with self._terminal.spinner("Waiting for the reply"):
            return self._api.call("POST", f"/turns/{quote(self._channel_id, safe='')}", request)

    def _show(self, reply: Json) -> None:
        labels = [label for part in reply["outputs"] for label in _labels(part)]
        # Among options that are numbers, "2" must mean 2 and not the second.
        self._menu = {} if any(map(str.isdigit, labels)) else {str(n): label for n, label in enumerate(labels, 1)}
        numbers = iter(self._menu)
        for part in reply["outputs"]:
            for line in filter(None, _lines(part)):
                self._terminal.say(line)
            for label in _labels(part):
                self._terminal.say(f"  {next(numbers)}) {label}" if self._menu else f"  - {label}")
        if "error" in reply:
            self._terminal.note(_cause(reply["error"]), "red")
        if remarks := [*self._routing(), *_remarks(reply)]:
            self._terminal.note(" · ".join(remarks), "dim")

    def _routing(self) -> list[str]:
        """Where the last message went. A reply cannot say it, so it is read from the conversation."""
        with suppress(AtendeError):  # A key without `data:read` can still chat.
            for conversation in self._api.listed("/ai/conversations", key=self._key):
                turns = self._api.call("GET", f"/ai/conversations/{conversation['id']}", page_size="1")["turns"]
                return [route for turn in turns if (route := _route(turn, self._agents))]
        return []


def _if_allowed(api: Api, path: str) -> list[Json] | None:
    try:
        return list(api.listed(path))
    except AtendeError as error:
        if error.code != "forbidden":
            raise
        return None


def _channel_id(channels: list[Json] | None, wanted: str | None) -> str:
    if channels is None:
        if not wanted:
            raise Invalid("give the channel's id: listing the channels needs the scope agents:read")
        return wanted
    by_id = [channel for channel in channels if channel["id"] == wanted]
    found = by_id or [channel for channel in channels if not wanted or channel["name"].casefold() == wanted.casefold()]
    if len(found) == 1:
        return str(found[0]["id"])
    known = ", ".join(f"{channel['name']} ({channel['id']})" for channel in found or channels)
    if found:
        raise Invalid(f"name one of these channels: {known}")
    raise NotFound(f"no such channel; there are: {known}" if known else "the customer has no channel")


def _labels(part: Json) -> list[str]:
    choices = part.get("choices") or [action for action in part.get("actions", []) if "choiceId" in action]
    return [one_line(choice["label"]) for choice in choices]


def _lines(part: Json) -> list[str | None]:
    match part["type"]:
        case "card":
            links = [f"{action['label']}: {action['url']}" for action in part.get("actions", []) if "url" in action]
            lines = [*part.get("body", "").splitlines(), part.get("imageUrl"), *links]
            return [f"┌ {part['title']}", *(f"│ {line}" for line in lines if line)]
        case "media":
            return [part.get("caption"), f"[{part['mediaType']}] {part['url']}"]
        case "data":
            return [f"{name}: {_readable(value)}" for name, value in part["data"].items()]
    return [part.get("text")]


def _readable(value: object) -> str:
    """A list of rows takes a line for each."""
    if isinstance(value, list) and any(isinstance(item, list | dict) for item in value):
        return "".join(f"\n  {json.dumps(item, ensure_ascii=False)}" for item in value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _route(turn: Json, agents: dict[str, str]) -> str:
    verdict = turn["error_code"] or (turn["intent_name"] and f"{turn['intent_name']} {turn.get('confidence', 0):.2f}")
    agent = agents.get(turn["agent_id"], turn["agent_id"])
    return " ".join(filter(None, [turn.get("outcome"), verdict and f"({verdict})", agent and f"→ {agent}"]))


def _remarks(reply: Json) -> list[str]:
    match reply:
        case {"status": "blocked"}:
            return ["blocked: if the channel has an allowlist, give --as or --phone from it"]
        case {"signals": [_, *_] as signals}:
            return [_explained(signal) for signal in signals]
        case {"status": "completed", "outputs": []}:
            return ["no reply: agents are silent while a person has the conversation"]
    return []


def _explained(signal: Json) -> str:
    match signal:
        case {"type": "handoff_requested"}:
            return "handed to a person" + (f": {signal['reason']}" if "reason" in signal else "")
        case {"type": "conversation_ended"}:
            return "the agent ended the conversation"
        case {"type": "variables_set"}:
            return f"variables set: {_readable(signal['variables'])}"
        case {"type": "action_required", "name": "approval"}:
            return f"waits for an operator: POST /ai/approvals/{signal['actionId']}/decision"
    return f"{signal['type']}: {signal['name']}"


def _cause(error: Json) -> str:
    return ": ".join(filter(None, [error["code"], error.get("message")]))
