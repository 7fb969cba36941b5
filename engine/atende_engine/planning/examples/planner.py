"""The planner of a small model: it imitates examples, plans a whole request at once, and answers in a call apart."""

from functools import partial

from atende_engine.actions.action import is_tool
from atende_engine.actions.builtin.replies import Respond, respond_to_user
from atende_engine.actions.catalogue import AvailableActions
from atende_engine.actions.context import RunContext
from atende_engine.answers.grounding import claims_a_deed, has_new_figures
from atende_engine.core.language import Language, language_of, say
from atende_engine.planning.catalogue import ToolFinder
from atende_engine.planning.drafts import ask_for_plan, read_draft, split
from atende_engine.planning.evidence import evidence_of, faults_of, plain_answer
from atende_engine.planning.examples.answer import write_answer
from atende_engine.planning.examples.finder import ExampleFinder
from atende_engine.planning.examples.prompt import example_prompt, situation_of
from atende_engine.planning.examples.values import widened, with_given_values
from atende_engine.planning.history import history_of, recent_messages
from atende_engine.planning.planner import Proposal
from atende_engine.planning.plans import PlannedStep, checked
from atende_engine.planning.references import REFERENCE
from atende_engine.planning.sent import sent_in
from atende_engine.runs.task import Responded, Step


class ExamplePlanner:
    def __init__(self, available: AvailableActions, tools: ToolFinder, examples: ExampleFinder) -> None:
        self._available = available
        self._tools = tools
        self._examples = examples

    async def answer(self, run: RunContext) -> Responded:
        return await write_answer(run, self._available.actions)

    async def plan(self, run: RunContext, *, must_answer: bool) -> Proposal:
        if must_answer:
            return Proposal(run.language, [respond_to_user.step(len(run.finished) + 1, {})])
        recent = await recent_messages(run)
        history, usable = history_of(run, recent), self._available.usable
        situation = "\n".join([*(await sent_in(run, recent)).lines, situation_of(run, history)])
        actions = tuple(action for action in usable if not is_tool(action.name))
        tools = await self._tools.relevant(run, usable[len(actions) :], history)
        prompt = await example_prompt(run, actions, tools, history, situation, self._examples)
        proposal, warnings = await ask_for_plan(run.model, prompt, partial(self._read, run, situation))
        proposal.warnings = warnings
        if proposal.steps:
            evidence = evidence_of(run, self._available.actions, proposal.language, history=history, texts=[situation])
            last = proposal.steps[-1]
            said = REFERENCE.sub("", str(last.params.get("message") or last.params.get("question") or ""))
            hands_off = last.speech == "answer" and Respond.model_validate(last.params).handoff
            if found := await faults_of(said, evidence, hands_off=hands_off):
                answer = plain_answer(run, proposal.language, found, handoff=hands_off)
                result = answer.model_dump(mode="json", by_alias=True) if len(proposal.steps) == 1 else None
                proposal.steps[-1] = respond_to_user.step(last.step_number, {}, result)
        return proposal

    def _read(self, run: RunContext, known: str, text: str) -> Proposal:
        draft, actions = read_draft(text), self._available.actions
        language = language_of(draft.language)
        planned = [self._with_whole_values(step, run, known, language) for step in draft.steps]
        if not planned:
            return Proposal(language, [], draft.issues)
        work, ending = split(planned, actions)
        steps = checked([*work, ending or PlannedStep(action=respond_to_user.name)], actions, run.finished)
        if steps[-1].speech == "answer":
            _drop_unfounded_message(steps, run, language)
        return Proposal(language, steps, draft.issues)

    def _with_whole_values(self, step: PlannedStep, run: RunContext, known: str, language: Language) -> PlannedStep:
        if step.action not in self._available.actions or self._available.actions[step.action].speech:
            return step
        step = PlannedStep(action=step.action, params=widened(step.params, run.task.own_words, run.now, language))
        return (
            with_given_values(step, self._available.actions[step.action], known, language)
            if is_tool(step.action)
            else step
        )


def _drop_unfounded_message(steps: list[Step], run: RunContext, language: Language) -> None:
    """The plan may word the answer only for small talk: otherwise it could say "done" in advance."""
    params = steps[-1].params
    message = str(params.pop("message", None) or "")
    if not message or len(steps) > 1 or any(step.speech != "question" for step in run.finished):
        return
    if claims_a_deed(message, ""):
        params["message"] = say("unchanged", language)
    elif not has_new_figures(message, f"{run.task.for_prompt()} {run.task.agent_instructions} {run.task.variables}"):
        params["message"] = message
