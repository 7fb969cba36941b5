"""The small model writes the answer from a run's results, or admits that they hold none."""

from collections.abc import Mapping, Sequence
from typing import Literal

from atende_engine.actions.action import Action, is_tool
from atende_engine.actions.context import RunContext
from atende_engine.actions.replies import Citation, Responded, effects_done
from atende_engine.actions.task import Step
from atende_engine.language import language_of
from atende_engine.models.asking import Reply, ask, prompt_text, quoted
from atende_engine.planning.evidence import evidence_of, faults_of
from atende_engine.planning.examples.sources import Excerpt, best_sources
from atende_engine.planning.examples.vetting import as_found, vetted

SYSTEM = prompt_text(__package__, "answer")

BRIEFING_CHARACTERS = 300


class Written(Reply):
    language: Literal["pt", "es", "en", "other"]
    used: list[int]
    message: str


async def write_answer(run: RunContext, actions: Mapping[str, Action]) -> Responded:
    """What the effects did is told in code, since the model's words cannot be trusted with it."""
    effects = [step for step in run.finished if step.took_effect]
    if not effects:
        return await _from_results(run, run.finished, actions)
    last = effects[-1].step_number
    # A summary says all that one of our own effects did, but not what a tool answered.
    later = [s for s in run.finished if s.step_number > last or (s.step_number == last and is_tool(s.action))]
    answer, done = await _from_results(run, later, actions), effects_done(effects, run.language)
    has_more = answer.sources or any(step.status == "failed" for step in later)
    cited = [Citation(step_number=step.step_number) for step in effects]
    return Responded(message=f"{done} {answer.message}" if has_more else done, sources=cited + answer.sources)


async def _from_results(run: RunContext, steps: Sequence[Step], actions: Mapping[str, Action]) -> Responded:
    profile, say = run.model.profile, run.audience.customer.say
    if steps and (last := steps[-1].result) and "fileId" in last:  # It could miscopy the signed link.
        cited = [Citation(step_number=steps[-1].step_number)]
        return Responded(message=run.say("file_ready", url=last["url"]), sources=cited)
    sources = best_sources(steps, profile.results_characters)
    # An agent's instructions and variables hold facts too, so they can be cited, as of no step.
    sources += [Excerpt(line, Citation(step_number=0), line) for line in run.task.briefing(BRIEFING_CHARACTERS)]
    failures = [f"{step.action} failed: {quoted(step.error)}" for step in steps if step.status == "failed"]
    admission = "could_not_finish" if failures else "dont_know"
    if not sources and (run.task.language or not run.task.instructions):
        return Responded(message=run.say(admission), unanswered=True)

    listed = [f"[{number}] {source.text}" for number, source in enumerate(sources, 1)]
    user = "\n".join(["Sources:", *listed, *failures, run.task.for_prompt()])
    if not run.task.instructions or run.task.language:
        user += f"\n{run.say('answer_in')}"
    answer = await ask(run.model, Written, SYSTEM, user, max_tokens=profile.reply_tokens)

    used = [source for number, source in enumerate(sources, 1) if number in answer.used]
    if message := answer.message.strip() if used else "":
        passages, results = ([each.text for each in sources if bool(each.passage) is kind] for kind in (True, False))
        evidence = evidence_of(run, actions, run.language, texts=passages, results=results)
        if (kept := vetted(message, used, user, run)) == message and await faults_of(message, evidence):
            kept = as_found(used, run)
        message = kept
    elif steps and "rows" in (steps[-1].result or {}):  # It often cannot put a table into words.
        used = best_sources(steps[-1:], profile.results_characters)
        message = as_found(used, run)
    if not message:
        return Responded(message=say(admission, run.task.language or language_of(answer.language)), unanswered=True)
    return Responded(message=message, sources=[source.citation for source in used])
