"""Writing an answer from a run's results, or admitting that they hold none."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Literal, NamedTuple

from atende_engine.actions.action import is_tool
from atende_engine.actions.context import RunContext
from atende_engine.actions.grounding import has_new_figures, is_translation, strays_from
from atende_engine.actions.task import Step
from atende_engine.language import Language, language_of, say
from atende_engine.models.asking import Reply, ask, clipped, prompt_text, quoted
from atende_engine.shapes import CamelModel

SYSTEM = prompt_text(__package__, "answer")

HOSTED_CHARACTERS = 40_000
EMBEDDED_CHARACTERS = 1_500
"""How much of the results a model reads. The embedded one takes seconds for each hundred tokens."""
EMBEDDED_BRIEFING = 300


class Citation(CamelModel):
    step_number: int
    document_id: str | None = None
    title: str | None = None


class Source(NamedTuple):
    text: str
    citation: Citation
    passage: str | None = None
    """The document's own words, if it is one."""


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
        later = [step for step in run.finished if step.step_number + is_tool(step.action) > last]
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
    sources = _sources(steps, EMBEDDED_CHARACTERS if embedded else HOSTED_CHARACTERS)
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
        message = _verified(message, used, user)
    if not message:
        return say(admission, run.task.language or language_of(answer.language)), []
    return message, [source.citation for source in used]


def _verified(message: str, used: Sequence[Source], everything_read: str) -> str:
    """What can be trusted of the embedded model's answer: it makes things up, even while citing a source."""
    if has_new_figures(message, everything_read):
        return ""
    if not all(source.passage for source in used):
        return message
    passages = "\n".join(f"{source.citation.title}\n{source.passage}" for source in used)
    if not strays_from(message, passages):
        return message
    # A translation cannot be checked word by word, so the document speaks for itself.
    return f"“{used[0].passage}”" if is_translation(message, passages) else ""


def _sources(steps: Sequence[Step], room: int) -> list[Source]:
    """Every step's best source, then every step's second best, for as long as they fit."""
    by_step = [found for step in steps if (found := list(_sources_of(step)))]
    share = room // max(len(by_step), 1)
    chosen: dict[str, Source] = {}
    for rank, peers in enumerate(zip_longest(*by_step)):
        for source in filter(None, peers):
            text = clipped(source.text, share) if rank == 0 else source.text
            if text not in chosen and (rank == 0 or len(text) <= room):
                chosen[text] = source._replace(text=text)
                room -= len(text)
    return list(chosen.values())


def _sources_of(step: Step) -> Iterator[Source]:
    if is_tool(step.action) and step.status == "failed":  # Such as "insufficient funds", which is the answer.
        yield Source(f"{step.action} did not succeed: {quoted(step.error)}", Citation(step_number=step.step_number))
    if step.result is None or "userResponse" in step.result or step.result.get("messageIds") == []:
        return
    for passage in step.result.get("passages", ()):
        yield Source(
            quoted(passage["text"]), Citation(step_number=step.step_number, title=passage["source"]), passage["text"]
        )
    if not step.result.keys() & {"chunks", "passages"}:
        yield Source(
            f"{step.action}{f' did {quoted(step.summary)} and' if step.summary else ''} gave {quoted(step.result)}",
            Citation(step_number=step.step_number),
        )
    for chunk in step.result.get("chunks", ()):
        citation = Citation(step_number=step.step_number, document_id=chunk["documentId"], title=chunk["title"])
        yield Source(f"{quoted(chunk['title'])}: {quoted(chunk['text'])}", citation, chunk["text"])
