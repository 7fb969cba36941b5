"""A run's stored state, with its round and its budget, and how it looks to a caller."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field, model_validator

from atende_engine.actions.action import Question
from atende_engine.actions.builtin.presentation import presented
from atende_engine.actions.builtin.replies import effects_done, has_failed, respond_to_user, untold
from atende_engine.core.clock import timestamp
from atende_engine.core.language import Language, say
from atende_engine.core.types import Changing, Json
from atende_engine.models.choice import ModelChoice
from atende_engine.planning.references import referred_steps
from atende_engine.runs.confirmation import Confirmation
from atende_engine.runs.consent import verdict
from atende_engine.runs.requests import ContinuationInput
from atende_engine.runs.results import AuditEntry, Feasibility, FinalAnswer, RunMetrics, RunResult, RunStatus
from atende_engine.runs.task import REFUSED_BY_RULE, Exchange, Responded, Step, Task
from atende_engine.storage.tables import Resource
from atende_engine.tenancy.audience import EndUser

FORMAT = 2

Cause = Literal["request", "results", "failure", "reply"]

REFUSALS = {"forbidden", "infeasible", REFUSED_BY_RULE}
LIMITS = {"max_continuations", "max_steps", "max_model_calls"}
FINAL_FAILURES = LIMITS | {"forbidden", "infeasible", "effect_unknown", "cancelled", "lapsed", "rejected", "erased"}
"""Going on could not change these, so they are returned again."""
NOT_RESUMED = FINAL_FAILURES | REFUSALS | {"effect_failed"}
"""Going on would send a failed effect again, or do what the asker was told is refused. Another round may follow."""

_APOLOGIES = {**dict.fromkeys(REFUSALS, "cannot_do"), "effect_unknown": "outcome_unknown"}


def upgraded(body: Json) -> Json:
    """Format 1 had no number, flags in place of a round, and one effect to a confirmation."""
    pending = [step if isinstance(step, Step) else upgraded_step(step) for step in body.get("pending", ())]
    body = {**body, "pending": pending}
    if "needs_plan" not in body:
        return body
    confirmation = None
    if shown := body.get("confirmation"):
        step = next((each for each in body["pending"] if each["step_number"] == shown["step_number"]), None)
        effects = step and [{**shown, "action": step["action"], "params": step["params"], "is_reworded": True}]
        confirmation = effects and {"effects": effects, "is_given": shown["is_given"]}
    round = {
        "first_step": body["plan_starts_at"],
        "is_planned": not body["needs_plan"],
        "read_foreign_text": body["plan_is_suspect"],
        "confirmation": confirmation,
    }
    exchanges = [{**exchange, "at": body["updated_at"]} for exchange in body["task"]["exchanges"]]
    task = {**body["task"], "asked_at": body["created_at"], "exchanges": exchanges}
    return {**body, "round": round, "task": task}


def upgraded_step(step: Json) -> Json:
    """A stored step may not say whether it asks or answers."""
    return {"speech": {"interruptForInput": "question", "respondToUser": "answer"}.get(step["action"])} | step


class Round(Changing):
    """One plan, and the running of its steps."""

    number: int = 1
    first_step: int = 1
    cause: Cause = "request"
    is_planned: bool = False
    read_foreign_text: bool = False
    read_files: bool = False
    """Whether its planner read text that the asker did not write."""
    confirmation: Confirmation | None = None


class Budget(Changing):
    """Stored, so that a run which is resumed after a fault or a crash has only what it had left."""

    rounds: int = 0
    steps: int = 0
    model_calls: int = 0
    failures: int = 0
    """How often the run has failed since a step last finished."""


class Failure(BaseModel):
    code: str
    message: str
    is_lasting: bool = False
    """Whether it would happen again, until somebody mends its cause."""


CRASHED = Failure(code="crashed", message="its server stopped; it can be resumed")
CANCELLED = Failure(code="cancelled", message="the run was cancelled")
LAPSED = Failure(code="lapsed", message="its question can no longer be answered")
REJECTED = Failure(code="rejected", message="an operator rejected what it proposed")


class Run(Changing, Resource):
    format: int = FORMAT
    end_user: EndUser | None
    agent_id: str | None = None
    agent_version: int | None = None
    """The published version that last worked on it. None in a preview, which uses the draft."""
    model_choice: ModelChoice | None = None
    """In place of the customer's, as an agent may have. Kept, so that resuming uses it too."""
    allowed_actions: list[str] | None = None
    """Its agent's, if that names any."""
    is_supervised: bool = False
    """Its confirmations go to an operator, who must approve every effect."""
    channel_id: str = ""
    conversation_id: str | None = None
    task: Task
    default_language: Language
    max_continuations: int
    has_fixed_plan: bool
    """The caller gave the plan, so it is run exactly and never replanned."""
    round: Round = Field(default_factory=Round)
    budget: Budget = Field(default_factory=Budget)
    status: RunStatus = "running"
    lease_until: str = ""
    pending: list[Step] = Field(default_factory=list)
    """What is left of the plan, with its references still unfilled."""
    finished: list[Step] = Field(default_factory=list, exclude=True)
    """The journal, in the order of finishing. Each step is stored once, in a row of its own."""
    references: dict[int, set[int]] = Field(default_factory=dict)
    """The steps that each finished one referred to, which its filled-in params no longer show."""
    question: Question | None = None
    asked: list[str] = Field(default_factory=list)
    """Its last two questions, unless an effect has happened since."""
    failure: Failure | None = None
    feasibility: Feasibility = Field(default_factory=Feasibility)
    metrics: RunMetrics = Field(default_factory=RunMetrics)
    audit: list[AuditEntry] = Field(default_factory=list)
    stored_steps: int = 0
    recoveries: int = 0
    """How often it was taken over from a dead server with no caller asking."""

    @model_validator(mode="before")
    @classmethod
    def _in_todays_format(cls, body: Json) -> Json:
        return upgraded(body)

    @property
    def language(self) -> Language:
        return self.task.language or self.default_language

    @property
    def continuation_depth(self) -> int:
        return sum(not exchange.is_confirmation for exchange in self.task.exchanges)

    @property
    def paused_step(self) -> Step:
        return next(step for step in self.pending if step.status == "interrupted")

    @property
    def blocks(self) -> list[Json]:
        return presented(sorted(self.finished, key=lambda step: step.step_number))

    @property
    def says_foreign_text(self) -> bool:
        """Whether its message may hold words that the asker did not write."""
        return self.round.read_foreign_text or any(not step.speech for step in self.finished)

    @property
    def pause_id(self) -> str | None:
        return self.revision if self.question else None

    @property
    def awaits_operator(self) -> bool:
        """Whether it is paused for an operator's yes, in assisted mode or by a rule."""
        if self.status != "interrupted" or not (shown := self.round.confirmation):
            return False
        return self.is_supervised or any(effect.needs_approval for effect in shown.effects)

    @property
    def can_go_on(self) -> bool:
        """Whether it failed or crashed in a way that another try may get past."""
        return self.failure.code not in NOT_RESUMED if self.failure else self.status == "running"

    @property
    def answer(self) -> Responded | None:
        answers = [step.result for step in self.finished if step.speech == "answer" and step.result]
        return Responded.model_validate(answers[-1]) if answers else None

    @property
    def unanswered_question(self) -> str:
        """What it found no answer to, unless a step failed. A reply such as "Recife" is not the question."""
        if not (self.answer and self.answer.unanswered) or has_failed(untold(self.finished)):
            return ""
        said = [text for text, _ in self.task.own_messages]
        return next((text for text in reversed(said) if "?" in text), said[0]).strip()

    @property
    def untold_effects(self) -> str:
        """A sentence on the effects that the asker has not heard of, or nothing."""
        return effects_done(untold(self.finished), self.language)

    @property
    def lacks_only_words(self) -> bool:
        """Whether its effects have all happened, and it stopped before it could say so."""
        is_idle = all(step.speech == "answer" for step in self.pending)
        went_well = self.round.cause != "reply" or self.round.is_planned
        went_well = went_well and not has_failed(untold(self.finished))
        return self.can_go_on and is_idle and went_well and bool(self.untold_effects)

    def finish(self, step: Step) -> None:
        """Move a step from the plan to the journal."""
        for planned in self.pending:
            if planned.step_number == step.step_number and (referred := referred_steps(planned.params)):
                self.references[step.step_number] = referred
        self.pending = [other for other in self.pending if other.step_number != step.step_number]
        self.finished.append(step)
        self.budget.failures = 0
        if step.took_effect:
            self.asked = []

    def replace(self, step: Step) -> None:
        self.pending = [step if other.step_number == step.step_number else other for other in self.pending]

    def results(self) -> dict[int, Json]:
        return {step.step_number: step.result for step in self.finished if step.result is not None}

    def next_round(self, cause: Cause) -> None:
        """Close what is left of the plan. Finished steps stay."""
        self.finished += [_closed(step) for step in self.pending]
        self.pending = []
        self.round = Round(number=self.round.number + 1, first_step=len(self.finished) + 1, cause=cause)

    def take_answer(self, reply: ContinuationInput, at: datetime, *, may_confirm: bool = True) -> None:
        assert self.question
        step, shown = self.paused_step, self.round.confirmation
        said = verdict(reply.user_response, shown.summaries) if shown else "other"
        if not may_confirm:
            if said == "yes":  # They did answer, so asking again is no sign that the run is stuck.
                self.asked = self.asked[:-1]
            said = "other"
        if shown and said == "yes" and not (reply.additional_instructions or "").strip():
            shown.is_given = True
            return
        self.task.exchanges.append(
            Exchange(
                question=self.question.question,
                answer=reply.user_response,
                guidance=reply.additional_instructions,
                is_confirmation=shown is not None,
                is_declined=said == "no",
                at=timestamp(at),
                step_number=step.step_number,
            )
        )
        if step.speech == "question":
            self.finish(
                step.model_copy(update={"status": "completed", "result": {"userResponse": reply.user_response}})
            )
        if not self.has_fixed_plan or said == "no":
            self.next_round("reply")
        if shown and said == "no":
            declined = say(
                "declined_several" if shown.effects[1:] else "declined",
                self.language,
                effect=shown.effects[0].wording or shown.summaries[0],
            )
            answer = Responded(message=f"{self.untold_effects} {declined}".strip()).model_dump(by_alias=True)
            number, self.round.is_planned = self.round.first_step, True
            self.pending = [respond_to_user.step(number, {}, answer).model_copy(update={"round": self.round.number})]

    def answer_the_rest(self, rounds: int) -> None:
        """After a no: have the model answer, with no further step, in place of the sentence that code has ready."""
        self.pending, self.round.is_planned, self.budget.rounds = [], False, rounds

    def reopen(self) -> None:
        """Go on from the first unfinished step. One whose effect is unknown stays so."""
        self.status, self.question, self.failure = "running", None, None
        fresh = {"status": "pending", "error": None, "error_code": None, "rule": None, "summary": None}
        self.pending = [step if step.status == "unknown" else step.model_copy(update=fresh) for step in self.pending]

    def log(self, at: datetime, type: str, detail: str, step_number: int | None = None) -> None:
        self.audit.append(AuditEntry(at=timestamp(at), type=type, detail=detail, step_number=step_number))

    def result(self) -> RunResult:
        steps = sorted([*self.finished, *self._unfinished()], key=lambda step: step.step_number)
        durations = {str(step.step_number): step.duration_ms for step in steps if step.status != "skipped"}
        return RunResult(
            success=self.status == "completed",
            interrupted=self.status == "interrupted",
            intent_id=self.id,
            steps=[_as_shown(step) for step in steps],
            final_answer=FinalAnswer(
                message=self.message,
                execution_status=self.status,
                interruption_payload=self.question,
                blocks=self.blocks,
            ),
            interruption_payload=self.question,
            pause_id=self.pause_id,
            continuation_depth=self.continuation_depth,
            feasibility_analysis=self.feasibility,
            metrics=self.metrics.model_copy(update={"step_durations": durations}),
            audit_log=self.audit,
            audit_insight=self._insight(steps),
            error=self.failure and self.failure.message,
            error_code=self.failure and self.failure.code,
        )

    def _unfinished(self) -> list[Step]:
        """The steps that stopped the run. If it failed, the ones that they kept from running show as skipped."""
        if self.status != "failed":
            return [step for step in self.pending if step.status != "pending"]
        return [_closed(step) for step in self.pending]

    @property
    def message(self) -> str:
        if self.question:
            return self.question.question
        if self.failure and self.lacks_only_words:
            return self.untold_effects
        if self.failure and self.failure.code == REFUSED_BY_RULE:
            return f"{self.untold_effects} {self.failure.message}".strip()
        if self.failure:
            apology = say(_APOLOGIES.get(self.failure.code, "could_not_finish"), self.language)
            return f"{self.untold_effects} {apology}".strip()
        return answer.message if (answer := self.answer) else ""

    def _insight(self, steps: list[Step]) -> str | None:
        """What an operator should look at, the gravest first."""
        for step in steps:
            if step.status == "unknown":
                return (
                    f"Step {step.step_number} ({step.action}) may or may not have happened; check before repeating it."
                )
            if step.status == "failed" and step.error_code == REFUSED_BY_RULE:
                return f'Step {step.step_number} ({step.action}) was refused by the rule "{step.rule}": {step.error}'
            if step.status == "failed":
                return f"Step {step.step_number} ({step.action}) failed: {step.error}"
        if (answer := self.answer) and answer.unanswered:
            return "Nothing that the run found answered the request; the knowledge base may have a gap."
        return next(iter(self.feasibility.warnings), None)


def _as_shown(step: Step) -> Step:
    """The API shows the answer among its step's params too, whoever wrote it."""
    if step.speech != "answer" or not step.result:
        return step
    return step.model_copy(update={"params": {**step.params, "message": step.result["message"]}})


def _closed(step: Step) -> Step:
    return step.model_copy(update={"status": "skipped"}) if step.status in ("pending", "interrupted") else step
