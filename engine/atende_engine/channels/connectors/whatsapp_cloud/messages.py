"""Writing Meta's messages."""

from collections.abc import Sequence

from atende_engine.channels.connectors.composing import Limits, Message, compose, file_name
from atende_engine.channels.connectors.settings import Template
from atende_engine.channels.jelou import Part
from atende_engine.channels.lengths import shortened
from atende_engine.channels.whatsapp import for_whatsapp
from atende_engine.core.language import Language, say
from atende_engine.core.types import Json

_LIMITS = Limits(buttons=3, rows=range(1, 11), caption=1024)
_MAX_PARAMETER = 900
"""A template's body takes 1,024 characters, of which its own words need some."""
_MAX_CONVERTED = 2 * _MAX_PARAMETER
"""An operator's message and a reminder are stored as Markdown. What is cut anyway is not converted."""


def messages_for(parts: Sequence[Part], language: Language) -> list[Json]:
    return [_wire(message, language) for message in compose(parts, _LIMITS, language)]


def template_for(text: str, template: Template) -> Json | None:
    """A parameter may not be empty, nor hold a line break, a tab or a run of spaces."""
    if not (parameter := shortened(for_whatsapp(text[:_MAX_CONVERTED]), _MAX_PARAMETER)):
        return None
    body = {"type": "body", "parameters": [{"type": "text", "text": parameter}]}
    return _typed("template", {"name": template.name, "language": {"code": template.language}, "components": [body]})


def _wire(message: Message, language: Language) -> Json:
    if message.file_url:
        file = {"link": message.file_url} | ({"caption": message.text} if message.text else {})
        if message.kind == "document":
            file["filename"] = file_name(message.file_url)
        return _typed(message.kind, file)
    choices = [{"id": choice.id, "title": choice.label} for choice in message.buttons or message.rows]
    if message.buttons:
        return _interactive("button", message.text, {"buttons": [_typed("reply", choice) for choice in choices]})
    if message.rows:
        action = {"button": say("list_opener", language), "sections": [{"rows": choices}]}
        return _interactive("list", message.text, action)
    return _typed("text", {"body": message.text})


def _interactive(type: str, text: str, action: Json) -> Json:
    return _typed("interactive", {"type": type, "body": {"text": text}, "action": action})


def _typed(type: str, content: Json) -> Json:
    return {"type": type, type: content}
