"""What is said in place of the embedded model's answer when code cannot trace that answer to its sources."""

from collections.abc import Iterator, Sequence

from atende_engine.actions.context import RunContext
from atende_engine.answers.grounding import claims_a_deed, has_new_figures, is_stitched, is_translation, strays_from
from atende_engine.models.asking import clipped
from atende_engine.planning.examples.sources import Excerpt
from atende_engine.records.summaries import built_in_label
from atende_engine.shapes import Json

ITEMS_SHOWN = 20
ITEM_CHARACTERS = 400

_UNTOLD = {"id", "lead_id", "kind", "sql", "truncated", "ambiguous", "collection", "collections", "messageIds"}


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
