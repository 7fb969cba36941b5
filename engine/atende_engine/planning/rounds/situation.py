"""What a hosted model is shown that stays the same from round to round."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from atende_engine.actions.action import Action, is_tool
from atende_engine.actions.builtin.search import SearchDocuments, rag_search
from atende_engine.actions.catalogue import AvailableActions
from atende_engine.actions.context import RunContext
from atende_engine.conversations.conversations import Message
from atende_engine.conversations.parts import is_wordless
from atende_engine.core.types import Json
from atende_engine.dates.resolver import Mention, mentions
from atende_engine.knowledge.search import QUERY_CHARACTERS
from atende_engine.models.asking import clipped, quoted
from atende_engine.models.chat import ModelError
from atende_engine.planning.catalogue import ToolFinder, own_address
from atende_engine.planning.history import Finding, Findings, history_of, recent_messages
from atende_engine.planning.rounds.hours import open_or_closed, opening_hours, waiting_for_staff
from atende_engine.planning.sent import Sent, sent_in
from atende_engine.records.visible import VisibleCollection
from atende_engine.runs.task import Step

READ_AT_ONCE = 200
"""A message of up to this many characters has its dates read on the event loop: a thread would cost more."""


@dataclass(frozen=True)
class Situation:
    actions: tuple[Action, ...]
    """With the tools that the model has room for."""
    data: str
    """An outline of the collections and the smart tags, and the opening hours."""
    circumstances: list[str]
    """Whether the business is open, who the person is, and what of theirs waits for the staff."""
    history: list[Message]
    sent: Sent
    findings: list[Finding]
    dates: list[Mention]
    """Those in the asker's latest message."""
    searches: list[Step]
    """Of the documents, made ahead of the model. One becomes a step of the run if the answer uses it."""


async def situation_of(
    run: RunContext, available: AvailableActions, tools: ToolFinder, findings: Findings
) -> Situation:
    recent = await recent_messages(run)
    history, actions = history_of(run, recent), available.usable
    if len(own := tuple(each for each in actions if is_tool(each.name))) > run.model.profile.tools_shown:
        nearest = await tools.relevant(run, own, history)
        actions = tuple(each for each in actions if not is_tool(each.name) or each in nearest)
    data = ["Collections:", *map(_outline, await run.records.collections())]
    if tags := await run.queries.tags():
        data += ["Smart tags:", *(f"- {tag.signature}: {quoted(tag.description)}" for tag in tags)]
    return Situation(
        actions=actions,
        data="\n".join([*data, *opening_hours(run)]),
        circumstances=[*open_or_closed(run), *await _person(run, actions), *waiting_for_staff(run)],
        history=history,
        sent=await sent_in(run, recent),
        findings=await findings.before(run, history, available),
        dates=await _dates(run),
        searches=await _searches(run) if run.audience.channel_id and rag_search in actions else [],
    )


def _outline(collection: VisibleCollection) -> str:
    def kind(field: Json) -> object:
        return field.get("enum") or field.get("format") or field.get("pattern") or field.get("type", "any")

    fields = collection.readable | collection.writable
    parts = [f"- {collection.name}: {quoted(collection.description)}"]
    parts.append(f"Fields: {quoted({name: kind(field) for name, field in fields.items()})}.")
    if collection.is_narrowed:
        parts.append(f"They may write: {quoted(list(collection.writable))}.")
    if collection.required:
        parts.append(f"Required: {quoted(collection.required)}.")
    if booking := collection.collection.booking:
        per = f" for each {quoted(booking.per)}" if booking.per else ""
        parts.append(f"Each is a booking from {quoted(booking.start)}, and findFreeSlots gives the free times{per}.")
    return " ".join(parts)


async def _person(run: RunContext, actions: Sequence[Action]) -> list[str]:
    if not (end_user := run.audience.end_user):
        return []
    lead = await run.records.own_lead() if run.lead_id or not run.conversation else None
    names = dict.fromkeys(filter(None, [str(lead.data.get("name") or "") if lead else "", end_user.name]))
    return [
        *([f"Their name: {' or '.join(quoted(clipped(name, 256)) for name in names)}"] if names else []),
        *([f"Their phone: {quoted(end_user.phone)}"] if end_user.phone else []),
        *await own_address(run, actions),
    ]


async def _dates(run: RunContext) -> list[Mention]:
    text, at = run.task.own_messages[-1]
    reading = (text[: run.model.profile.message_characters], run.local(at), run.language)
    return mentions(*reading) if len(text) <= READ_AT_ONCE else await asyncio.to_thread(mentions, *reading)


async def _searches(run: RunContext) -> list[Step]:
    """For the request, and for the latest reply, which may be about something else."""
    said, searches = [text for text, _ in run.task.own_messages], []
    worded = (text for text in (said[-1], said[0]) if not is_wordless(text))
    for query in dict.fromkeys(text.strip()[:QUERY_CHARACTERS] for text in worded):
        with suppress(ModelError):  # A greeting needs no documents. If the model wants them, its own search fails.
            began = asyncio.get_running_loop().time()
            found = (await rag_search.perform(SearchDocuments(query=query), run)).model_dump(mode="json", by_alias=True)
            took = round((asyncio.get_running_loop().time() - began) * 1000)
            search = Step(step_number=0, action=rag_search.name, params={"query": query}, duration_ms=took)
            searches += [search.model_copy(update={"status": "completed", "result": found})] if found["chunks"] else []
    return searches
