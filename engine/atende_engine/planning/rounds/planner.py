"""The planner of a hosted model: one prompt serves every round, and nothing is said before code has checked it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from pydantic import ConfigDict, Field, ValidationError, model_validator

from atende_engine.actions.action import is_tool
from atende_engine.actions.builtin.presentation import present_visual_blocks
from atende_engine.actions.builtin.replies import respond_to_user
from atende_engine.actions.builtin.search import rag_search
from atende_engine.actions.catalogue import AvailableActions
from atende_engine.actions.context import RunContext
from atende_engine.answers.checks import Fault
from atende_engine.answers.evidence import Evidence
from atende_engine.core.errors import Invalid, NotFound, TooLarge
from atende_engine.core.language import Language, language_of
from atende_engine.core.types import CamelModel, Json
from atende_engine.models.asking import quoted
from atende_engine.models.chat import ModelError
from atende_engine.planning.catalogue import ToolFinder
from atende_engine.planning.drafts import ask_for_plan, corrected, read_draft, split
from atende_engine.planning.evidence import evidence_of, faults_of, plain_answer
from atende_engine.planning.history import Findings, has_foreign_text, recent_messages
from atende_engine.planning.planner import Proposal
from atende_engine.planning.plans import checked
from atende_engine.planning.references import resolve, rewritten
from atende_engine.planning.rounds.prompt import RoundPrompt, round_prompt
from atende_engine.planning.rounds.rules import rules_outline
from atende_engine.planning.rounds.situation import Situation, situation_of
from atende_engine.planning.sent import sent_in
from atende_engine.rules.rule import Rule
from atende_engine.runs.task import Citation, Responded, Step

_MAY_BE_A_PICTURES_FAULT = ("model_refused", "model_unavailable")
"""A model that cannot see is a 400 at most providers, but a 404 or a 500 at others."""


class _AnswerParams(CamelModel):
    """The params of a model's `respondToUser`."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True)

    message: str = Field(default="", max_length=100_000)
    used: list[int] = Field(default_factory=list)
    unanswered: bool = False
    handoff: bool = False
    end: bool = False

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, fields: Json) -> Json:
        return {name: value for name, value in fields.items() if value is not None}


@dataclass
class _Reply:
    """A model's reply: steps, which may end in a question, or else the answer."""

    text: str
    language: Language
    issues: list[str]
    steps: list[Step] = field(default_factory=list)
    answer: _AnswerParams | None = None


