"""Writing an answer from a run's results, or admitting that they hold none."""

from collections.abc import Sequence
from typing import Literal

from atende_engine.actions.action import is_tool
from atende_engine.actions.context import RunContext
from atende_engine.actions.sources import Citation, Source, best_sources
from atende_engine.actions.task import Step
from atende_engine.actions.vetting import as_found, vetted
from atende_engine.language import Language, language_of, say
from atende_engine.models.asking import Reply, ask, prompt_text, quoted

SYSTEM = prompt_text(__package__, "answer")

HOSTED_CHARACTERS = 40_000
EMBEDDED_CHARACTERS = 1_500
"""How much of the results a model reads. The embedded one takes seconds for each hundred tokens."""
EMBEDDED_BRIEFING = 300


class Answer(Reply):
    language: Literal["pt", "es", "en", "other"]
    used: list[int]
    message: str


async def write_answer(run: RunContext) -> tuple[str, list[Citation]]:
    """What the effects did is told in code whenever the model's words cannot be trusted with it."""
    effects = [Citation(step_number=step.step_number) for step in run.finished if _took_effect(step)]
    if not effects:
        return await _from_results(run, run.finished)
    done = effects_done(run.finished, run.language)
    if run.model.embedded:
        last = effects[-1].step_number
        # A summary says all that one of our own effects did, but not what a tool answered.
        later = [s for s in run.finished if s.step_number > last or (s.step_number == last and is_tool(s.action))]
        message, sources = await _from_results(run, later)
        return f"{done} {message}" if sources else done, effects + sources
    message, sources = await _from_results(run, run.finished)
    return (message, sources) if sources else (done, effects)


def effects_done(steps: Sequence[Step], language: Language) -> str:
    summaries = [str(step.summary) for step in steps if _took_effect(step)]
    return say("done", language, effects="; ".join(summaries)) if summaries else ""


def _took_effect(step: Step) -> bool:
    return step.status == "completed" and step.summary is not None


async def _from_results(run: RunContext, steps: Sequence[Step]) -> tuple[str, list[Citation]]:
    embedded = run.model.embedded
    if embedded and steps and (last := steps[-1].result) and "fileId" in last:  # It could miscopy the signed link.
        return run.say("file_ready", url=last["url"]), [Citation(step_number=steps[-1].step_number)]
    sources = best_sources(steps, EMBEDDED_CHARACTERS if embedded else HOSTED_CHARACTERS)
    # An agent's instructions and variables hold facts too, so they can be cited, as of no step.
    briefing = run.task.briefing(EMBEDDED_BRIEFING if embedded else HOSTED_CHARACTERS)
    sources += [Source(line, Citation(step_number=0), line if embedded else None) for line in briefing]
    failures = [f"{step.action} failed: {quoted(step.error)}" for step in steps if step.status == "failed"]
    admission = "could_not_finish" if failures else "dont_know"
    if not sources and (run.task.language or not run.task.instructions):
        return say(admission, run.language), []

    listed = [f"[{number}] {source.text}" for number, source in enumerate(sources, 1)]
    user = "\n".join(["Sources:", *listed, *failures, run.task.for_prompt()])
    if not run.task.instructions or (embedded and run.task.language):
        user += f"\n{run.say('answer_in')}"
    answer = await ask(run.model, Answer, SYSTEM, user, max_tokens=400 if embedded else 2048)

    used = [source for number, source in enumerate(sources, 1) if number in answer.used]
    message = answer.message.strip() if used else ""
    if message and embedded:
        message = vetted(message, used, user, run)
    elif embedded and steps and "rows" in (steps[-1].result or {}):  # It often cannot put a table into words.
        used = best_sources(steps[-1:], EMBEDDED_CHARACTERS)
        message = as_found(used, run)
    if not message:
        return say(admission, run.task.language or language_of(answer.language)), []
    return message, [source.citation for source in used]
