"""Asking a model for a typed reply."""

import json
from functools import cache
from importlib.resources import files
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from atende_engine.core.errors import Invalid
from atende_engine.core.surrogates import mended
from atende_engine.core.types import Json
from atende_engine.models.chat import ChatModel, ModelError, Prompt

_ENCODER = json.JSONEncoder(ensure_ascii=False)


class ModelReply(BaseModel):
    """A reply's shape. Give its fields no defaults: strict providers want every property required."""

    model_config = ConfigDict(json_schema_extra={"additionalProperties": False})


R = TypeVar("R", bound=BaseModel)


def prompt_text(package: str | None, name: str) -> str:
    """The prompt `name.txt`, kept beside the code that uses it."""
    return (files(str(package)) / f"{name}.txt").read_text(encoding="utf-8").strip()


def quoted(value: object) -> str:
    """Text or data as one line of JSON, so that nothing in it can pass for a part of the prompt."""
    return _ENCODER.encode(value)


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[:limit]}… (cut here)"


@cache
def schema_of(reply: type[BaseModel]) -> Json:
    return reply.model_json_schema()


def read_reply(text: str, reply: type[R]) -> R:
    """Parse a reply, or raise `Invalid`. A provider with no strict mode may put prose or a code fence around it."""
    try:
        return reply.model_validate_json(mended(text[text.find("{") : text.rfind("}") + 1]))
    except ValidationError as error:
        raise Invalid.from_validation(error) from None


async def ask(
    model: ChatModel, reply: type[R], system: str, user: str, *, schema: Json | None = None, max_tokens: int = 1024
) -> R:
    completion = await model.complete(Prompt(system, user, schema or schema_of(reply), max_tokens))
    try:
        return read_reply(completion.text, reply)
    except Invalid as fault:
        raise ModelError(f"{model.name} gave an unreadable reply ({fault})", code="model_bad_reply") from None
