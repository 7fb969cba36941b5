"""The small model's answer: the sources that it has room for, and what is said if code cannot trace it to them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Literal, NamedTuple

from atende_engine.actions.action import Action, is_tool
from atende_engine.actions.builtin.replies import effects_done, refusals_told, untold
from atende_engine.actions.context import RunContext
from atende_engine.answers.grounding import claims_a_deed, has_new_figures, is_stitched, is_translation, strays_from
from atende_engine.core.language import language_of
from atende_engine.core.types import Json
from atende_engine.models.asking import ModelReply, ask, clipped, prompt_text, quoted
from atende_engine.planning.evidence import evidence_of, faults_of
from atende_engine.records.summaries import built_in_label
from atende_engine.runs.task import Citation, Responded, Step

MAX_ROWS = 100

ITEMS_SHOWN = 20
ITEM_CHARACTERS = 400

_UNTOLD = {"id", "lead_id", "kind", "sql", "truncated", "ambiguous", "collection", "collections", "messageIds"}

SYSTEM = prompt_text(__package__, "answer")

BRIEFING_CHARACTERS = 300


class Excerpt(NamedTuple):
    text: str
    citation: Citation
    passage: str | None = None
    """The document's own words, if it is one."""
    data: object = None
    """Otherwise what it holds."""


def best_sources(steps: Sequence[Step], room: int) -> list[Excerpt]:
    """Every step's best source, then every step's second best, for as long as they fit."""
    by_step = [found for step in steps if (found := list(_sources_of(step)))]
    share = room // max(len(by_step), 1)
    chosen: dict[str, Excerpt] = {}
    for rank, peers in enumerate(zip_longest(*by_step)):
        for source in filter(None, peers):
            text = clipped(source.text, share) if rank == 0 else source.text
            if text not in chosen and (rank == 0 or len(text) <= room):
                chosen[text] = source._replace(text=text)
                room -= len(text)
    return list(chosen.values())


def _sources_of(step: Step) -> Iterator[Excerpt]:
    if is_tool(step.action) and step.status == "failed":  # Such as "insufficient funds", which is the answer.
        text = f"{step.action} did not succeed: {quoted(step.error)}"
        yield Excerpt(text, Citation(step_number=step.step_number), data={"text": step.error})
    if step.result is None or "userResponse" in step.result or step.result.get("messageIds") == []:
        return
    for passage in step.result.get("passages", ()):
        yield Excerpt(
            quoted(passage["text"]), Citation(step_number=step.step_number, title=passage["source"]), passage["text"]
        )
    if not step.result.keys() & {"chunks", "passages"}:
        yield Excerpt(
            f"{step.action}{f' did {quoted(step.summary)} and' if step.summary else ''} gave {quoted(step.result)}",
            Citation(step_number=step.step_number),
            data=_with_named_cells(step.result) if "rows" in step.result else step.result,
        )
    for chunk in step.result.get("chunks", ()):
        citation = Citation(step_number=step.step_number, document_id=chunk["documentId"], title=chunk["title"])
        yield Excerpt(f"{quoted(chunk['title'])}: {quoted(chunk['text'])}", citation, chunk["text"])


def _with_named_cells(table: Json) -> list[Json]:
    return [dict(zip(table["columns"], row, strict=True)) for row in table["rows"][:MAX_ROWS]]


def vetted(message: str, used: Sequence[Excerpt], everything_read: str, run: RunContext) -> str:
    """The message, or else the sources in their own words, or nothing if it seems to be about something else."""
    cited = "\n".join(f"{each.citation.title}\n{each.passage}" if each.passage else each.text for each in used)
    is_invented = has_new_figures(message, everything_read)
    if not any(step.summary for step in run.finished) and claims_a_deed(message, cited):
        return f"{run.say('unchanged')} {as_found(used, run)}".strip()
    if not all(source.passage for source in used):
        # Data has few words of its own, so an answer takes the rest from the question.
        return as_found(used, run) if is_invented or strays_from(message, f"{cited}\n{run.task.own_words}") else message
    if is_invented:
        return ""
    if strays_from(message, cited):  # A translation cannot be checked word by word.
        return as_found(used[:1], run) if is_translation(message, cited) else ""
    return as_found(used, run) if is_stitched(message, cited, run.task.own_words) else message


def as_found(sources: Sequence[Excerpt], run: RunContext) -> str:
    """Data as a list, and passages in quotes. An agent's instructions are not for showing."""
    items = [item for source in sources for item in _items(source.data)]
    lines = [f"• {clipped(_line(item, run), ITEM_CHARACTERS)}" for item in items[:ITEMS_SHOWN]]
    data = ["\n".join([run.say("found"), *lines, *["…"] * (len(items) > ITEMS_SHOWN)])] if items else []
    return "\n\n".join(
        [*data, *(f"“{each.passage}”" for each in sources if each.passage and each.citation.step_number)]
    )


def _items(value: object) -> Iterator[Json]:
    """Each object in a result that has plain values, with only those."""
    if isinstance(value, list):
        yield from (item for each in value for item in _items(each))
    elif isinstance(value, dict):
        told = {name: each for name, each in value.items() if name not in _UNTOLD and each not in (None, "")}
        if plain := {name: each for name, each in told.items() if not isinstance(each, dict | list)}:
            yield plain
        yield from _items(list(told.values()))


def _line(item: Json, run: RunContext) -> str:
    return ", ".join(
        str(value) if name == "text" else f"{built_in_label(name, run.language)}: {value}"
        for name, value in item.items()
    )


class WrittenAnswer(ModelReply):
    language: Literal["pt", "es", "en", "other"]
    used: list[int]
    message: str


async def write_answer(run: RunContext, actions: Mapping[str, Action]) -> Responded:
    """What the effects did is told in code, since the model's words cannot be trusted with it."""
    effects = [step for step in run.finished if step.took_effect]
    if refusal := refusals_told(untold(run.finished)):
        return Responded(message=f"{effects_done(effects, run.language)} {refusal}".strip())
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
    answer = await ask(run.model, WrittenAnswer, SYSTEM, user, max_tokens=profile.reply_tokens)

    used = [source for number, source in enumerate(sources, 1) if number in answer.used]
    if message := answer.message.strip() if used else "":
        passages, results = ([each.text for each in sources if bool(each.passage) is kind] for kind in (True, False))
        evidence = evidence_of(run, actions, run.language, texts=passages, results=results)
        # Without the sources' numbers, which would bear out any small count.
        read = "\n".join([*passages, *results, *failures, run.task.for_prompt()])
        if (kept := vetted(message, used, read, run)) == message and await faults_of(message, evidence):
            kept = as_found(used, run)
        message = kept
    elif steps and "rows" in (steps[-1].result or {}):  # It often cannot put a table into words.
        used = best_sources(steps[-1:], profile.results_characters)
        message = as_found(used, run)
    if not message:
        return Responded(message=say(admission, run.task.language or language_of(answer.language)), unanswered=True)
    return Responded(message=message, sources=[source.citation for source in used])
