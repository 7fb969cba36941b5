"""Asks a language model which of a router's intents a message has."""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from atende_engine.conversations.conversations import Message
from atende_engine.errors import Invalid
from atende_engine.models.asking import clipped, prompt_text, quoted, read_reply
from atende_engine.models.chat import ChatModel, ModelError, Prompt, Usage
from atende_engine.routing.decision import Verdict
from atende_engine.routing.local.intents import Intent
from atende_engine.routing.router_config import NO_INTENT, folded
from atende_engine.routing.routers import Router

EARLIER_MESSAGES = 6

_EARLIER_CHARACTERS = 500
_SYSTEM = prompt_text(__package__, "model_classifier")


class _Answer(BaseModel):
    intent: str
    confidence: float = Field(ge=0, le=1, strict=True)


async def ask_model(
    model: ChatModel, router: Router, text: str, earlier: Sequence[Message]
) -> tuple[Verdict, Usage | None]:
    intents = router.config.intents
    try:
        completion = await model.complete(_prompt(intents, text, earlier))
    except ModelError as error:
        # With tokens spent, the model did answer, though with nothing or with half a reply.
        is_unreadable = error.code == "model_bad_reply" and error.usage
        return Verdict(error_code=None if is_unreadable else error.code), error.usage
    try:
        answer = read_reply(completion.text, _Answer)
    except Invalid:
        return Verdict(), completion.usage
    names = {folded(intent.name): intent.name for intent in intents} | {NO_INTENT: NO_INTENT}
    return Verdict(names.get(folded(answer.intent)), answer.confidence), completion.usage


def _prompt(intents: Sequence[Intent], text: str, earlier: Sequence[Message]) -> Prompt:
    said = [{"role": one.role, "text": clipped(one.text, _EARLIER_CHARACTERS)} for one in earlier[-EARLIER_MESSAGES:]]
    schema = {
        "type": "object",
        "properties": {
            "intent": {"type": "string", "enum": [*(intent.name for intent in intents), NO_INTENT]},
            "confidence": {"type": "number"},
        },
        "required": ["intent", "confidence"],
        "additionalProperties": False,
    }
    user = quoted({"intents": [intent._asdict() for intent in intents], "earlier": said, "message": text})
    return Prompt(_SYSTEM, user, schema, max_tokens=256)
