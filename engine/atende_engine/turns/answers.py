"""What an agent has to say to a message, and how a run's ending becomes that."""

from pydantic import BaseModel, Field

from atende_engine.actions.action import Question
from atende_engine.actions.answer import effects_done
from atende_engine.actions.replies import respond_to_user
from atende_engine.language import Language, say
from atende_engine.runs.run import Run
from atende_engine.shapes import Json
from atende_engine.turns.contract import ConversationEnded, HandoffRequested, Signal, TurnReply, failure
from atende_engine.turns.rendering import render

NEEDS_A_PERSON = {"max_continuations", "max_steps", "effect_unknown"}


class Asked(BaseModel):
    """A question that the next message may answer."""

    agent_id: str
    question: Question
    run_id: str | None = None
    """None when an external agent asked."""
    pause_id: str | None = None


class PlannedStep(BaseModel):
    action: str
    params: Json
    summary: str | None = None


class Answer(BaseModel):
    reply: TurnReply
    run_id: str | None = None
    asked: Asked | None = None
    writes: list[PlannedStep] = Field(default_factory=list)
    """The effect that waits for an operator's approval, and the steps that are planned after it."""
    pause_id: str | None = None
    """The pause that holds those writes."""
    is_single_task: bool = False
    """Whether the conversation ends once they are made."""
    is_foreign: bool = True


def saying(text: str, language: Language, *signals: Signal) -> Answer:
    reply = TurnReply(status="completed", outputs=render(text, (), (), language), signals=list(signals))
    return Answer(reply=reply, is_foreign=False)


def handing_off(reason: str, language: Language) -> Answer:
    return saying(say("handing_off", language), language, HandoffRequested(reason=reason))


def answer_of(run: Run, agent_id: str, *, is_single_task: bool = False) -> Answer:
    if run.can_go_on and not effects_done(run.finished, run.language):
        return Answer(reply=_fault(run), run_id=run.id)
    if run.is_supervised and run.question and run.confirmation:
        writes = [PlannedStep(**dict(step)) for step in run.pending if step.action != respond_to_user.name]
        writes[0].summary = run.confirmation.summary
        held = TurnReply(status="completed", outputs=[])
        return Answer(reply=held, run_id=run.id, pause_id=run.pause_id, writes=writes, is_single_task=is_single_task)

    message, signals = run.message, _signals(run, is_single_task)
    if any(isinstance(signal, HandoffRequested) for signal in signals) and not _is_only_talk(run):
        message = f"{message} {say('handing_off', run.language)}"
    options, blocks = (run.question.options, []) if run.question else ([], run.blocks)
    reply = TurnReply(status="completed", outputs=render(message, options, blocks, run.language), signals=signals)
    asked = run.question and Asked(agent_id=agent_id, question=run.question, run_id=run.id, pause_id=run.pause_id)
    return Answer(reply=reply, run_id=run.id, asked=asked, is_foreign=run.says_foreign_text)


def _fault(run: Run) -> TurnReply:
    """The cause stays in the run: a platform may show this message to the end user."""
    code = run.failure.code if run.failure else "unavailable"
    if code == "timeout":
        return failure("timeout", "the agent did not finish before the deadline", retryable=True)
    return failure("provider_error", f"run {run.id} failed: {code}", retryable=True)


def _signals(run: Run, is_single_task: bool) -> list[Signal]:
    if run.failure:
        return [HandoffRequested(reason=run.failure.code)] if run.failure.code in NEEDS_A_PERSON else []
    if run.question or not run.finished:
        return []
    wishes = run.finished[-1].params
    if wishes.get("handoff") is True:
        return [HandoffRequested(reason="the agent asked for a person")]
    is_done = wishes.get("end") is True or (is_single_task and not _is_only_talk(run))
    return [ConversationEnded()] if is_done else []


def _is_only_talk(run: Run) -> bool:
    return not run.failure and len(run.finished) == 1
