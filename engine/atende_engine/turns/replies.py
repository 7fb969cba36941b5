"""What an agent has to say to a message, and how a run's ending becomes that."""

import asyncio
from typing import Self

from pydantic import BaseModel, Field

from atende_engine.actions.action import Question
from atende_engine.channels.jelou import (
    MAX_OUTPUTS,
    ConversationEnded,
    HandoffRequested,
    Part,
    Signal,
    TurnReply,
    failure,
)
from atende_engine.channels.rendering import render
from atende_engine.channels.whatsapp import for_whatsapp
from atende_engine.core.language import Language, say
from atende_engine.core.types import Json
from atende_engine.runs.confirmation import PreparedEffect
from atende_engine.runs.fingerprints import fingerprint
from atende_engine.runs.run import REFUSALS, Run
from atende_engine.tenancy.customers import Customer

FORMATTED_AT_ONCE = 1000
"""Up to this many characters are formatted on the event loop: a thread would cost more."""


class Asked(BaseModel):
    """A question that the next message may answer."""

    agent_id: str
    question: Question
    run_id: str | None = None
    """None when an external agent asked."""
    pause_id: str | None = None
    offers_a_person: bool = False

    @property
    def is_confirmation(self) -> bool:
        return self.question.context == "confirmation"


class ProposedWrite(BaseModel):
    action: str
    params: Json
    summary: str | None = None
    rule: str | None = None
    """The rule that wants an operator's approval for it."""
    message: str | None = None
    """That rule's words for the person."""
    wording: str | None = None
    """Its own summary, which the person reads in place of the exact one."""


class Answer(BaseModel):
    reply: TurnReply
    run_id: str | None = None
    asked: Asked | None = None
    writes: list[ProposedWrite] = Field(default_factory=list)
    """The effects that wait for an operator's approval."""
    pause_id: str | None = None
    """The pause that holds those writes."""
    fingerprints: list[str] = Field(default_factory=list)
    """Of each effect that waits for a yes, whoever's. Two are equal if they ask for the same thing."""
    done: str = ""
    """A sentence on what its run has done, for when its own words are not sent."""
    language: Language | None = None
    is_single_task: bool = False
    """Whether the conversation ends once they are made."""
    is_for_whatsapp: bool = False
    is_foreign: bool = True
    is_unanswered: bool = False
    unanswered_question: str = Field(default="", exclude=True)
    """What the agent found no answer to, even if it handed off."""
    by_operator: bool = False
    gives_up: bool = False
    is_notice: bool = False
    """Whether it only tells where a request for approval stands."""
    is_after_hours: bool = False
    """Whether its handoff comes while the business is closed."""

    @property
    def rule(self) -> str | None:
        return next((write.rule for write in self.writes if write.rule), None)

    def with_outputs(self, outputs: list[Part], **changes: object) -> Self:
        return self.model_copy(update={"reply": self.reply.model_copy(update={"outputs": outputs}), **changes})

    @property
    def is_a_draft(self) -> bool:
        """Whether an assisted agent needs an operator's approval for it."""
        return bool(self.reply.outputs) and not (self.gives_up or self.is_notice)

    @property
    def paused_at(self) -> str | None:
        return self.pause_id or (self.asked.pause_id if self.asked else None)


def joined(first: list[Part], last: list[Part]) -> list[Part]:
    """Within a reply's limit. The final part always stays, since it may be a question."""
    parts = first + last
    return parts[:-1][: MAX_OUTPUTS - 1] + parts[-1:]


def saying(text: str, language: Language, *signals: Signal) -> Answer:
    reply = TurnReply(status="completed", outputs=render(text, (), (), language), signals=list(signals))
    return Answer(reply=reply, is_foreign=False, language=language)


def handing_off(reason: str, customer: Customer, language: Language) -> Answer:
    return saying(customer.say("handing_off", language), language, HandoffRequested(reason=reason))


def giving_up(reason: str, customer: Customer, language: Language, done: str = "") -> Answer:
    """After a fault that trying again would not mend."""
    own = customer.texts.failure
    trouble = say("outcome_unknown", language) if reason == "effect_unknown" else ""
    trouble = trouble or ("" if own else say("could_not_finish", language))
    text = " ".join(filter(None, [done, trouble, own or customer.say("handing_off", language)]))
    return saying(text, language, HandoffRequested(reason=reason)).model_copy(update={"gives_up": True})


