"""Actions that read the run's own conversation."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import Field

from atende_engine.actions.action import Effect, Params, Result, action
from atende_engine.actions.context import RunContext
from atende_engine.actions.extraction import occurs
from atende_engine.answers.grounding import has_new_figures, strays_from
from atende_engine.conversations.conversations import Message
from atende_engine.core.types import CamelModel, NotBlank
from atende_engine.core.words import content_words, language_of, terms, words
from atende_engine.dates.resolver import Mention, mentions
from atende_engine.models.asking import ModelReply, ask, clipped, prompt_text, quoted

DESCRIBE = prompt_text(__package__, "conversation_metadata")
INVESTIGATE = prompt_text(__package__, "conversation_question")

MESSAGES_READ = 200


def fitting(messages: Sequence[Message], run: RunContext) -> list[Message]:
    """As many as the model has room for, taken in the order given, and each cut to a third of that room."""
    room = run.model.profile.transcript_characters
    longest, kept = room // 3, []
    for message in messages:
        text = clipped(message.text, longest)
        if (room := room - len(text) - len("[00] agent: ")) < 0:
            break
        kept.append(replace(message, text=text))
    return kept


def _numbered(messages: Sequence[Message]) -> str:
    return "\n".join(f"[{number}] {said.role}: {quoted(said.text)}" for number, said in enumerate(messages, 1))


class Nothing(Params):
    pass


class Described(ModelReply):
    name: str
    phone: str
    email: str
    intent: str
    summary: str


class StatedLead(CamelModel):
    """What the person says of themselves. Nobody vouches for it."""

    name: str | None
    phone: str | None
    email: str | None


class Metadata(Result):
    lead: StatedLead | None = None
    dates: list[Mention] = Field(default_factory=list)
    intent: str = ""
    summary: str = ""


@action("extractConversationMetadata", effect=Effect.READ, end_user=True)
async def extract_metadata(params: Nothing, run: RunContext) -> Metadata:
    """Summarise this conversation, with the person's contacts, dates and intent."""
    shown = fitting((await run.messages(MESSAGES_READ))[::-1], run)[::-1]
    if not shown:
        return Metadata()
    transcript = _numbered(shown)
    reply = await ask(run.model, Described, DESCRIBE, f"{transcript}\nLanguage: {run.language}")
    own_words = "\n".join(said.text for said in shown if said.role == "user")
    stated = {name: getattr(reply, name).strip() for name in StatedLead.model_fields}
    lead = {name: value if occurs(value, own_words) else None for name, value in stated.items()}
    dates = await asyncio.to_thread(
        lambda: [date for said in shown for date in mentions(said.text, run.local(said.created_at), run.language)]
    )
    is_made_up = run.model.profile.makes_values_up and has_new_figures(
        reply.summary, "\n".join(said.text for said in shown)
    )
    return Metadata(
        lead=StatedLead(**lead) if any(lead.values()) else None,
        dates=dates,
        intent=reply.intent,
        summary="" if is_made_up else reply.summary,
    )


class Investigate(Params):
    question: Annotated[str, Field(max_length=2000, description="What to find out from the messages."), NotBlank]


class Cited(ModelReply):
    used: list[int]
    answer: str


class Investigated(Result):
    answer: str
    message_ids: list[str] = Field(default_factory=list)


@action("investigateWithV3", effect=Effect.READ, end_user=True)
async def investigate(params: Investigate, run: RunContext) -> Investigated:
    """Answer a question about what was said earlier in this conversation."""
    history = [said for said in await run.messages(MESSAGES_READ) if said.run_id != run.run_id]
    chosen = {said.id: said for said in fitting(await asyncio.to_thread(_closest, history, params.question), run)}
    shown = [chosen[said.id] for said in history if said.id in chosen]
    if shown:
        reply = await ask(run.model, Cited, INVESTIGATE, f"{_numbered(shown)}\nQuestion: {quoted(params.question)}")
        cited = [said for number, said in enumerate(shown, 1) if number in reply.used]
        if cited and (answer := reply.answer.strip()):
            if run.model.profile.makes_values_up and _goes_beyond(answer, cited, params.question):
                answer = " ".join(f"“{said.text}”" for said in cited)
            return Investigated(answer=answer, message_ids=[said.id for said in cited])
    return Investigated(answer=run.say("dont_know"))


def _closest(messages: Sequence[Message], question: str) -> list[Message]:
    """Those that share the most words with the question first; among equals, the newest."""
    language = language_of(words(question))
    asked = set(terms(content_words(words(question), language), language))
    return sorted(messages, key=lambda said: len(asked.intersection(terms(words(said.text), language))))[::-1]


def _goes_beyond(answer: str, cited: Sequence[Message], question: str) -> bool:
    known = "\n".join(said.text for said in cited)
    return has_new_figures(answer, known) or strays_from(answer, f"{known}\n{question}")
