"""Writing an answer from a run's results, or admitting that they hold none."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Literal, NamedTuple

from atende_engine.actions.context import RunContext, Step
from atende_engine.language import language_of, say
from atende_engine.models.asking import Reply, ask, clipped, prompt_text, quoted
from atende_engine.shapes import CamelModel

SYSTEM = prompt_text(__package__, "answer")

HOSTED_CHARACTERS = 40_000
EMBEDDED_CHARACTERS = 1_500
"""How much of the results a model reads. The embedded one takes seconds for each hundred tokens."""


class Citation(CamelModel):
    step_number: int
    document_id: str | None = None
    title: str | None = None


class Source(NamedTuple):
    text: str
    citation: Citation


class Answer(Reply):
    language: Literal["pt", "es", "en", "other"]
    used: list[int]
    message: str


async def write_answer(run: RunContext) -> tuple[str, list[Citation]]:
    sources = _sources(run.finished, EMBEDDED_CHARACTERS if run.model.embedded else HOSTED_CHARACTERS)
    language = run.task.language or language_of(run.audience.customer.locale)
    if not sources and (run.task.language or not run.task.instructions):
        return say("dont_know", language), []

    listed = "\n".join(f"[{number}] {source.text}" for number, source in enumerate(sources, 1))
    request = run.task.for_prompt() + ("" if run.task.instructions else f"\nLanguage: {language}")
    answer = await ask(
        run.model, Answer, SYSTEM, f"Sources:\n{listed}\n\n{request}", max_tokens=300 if run.model.embedded else 2048
    )

    used = [source.citation for number, source in enumerate(sources, 1) if number in answer.used]
    invented = run.model.embedded and has_new_figures(answer.message, f"{listed} {request}")
    if not used or invented or not answer.message.strip():
        return say("dont_know", run.task.language or language_of(answer.language)), []
    return answer.message.strip(), used


def has_new_figures(message: str, known: str) -> bool:
    """Whether the message has a number that is nowhere in what the model read. The embedded model makes them up."""
    without_list_marks = re.sub(r"(?m)^\s*\d{1,2}[.)]\s", "", message)
    return not _figures(without_list_marks) <= _figures(known)


def _figures(text: str) -> set[str]:
    """Runs of digits, so that 1.234,50 equals 1,234.5 and 2026-03-05 equals 5/3/2026."""
    ungrouped = re.sub(r"(?<=\d)[.,](?=\d{3}(?!\d))", "", text)
    unpadded = re.sub(r"(?<=\d[.,]\d)0(?!\d)", "", ungrouped)
    return {digits.lstrip("0") for digits in re.findall(r"\d+", unpadded)} - {""}


def _sources(steps: Sequence[Step], room: int) -> list[Source]:
    """Every step's best source, then every step's second best, for as long as they fit."""
    by_step = [found for step in steps if (found := list(_sources_of(step)))]
    share = room // max(len(by_step), 1)
    chosen: dict[str, Source] = {}
    for rank, peers in enumerate(zip_longest(*by_step)):
        for source in filter(None, peers):
            text = clipped(source.text, share) if rank == 0 else source.text
            if text not in chosen and (rank == 0 or len(text) <= room):
                chosen[text] = Source(text, source.citation)
                room -= len(text)
    return list(chosen.values())


def _sources_of(step: Step) -> Iterator[Source]:
    number = step.step_number
    if step.status == "failed":
        yield Source(f"{step.action} failed: {quoted(step.error)}", Citation(step_number=number))
    elif step.result is None or "userResponse" in step.result:
        return
    elif "chunks" in step.result:
        for chunk in step.result["chunks"]:
            citation = Citation(step_number=number, document_id=chunk["documentId"], title=chunk["title"])
            yield Source(f"{quoted(chunk['title'])}: {quoted(chunk['text'])}", citation)
    else:
        yield Source(f"{step.action} gave {quoted(step.result)}", Citation(step_number=number))
