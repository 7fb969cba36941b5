"""One model call turns a task into a whole plan; a bad plan gets one repair."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field
from pydantic_core import from_json

from atende_engine.actions.action import is_tool
from atende_engine.actions.catalogue import Offer
from atende_engine.actions.context import RunContext
from atende_engine.actions.grounding import claims_a_deed, has_new_figures
from atende_engine.actions.replies import interrupt_for_input, respond_to_user
from atende_engine.actions.task import Step
from atende_engine.errors import Invalid
from atende_engine.language import Language, language_of, say
from atende_engine.models.asking import clipped, quoted, read_reply
from atende_engine.models.chat import ModelError, Prompt
from atende_engine.runs.planning.prompter import Prompter
from atende_engine.runs.planning.situation import situation_of
from atende_engine.runs.planning.tool_values import with_given_values
from atende_engine.runs.plans import checked
from atende_engine.runs.requests import MAX_STEPS, PlannedStep
from atende_engine.shapes import Json


def _from_text(params: object) -> object:
    return from_json(params or "{}", allow_inf_nan=False) if isinstance(params, str) else params


class _DraftStep(PlannedStep):
    params: Annotated[Json, BeforeValidator(_from_text)] = Field(default_factory=dict)


class _Draft(BaseModel):
    language: str
    steps: list[_DraftStep] = Field(max_length=MAX_STEPS)
    issues: list[str] = Field(default_factory=list)


@dataclass
class Proposal:
    language: Language
    steps: list[Step]
    """Empty when no action can meet the request."""
    issues: list[str]
    is_suspect: bool = True
    """Whether its effects need the asker's confirmation."""
    warnings: list[str] = field(default_factory=list)


async def propose(run: RunContext, offer: Offer, prompter: Prompter) -> Proposal:
    """Plan what is still missing, given the steps that have finished."""
    situation = await situation_of(run, offer)
    proposal = await _ask(run, offer, await prompter.prompt(run, offer.usable, situation.text), situation.text)
    proposal.is_suspect = run.model.embedded or situation.has_foreign_text
    return proposal


async def _ask(run: RunContext, offer: Offer, prompt: Prompt, known: str) -> Proposal:
    first = await run.model.complete(prompt)
    try:
        return _read(first.text, run, offer, known)
    except Invalid as error:
        faults = clipped(error.message, 1000)

    user = f"{prompt.user}\n\nYou planned: {quoted(clipped(first.text, 4000))}\nIt is wrong: {faults}\nPlan again."
    second = await run.model.complete(replace(prompt, user=user))
    try:
        proposal = _read(second.text, run, offer, known)
    except Invalid as error:
        message = f"{run.model.name} gave no valid plan in two tries ({clipped(error.message, 500)})"
        raise ModelError(message, code="model_bad_reply") from None
    proposal.warnings.append(f"The first plan had to be repaired: {faults}")
    return proposal


def _read(text: str, run: RunContext, offer: Offer, known: str) -> Proposal:
    draft = read_reply(text, _Draft)
    if not draft.steps and not draft.issues:
        raise Invalid("steps: empty, with no reason in issues")
    language = language_of(draft.language)
    planned = [
        with_given_values(step, offer.actions[step.action], known, language)
        if run.model.embedded and is_tool(step.action) and step.action in offer.actions
        else step
        for step in draft.steps
    ]
    steps = checked(_ending_in_a_reply(planned), offer.actions, run.finished) if planned else []
    if steps and steps[-1].action == respond_to_user.name:
        _drop_unfounded_message(steps, run, language)
    return Proposal(language, steps, draft.issues)


def _ending_in_a_reply(steps: Sequence[PlannedStep]) -> Sequence[PlannedStep]:
    """A question ends the plan, since its answer is planned for anew. Otherwise the one answer comes last."""
    work = [step for step in steps if step.action != respond_to_user.name]
    for position, step in enumerate(work):
        if step.action == interrupt_for_input.name:
            return work[: position + 1]
    answers = [step for step in steps if step.action == respond_to_user.name]
    return [*work, answers[-1] if answers else PlannedStep(action=respond_to_user.name)]


def _drop_unfounded_message(steps: Sequence[Step], run: RunContext, language: Language) -> None:
    """The planner may word the answer only for small talk: otherwise it could say "done" in advance."""
    params = steps[-1].params
    message = params.pop("message", None)
    if not message or len(steps) > 1 or any(step.action != interrupt_for_input.name for step in run.finished):
        return
    if run.finished:
        params["message"] = say("nothing_done", language)
    elif run.model.embedded and claims_a_deed(message, ""):
        params["message"] = say("unchanged", language)
    elif not has_new_figures(message, f"{run.task.for_prompt()} {run.task.agent_instructions} {run.task.variables}"):
        params["message"] = message
