"""Actions that speak to the asker."""

from dataclasses import replace
from typing import Annotated

from pydantic import ConfigDict, Field

from atende_engine.actions.action import Effect, Origin, Params, Pause, Question, Result, action
from atende_engine.actions.answer import write_answer
from atende_engine.actions.context import RunContext
from atende_engine.actions.sources import Citation
from atende_engine.shapes import NotBlank

Label = Annotated[str, Field(max_length=200), NotBlank]


class Ask(Params):
    question: Annotated[str, Field(max_length=2000, description="The question, ready to show."), NotBlank]
    context: str | None = Field(default=None, max_length=2000, description="Why the run stopped, for logs.")
    options: list[Label] = Field(default_factory=list, max_length=20, description="Short answers to offer.")


class Answered(Result):
    user_response: str


@action("interruptForInput", effect=Effect.REPLY, end_user=True, origin=Origin.ASKER)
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


class Responded(Result):
    message: str
    sources: list[Citation] = Field(default_factory=list)


@action("respondToUser", effect=Effect.REPLY, end_user=True)
async def respond_to_user(params: Respond, run: RunContext) -> Responded:
    """Give the final answer. Always the last step."""
    if params.message and params.message.strip():
        return Responded(message=params.message)
    if (params.handoff or params.end) and not run.finished:
        return Responded(message=run.say("handing_off" if params.handoff else "goodbye"))
    message, sources = await write_answer(run)
    return Responded(message=message, sources=sources)


class RespondInTurn(Respond):
    for_callers = frozenset()


respond_in_turn = replace(
    respond_to_user,
    params=RespondInTurn,
    description="Give the final answer; `handoff` if they want a person, `end` if they say goodbye.",
)
"""Only a turn can hand a conversation over or end it, so only there is the planner told how."""