class HostedPlanner:
    def __init__(
        self, available: AvailableActions, tools: ToolFinder, findings: Findings, rules: Sequence[Rule]
    ) -> None:
        self._rules = rules
        self._available = available
        self._tools = tools
        self._findings = findings
        self._situation: Situation | None = None

    async def answer(self, run: RunContext) -> Responded:
        if not (run.task.instructions or any(step.speech != "question" for step in run.finished)):
            return plain_answer(run, run.language)
        return Responded.model_validate((await self.plan(run, must_answer=True)).steps[-1].result)

    async def plan(self, run: RunContext, *, must_answer: bool) -> Proposal:
        situation = self._situation = self._situation or await self._situation_of(run)
        try:
            return await self._plan(run, situation, must_answer=must_answer)
        except ModelError as error:
            if not (situation.sent.pictures and error.code in _MAY_BE_A_PICTURES_FAULT):
                raise
            warning = f"The model was asked again without the pictures: {error.message}."
        self._situation = replace(situation, sent=await sent_in(run, await recent_messages(run), with_pictures=False))
        proposal = await self._plan(run, self._situation, must_answer=must_answer)
        return replace(proposal, warnings=[warning, *proposal.warnings])

    async def _plan(self, run: RunContext, situation: Situation, *, must_answer: bool) -> Proposal:
        shown, read = round_prompt(run, situation, must_answer=must_answer), partial(self._read, run)
        reply, warnings = await ask_for_plan(run.model, shown.prompt, read)
        if found := await self._faults(run, situation, shown, reply):
            notes = " ".join(fault.note for fault in found)
            warnings.append(f"The model's first words failed a check: {notes}")
            second = await run.model.complete(corrected(shown.prompt, reply.text, f"{notes} Nothing was sent."))
            with suppress(Invalid):
                reply = read(second.text)
                found = await self._faults(run, situation, shown, reply)

        if found or (must_answer and not reply.answer):
            warnings.append("Code answered in the model's place.")
            wants_a_person = bool(reply.answer and reply.answer.handoff and run.audience.channel_id)
            steps = [_answering(run, plain_answer(run, reply.language, found, handoff=wants_a_person), {})]
        else:
            steps = _answer_steps(run, shown, reply.answer, reply.language) if reply.answer else reply.steps
        read_files = situation.sent.holds_foreign_text
        is_foreign = bool(situation.findings or situation.searches or read_files)
        is_foreign = is_foreign or has_foreign_text(run, situation.history, self._available.actions)
        return Proposal(reply.language, steps, reply.issues, is_foreign, warnings, read_files)

    async def _situation_of(self, run: RunContext) -> Situation:
        situation = await situation_of(run, self._available, self._tools, self._findings)
        # A search that is made ahead passes no gate.
        if any(rule.action == rag_search.name and rule.then != "allow" for rule in self._rules):
            situation = replace(situation, searches=[])
        return replace(situation, data=situation.data + await rules_outline(self._rules, run, self._available.usable))

    def _read(self, run: RunContext, text: str) -> _Reply:
        draft = read_draft(text)
        reply, (work, ending) = (
            _Reply(text, language_of(draft.language), draft.issues),
            split(draft.steps, self._available.actions),
        )
        if ending and self._available.actions[ending.action].speech == "question":
            work.append(ending)
        elif ending and not work:  # An answer that comes with steps was written before their results.
            results = {step.step_number: step.result for step in run.finished if step.result is not None}
            try:
                reply.answer = _AnswerParams.model_validate(resolve(ending.params, results))
            except ValidationError as error:
                raise Invalid.from_validation(error, "steps", 0, "params") from None
            except (NotFound, TooLarge) as error:
                raise Invalid(error.message) from None
        reply.steps = checked(work, self._available.actions, run.finished)
        return reply

    async def _faults(self, run: RunContext, situation: Situation, shown: RoundPrompt, reply: _Reply) -> list[Fault]:
        """Of all that the person would read: the answer, a question, and blocks."""
        check = partial(self._evidence, run, situation, shown, reply.language)
        if reply.answer:
            hands_off = reply.answer.handoff and bool(run.audience.channel_id)
            return await faults_of(reply.answer.message, check(), hands_off=hands_off)
        found: list[Fault] = []
        for step in list(reply.steps):
            if step.speech == "question" or step.action == present_visual_blocks.name:
                params = {name: value for name, value in step.params.items() if name != "context"}
                own = await faults_of("\n".join(_texts(rewritten(params, lambda _: ""))), check())
                if own and step.speech == "question" and len(reply.steps) > 1:
                    reply.steps.pop()  # It spoke before the results, and is asked again once it has seen them.
                else:
                    found += own
        return found

    def _evidence(self, run: RunContext, situation: Situation, shown: RoundPrompt, language: Language) -> Evidence:
        reads = [
            source
            for source in shown.sources
            if source.step.status == "completed" and source.step.action != present_visual_blocks.name
        ]
        tools = (f"{each.description} {quoted(each.parameters)}" for each in situation.actions if is_tool(each.name))
        return evidence_of(
            run,
            self._available.actions,
            language,
            history=situation.history,
            sent=situation.sent,
            texts=[
                run.audience.customer.name,
                situation.data,
                *situation.circumstances,
                *tools,
                *(f"{source.heading} {source.text}" for source in reads if source.is_passage),
            ],
            results=[f"{s.step.action} {s.text}" for s in reads if not (s.is_passage or s.step.took_effect)],
            earlier=[finding.step for finding in situation.findings],
        )


def _answer_steps(run: RunContext, shown: RoundPrompt, answer: _AnswerParams, language: Language) -> list[Step]:
    """The searches made ahead that the answer uses, and then the answer."""
    params = answer.model_dump(exclude_unset=True)
    if not answer.message:
        said = plain_answer(run, language, handoff=answer.handoff and bool(run.audience.channel_id))
        if answer.end and said.unanswered and not answer.unanswered:
            said = Responded(message=run.audience.customer.say("goodbye", language))
        return [_answering(run, said.model_copy(update={"end": answer.end}), params)]

    searches: dict[int, Step] = {}
    citations: list[Citation] = []
    for number, source in enumerate(shown.sources, 1):
        if number not in answer.used:
            continue
        citation = source.citation
        if number > shown.earlier and not citation.step_number:
            step = source.step.model_copy(update={"step_number": len(run.finished) + len(searches) + 1})
            citation = citation.model_copy(
                update={"step_number": searches.setdefault(id(source.step), step).step_number}
            )
        citations += [citation] if citation not in citations else []
    said = Responded(sources=citations, **answer.model_dump(exclude={"used"}))
    return [*searches.values(), _answering(run, said, params, after=len(searches))]


def _answering(run: RunContext, answer: Responded, params: Json, *, after: int = 0) -> Step:
    result = answer.model_dump(mode="json", by_alias=True)
    return respond_to_user.step(len(run.finished) + after + 1, params, result)


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        yield from (text for child in (value.values() if isinstance(value, dict) else value) for text in _texts(child))
    elif value is not None:
        yield str(value)
