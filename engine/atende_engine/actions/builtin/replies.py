"""Actions that speak to the asker."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import ConfigDict, Field

from atende_engine.actions.action import Effect, Origin, Params, Pause, Question, Result, action
from atende_engine.actions.context import RunContext
from atende_engine.answers.claims import claims
from atende_engine.core.language import Language, say
from atende_engine.core.types import NotBlank
from atende_engine.runs.task import REFUSED_BY_RULE, Responded, Step

Label = Annotated[str, Field(max_length=200), NotBlank]


class Ask(Params):
    question: Annotated[str, Field(max_length=2000, description="The question, ready to show."), NotBlank]
    context: str | None = Field(default=None, max_length=2000, description="Why the run stopped, for logs.")
    options: list[Label] = Field(default_factory=list, max_length=20, description="Short answers to offer.")


class Answered(Result):
    user_response: str


@action("interruptForInput", effect=Effect.REPLY, end_user=True, origin=Origin.ASKER, speech="question")
async def interrupt_for_input(params: Ask, run: RunContext) -> Answered:
    """Ask the person for a detail that only they can give, and wait for the reply."""
    raise Pause(Question(**dict(params)))


class Respond(Params):
    model_config = ConfigDict(coerce_numbers_to_str=True)
    for_callers = frozenset({"handoff", "end"})

    message: str | None = Field(
        default=None, max_length=100_000, description="What to say. Absent: the model writes it from the results."
    )
    handoff: bool = Field(default=False, description="Ask for a person to take the conversation.")
    end: bool = Field(default=False, description="The conversation is over.")


@action("respondToUser", effect=Effect.REPLY, end_user=True, speech="answer")
async def respond_to_user(params: Respond, run: RunContext) -> Responded:
    """Give the final answer. Always the last step."""
    if params.message and params.message.strip():
        return Responded(message=params.message, handoff=params.handoff, end=params.end)
    if (params.handoff or params.end) and not run.finished:
        message = run.say("handing_off" if params.handoff else "goodbye")
        return Responded(message=message, handoff=params.handoff, end=params.end)
    answer = await run.write_answer(run)
    if params.handoff and not answer.handoff and run.audience.channel_id:
        answer.message += f" {run.say('handing_off')}"
    answer.handoff, answer.end = answer.handoff or params.handoff, answer.end or params.end
    return answer


class RespondInTurn(Respond):
    for_callers = frozenset()


respond_in_turn = replace(
    respond_to_user,
    params=RespondInTurn,
    description="Give the final answer; `handoff` if they want a person, `end` if they say goodbye.",
)
"""Only a turn can hand a conversation over or end it, so only there is the planner told how."""


def untold(finished: Sequence[Step]) -> Sequence[Step]:
    """The steps since the last question that told the asker of a deed, as "Agendei. E o seu e-mail?" does."""
    for at in reversed(range(len(finished))):
        if (
            finished[at].speech == "question"
            and finished[at].result
            and any(claims(str(finished[at].params["question"])))
        ):
            return finished[at + 1 :]
    return finished


def has_failed(steps: Sequence[Step]) -> bool:
    """Whether one of them failed, and no later round's effect or question made up for it."""
    settled = [step.round for step in steps if step.took_effect or step.speech == "question"]
    failed = (step for step in steps if step.status == "failed" and step.speech != "answer")
    return any(step.round >= max(settled, default=0) for step in failed)


def refusals_told(steps: Sequence[Step]) -> str:
    """What the business's rules said of those that they refused, unless a later round made up for it."""
    refused = (step for step in steps if step.error_code == REFUSED_BY_RULE)
    return " ".join(dict.fromkeys(str(step.error) for step in refused)) if has_failed(steps) else ""


def effects_done(steps: Sequence[Step], language: Language) -> str:
    summaries = [str(step.wording or step.summary) for step in steps if step.took_effect]
    return say("done", language, effects="; ".join(summaries)) if summaries else ""
