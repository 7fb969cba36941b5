"""Fetches the embedded models ahead of their first use, and tries the configured model."""

import asyncio
import os
import time

import typer

from atende_engine.core.errors import Invalid
from atende_engine.core.settings import Settings
from atende_engine.models.asking import clipped
from atende_engine.models.chat import ChatModel, ModelError, Prompt
from atende_engine.models.hosted.retries import retries_until
from atende_engine.models.registry import open_models
from atende_engine.planning.drafts import closed_object, plan_schema, read_draft

_SYSTEM = """Plan one step: the action respondToUser, whose params are the JSON text {"message": "a short greeting"}."""
_STEP = closed_object(action={"type": "string", "enum": ["respondToUser"]}, params={"type": "string"})
_SHOWN_CHARACTERS = 4000


def pull_models(settings: Settings) -> None:
    async def pull() -> None:
        async with open_models(settings, os.environ) as models:
            await models.pull()

    asyncio.run(pull())


def check_model(settings: Settings) -> None:
    """Raises `ModelError` if the model does not work."""

    async def check() -> None:
        async with open_models(settings, os.environ) as models:
            await _call_once(models.default)

    asyncio.run(check())


async def _call_once(model: ChatModel) -> None:
    """With the schema and the limits of a real round, since those are what a provider may refuse."""
    typer.echo(f"Calling {model.name} (effort: {model.profile.effort or 'not sent'})")
    prompt = Prompt(_SYSTEM, "Olá!", plan_schema({"type": "array", "items": _STEP}), model.profile.reply_tokens)
    began = time.monotonic()
    try:
        with retries_until(0):
            completion = await model.complete(prompt)
    except ModelError as error:
        _show(error.provider_said)
        raise
    _show(completion.text)
    try:
        read_draft(completion.text)
    except Invalid as fault:
        raise ModelError(f"the reply of {model.name} is not a plan ({fault})", code="model_bad_reply") from None
    typer.echo(f"It works, and took {time.monotonic() - began:.1f} s.")
    if usage := completion.usage:
        cost = "unknown" if usage.cost_usd is None else f"US$ {usage.cost_usd:.6f}"
        typer.echo(f"Tokens: {usage.input_tokens} in, {usage.output_tokens} out. Cost: {cost}.")


def _show(said: str) -> None:
    if said:
        printable = (each for each in clipped(said.strip(), _SHOWN_CHARACTERS) if each.isprintable() or each == "\n")
        typer.echo(f"The provider said:\n{''.join(printable)}")