def offering_a_person(answer: Answer, agent_id: str, language: Language) -> Answer:
    question = Question(question=say("offer_a_person", language), options=[say("yes", language), say("no", language)])
    outputs = joined(answer.reply.outputs, render(question.question, question.options, (), language))
    asked = Asked(agent_id=agent_id, question=question, offers_a_person=True)
    return answer.model_copy(update={"reply": TurnReply(status="completed", outputs=outputs), "asked": asked})


def asking_again(notice: str, asked: Asked, language: Language) -> Answer:
    outputs = render(f"{notice}\n\n{asked.question.question}", asked.question.options, (), language)
    reply = TurnReply(status="completed", outputs=outputs)
    return Answer(reply=reply, run_id=asked.run_id, asked=asked, language=language)


async def answer_of(
    run: Run, customer: Customer, agent_id: str, *, is_single_task: bool, is_for_whatsapp: bool
) -> Answer:
    done, confirmation = run.untold_effects, run.round.confirmation if run.question else None
    if run.failure and run.failure.is_lasting and run.failure.code not in REFUSALS and not run.lacks_only_words:
        answer = giving_up(run.failure.code, customer, run.language, done)
        return answer.model_copy(update={"run_id": run.id, "is_foreign": bool(done)})
    if run.can_go_on and not done:
        return Answer(reply=_fault(run), run_id=run.id)
    effects = confirmation.effects if confirmation else []
    fingerprints = [fingerprint(effect.action, effect.params, effect.notes) for effect in effects]
    if run.awaits_operator:
        return Answer(
            reply=TurnReply(status="completed", outputs=[]),
            run_id=run.id,
            pause_id=run.pause_id,
            writes=[_proposed(effect) for effect in effects],
            fingerprints=fingerprints,
            done=done,
            language=run.language,
            is_single_task=is_single_task,
            is_for_whatsapp=is_for_whatsapp,
        )

    # What they agreed to before is said now, since they may never answer this question.
    message = f"{done}\n\n{run.message}" if confirmation and done else run.message
    # A confirmation shows the values exactly as they will be written.
    if is_for_whatsapp and not (confirmation or run.failure):
        is_short = len(message) <= FORMATTED_AT_ONCE
        message = for_whatsapp(message) if is_short else await asyncio.to_thread(for_whatsapp, message)
    options, blocks = (run.question.options, []) if run.question else ([], run.blocks)
    outputs, said = render(message, options, blocks, run.language), run.answer
    return Answer(
        reply=TurnReply(status="completed", outputs=outputs, signals=_signals(run, is_single_task)),
        run_id=run.id,
        asked=run.question and Asked(agent_id=agent_id, question=run.question, run_id=run.id, pause_id=run.pause_id),
        fingerprints=fingerprints,
        done=done,
        language=run.language,
        is_foreign=run.says_foreign_text,
        is_unanswered=bool(said and said.unanswered and not said.handoff),
        unanswered_question=run.unanswered_question,
    )


def _proposed(effect: PreparedEffect) -> ProposedWrite:
    rule, message = (effect.rule, effect.message) if effect.needs_approval else (None, None)
    return ProposedWrite(
        action=effect.action,
        params=effect.params,
        summary=effect.summary,
        rule=rule,
        message=message,
        wording=effect.wording,
    )


def _fault(run: Run) -> TurnReply:
    """The cause stays in the run: a platform may show this message to the end user."""
    code = run.failure.code if run.failure else "unavailable"
    if code == "timeout":
        return failure("timeout", "the agent did not finish before the deadline", retryable=True)
    return failure("provider_error", f"run {run.id} failed: {code}", retryable=True)


def _signals(run: Run, is_single_task: bool) -> list[Signal]:
    said = run.answer
    if said and said.handoff:
        return [HandoffRequested(reason="the agent asked for a person")]
    is_done = (said is not None and len(run.finished) > 1) or run.lacks_only_words
    return [ConversationEnded()] if (said and said.end) or (is_single_task and is_done) else []
