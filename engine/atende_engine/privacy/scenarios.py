"""A real conversation as a file that `atende test` plays, with its contacts replaced."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from textwrap import indent
from zoneinfo import ZoneInfo

import yaml

from atende_engine.actions.action import is_tool
from atende_engine.channels.channels import Channels
from atende_engine.conversations.conversations import Conversation, Conversations, Message
from atende_engine.core.errors import Invalid, NotFound
from atende_engine.core.types import Json
from atende_engine.models.asking import clipped
from atende_engine.privacy.pseudonyms import Pseudonyms
from atende_engine.records.store import RecordStore
from atende_engine.runs.api import RunApi
from atende_engine.runs.task import Step
from atende_engine.tenancy.customers import Customer

MAX_MESSAGES = 200
_MAX_CHARACTERS = 2000
"""Of a message, which keeps the file within what `atende test` reads."""
_HEADING = """\
# A real conversation. Its phones, e-mail addresses, CPFs and the person's name are invented ones.
# Read it before you share it: an address or another person's name stays as it was.
# Add the `records` that it needs, and what you `expect` of each reply.
"""


@dataclass(frozen=True)
class ScenarioFile:
    filename: str
    yaml: str


@dataclass(frozen=True)
class ScenarioWriter:
    conversations: Conversations
    channels: Channels
    records: RecordStore
    runs: RunApi

    async def of(self, customer: Customer, conversation_id: str) -> ScenarioFile:
        conversation = await self.conversations.get(customer.id, conversation_id)
        messages = await self.conversations.last(conversation, MAX_MESSAGES)
        if not (first := next(filter(_is_a_turn, messages), None)):
            raise Invalid("the conversation has no message from the person to play")
        began = datetime.fromisoformat(first.created_at).astimezone(ZoneInfo(customer.time_zone))
        channel = await self.channels.find(customer.id, conversation.channel_id)
        setting: Json = {"channel": channel.name} if channel else {"direct": True}
        setting["now"] = f"{began:%Y-%m-%dT%H:%M}"
        steps = {id: await self._steps(customer, id) for id in {each.run_id for each in messages} if id}
        person = dict(conversation.end_user) | {"name": conversation.user_name} if conversation.end_user else None
        lead = await self._lead(customer, conversation)
        text = await asyncio.to_thread(_written, setting, person, lead, messages[messages.index(first) :], steps)
        return ScenarioFile(f"{began:%Y-%m-%d}-{conversation.id[-8:]}.yaml", text)

    async def _steps(self, customer: Customer, run_id: str) -> list[Step]:
        with suppress(NotFound):
            if result := (await self.runs.get(customer.id, run_id)).result:
                return [step for step in result.steps if step.status == "completed" and not step.speech]
        return []

    async def _lead(self, customer: Customer, conversation: Conversation) -> Json:
        owner = conversation.owner(customer)
        id = (await self.records.identity.match(owner)).lead_id if owner else None
        lead = await self.records.table.find(customer.id, id=id) if id else None
        return lead.data if lead else {}


def _is_a_turn(message: Message) -> bool:
    return message.author == "user" and bool(message.text.strip())


def _written(
    setting: Json, person: Json | None, lead: Json, messages: Sequence[Message], steps: Mapping[str, list[Step]]
) -> str:
    def known(field: str) -> list[str]:
        return [str(each[field]) for each in (person or {}, lead) if each.get(field)]

    invented = Pseudonyms(known("name"), known("phone"), known("legal_id"))
    if person is not None:
        ways = {"name": invented.text, "phone": invented.phone, "email": invented.email, "legal_id": invented.legal_id}
        setting = setting | {"user": {field: way(person[field]) for field, way in ways.items() if person[field]}}
    last_of_run = {message.run_id: message for message in messages if message.author == "agent"}
    tools: Json = {}
    turns: list[str] = []
    has_expectation = False
    for message in messages:
        text = clipped(invented.text(message.text), _MAX_CHARACTERS)
        if _is_a_turn(message):
            turns.append(_yaml([{"say": text}]))
            has_expectation = False
            continue
        shown = "".join(character if character.isprintable() else " " for character in text)
        turns.append(f"  # {message.author}: {shown}".rstrip() + "\n")
        done = steps.get(message.run_id or "", []) if last_of_run.get(message.run_id) is message else []
        if done and not has_expectation:
            turns.append(indent(_yaml({"expect": {"actions": sorted({step.action for step in done})}}), "  "))
            has_expectation = True
        for step in done:
            if is_tool(step.action) and step.result:
                data = step.result.get("data")
                tools.setdefault(step.action, invented.value(step.result.get("text", "") if data is None else data))
    return _HEADING + _yaml(setting | ({"tools": tools} if tools else {})) + "turns:\n" + "".join(turns)


def _yaml(value: object) -> str:
    return yaml.safe_dump(value, allow_unicode=True, sort_keys=False, width=120)
