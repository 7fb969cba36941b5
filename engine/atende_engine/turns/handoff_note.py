"""The private note that tells the staff why a conversation is theirs."""

from collections.abc import Sequence

from atende_engine.conversations.conversations import Message
from atende_engine.core.language import Language, language_of, say
from atende_engine.tenancy.customers import Customer
from atende_engine.turns.session import UNDELIVERED, PersonRequest

NOTED_MESSAGES = 8
LINE_CHARACTERS = 300

_REASONS = {
    UNDELIVERED: "note_undelivered",
    "unanswered": "note_unanswered",
    "effect_unknown": "note_effect_unknown",
    "the agent asked for a person": "note_asked",
}


def handoff_note(customer: Customer, request: PersonRequest | None, messages: Sequence[Message]) -> str:
    language = language_of(customer.locale)
    if not request:
        why = say("note_taken_over", language)
    elif not request.reason or request.reason in _REASONS:
        why = say(_REASONS.get(request.reason or "", "note_asked"), language)
    else:
        why = say("note_reason", language, reason=_quoted(request.reason))
    return "\n".join([why, "", say("note_messages", language), *(_line(each, language) for each in messages)])


def _line(message: Message, language: Language) -> str:
    mark = f" ({say('note_not_arrived', language)})" if message.delivery in ("failed", "unknown") else ""
    return f"- {say(f'note_{message.author}', language)}{mark}: {_quoted(message.text)}"


def _quoted(text: str) -> str:
    """On one line and with no Markdown link, so that a person's words pass for nobody else's and mention nobody."""
    line = " ".join(text.split()).replace("](", "] (")
    return line if len(line) <= LINE_CHARACTERS else f"{line[:LINE_CHARACTERS]}…"
