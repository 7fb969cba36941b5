"""Reading a model's reply as a plan. One that cannot be read gets one repair."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Annotated, TypeVar

from pydantic import BaseModel, BeforeValidator, Field
from pydantic_core import from_json

from atende_engine.actions.action import Action
from atende_engine.core.errors import Invalid
from atende_engine.core.surrogates import mended
from atende_engine.core.types import Json
from atende_engine.models.asking import clipped, quoted, read_reply
from atende_engine.models.chat import ChatModel, ModelError, Prompt
from atende_engine.planning.plans import MAX_STEPS, PlannedStep

T = TypeVar("T")


def _from_text(params: object) -> object:
    return from_json(mended(params or "{}"), allow_inf_nan=False) if isinstance(params, str) else params


class _DraftStep(PlannedStep):
    params: Annotated[Json, BeforeValidator(_from_text)] = Field(default_factory=dict)


class Draft(BaseModel):
    language: str
    steps: list[_DraftStep] = Field(max_length=MAX_STEPS)
    issues: list[str] = Field(default_factory=list)


def read_draft(text: str) -> Draft:
    draft = read_reply(text, Draft)
    if not draft.steps and not draft.issues:
        raise Invalid("steps: empty, with no reason in issues")
    return draft


def plan_schema(steps: Json) -> Json:
    return closed_object(
        language={"type": "string", "enum": ["pt", "es", "en", "other"]},
        steps=steps,
        issues={"type": "array", "items": {"type": "string"}},
    )


def closed_object(**properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def split(steps: Sequence[PlannedStep], actions: Mapping[str, Action]) -> tuple[list[PlannedStep], PlannedStep | None]:
    """The work, and the reply that ends the plan: its first question, or else its last answer."""
    work: list[PlannedStep] = []
    answer = None
    for step in steps:
        match actions[step.action].speech if step.action in actions else None:
            case "question":
                return work, step
            case "answer":
                answer = step
            case None:
                work.append(step)
    return work, answer


async def ask_for_plan(model: ChatModel, prompt: Prompt, read: Callable[[str], T]) -> tuple[T, list[str]]:
    """What `read` makes of the reply, and a warning if it had to be repaired."""
    first = await model.complete(prompt)
    try:
        return read(first.text), []
    except Invalid as error:
        faults = clipped(error.message, 1000)

    second = await model.complete(corrected(prompt, first.text, faults))
    try:
        return read(second.text), [f"The first plan had to be repaired: {faults}"]
    except Invalid as error:
        message = f"{model.name} gave no valid plan in two tries ({clipped(error.message, 500)})"
        raise ModelError(message, code="model_bad_reply", is_lasting=True) from None


def corrected(prompt: Prompt, reply: str, faults: str) -> Prompt:
    note = f"You planned: {quoted(clipped(reply, 4000))}\nIt is wrong: {' '.join(faults.split())}\nPlan again."
    return replace(prompt, user=f"{prompt.user}\n\n{note}")
