"""The best parts of a run's results, as far as the small model has room for them."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

from atende_engine.actions.action import is_tool
from atende_engine.actions.replies import Citation
from atende_engine.actions.task import Step
from atende_engine.models.asking import clipped, quoted
from atende_engine.shapes import Json

MAX_ROWS = 100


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
