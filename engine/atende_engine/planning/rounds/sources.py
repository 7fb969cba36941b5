"""Results as the numbered sources of a prompt, each cut to its share of the room."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from atende_engine.actions.action import is_tool
from atende_engine.models.asking import clipped, quoted
from atende_engine.runs.task import Citation, Step

PARAMS_CHARACTERS = 1000


class Source(NamedTuple):
    step: Step
    heading: str
    text: str
    """What it holds, as JSON on one line."""
    citation: Citation
    is_passage: bool = False


def sources_of(step: Step) -> Iterator[Source]:
    if step.speech or step.status == "skipped":
        return
    citation, result = Citation(step_number=step.step_number), step.result or {}
    if step.status != "completed":
        yield Source(step, f"{called(step)} FAILED:", quoted(step.error), citation)
    elif step.repeats:
        yield Source(step, f"{called(step)} was NOT done again, since step {step.repeats} did it:", "{}", citation)
    elif passages := [] if is_tool(step.action) else result.get("chunks") or result.get("passages"):
        for each in passages:
            title = each.get("title") or each.get("source")
            cited = Citation(step_number=step.step_number, document_id=each.get("documentId"), title=title)
            yield Source(step, f"Document {quoted(title)}:", quoted(each["text"]), cited, is_passage=True)
    else:
        did = f" did {quoted(clipped(step.summary, PARAMS_CHARACTERS))} and" if step.summary else ""
        # A search repeats its query, which holds the model's words and no finding.
        found = {name: value for name, value in result.items() if name not in ("query", "queries")}
        yield Source(step, f"{called(step)}{did} gave", quoted(found), citation)


def called(step: Step) -> str:
    return f"{step.action} {clipped(quoted(step.params), PARAMS_CHARACTERS)}"


def fitted(sources: Sequence[Source], longest: int, room: int) -> list[Source]:
    """The short ones stay whole, and the long ones share what is left."""
    sizes = sorted(min(len(source.text), longest) for source in sources)
    for count, size in enumerate(sizes):
        if size * (len(sizes) - count) > room:
            longest = room // (len(sizes) - count)
            break
        room -= size
    return [source if len(source.text) <= longest else _cut(source, longest) for source in sources]


def _cut(source: Source, room: int) -> Source:
    items = 0 if source.is_passage else _longest_list(source.step.result)
    size = f"{len(source.text):,} characters" + (f", with a list of {items:,} items" if items > 1 else "")
    # At a space, since half of a number is another number.
    part = source.text[:room].rpartition(" ")[0] or source.text[:room].rstrip("0123456789")
    heading = f"{source.heading} (ONLY A PART: the whole has {size}, and the rest is not shown)"
    return source._replace(heading=heading, text=f"{part} … (cut here)")


def _longest_list(value: object) -> int:
    """Among the outermost ones."""
    if isinstance(value, dict):
        return max(map(_longest_list, value.values()), default=0)
    return len(value) if isinstance(value, list) else 0
