"""The small model's prompt: the likeliest examples, and a schema that holds it to them."""

import json
from collections.abc import Sequence
from functools import lru_cache
from string import Template

from atende_engine.actions.action import Action
from atende_engine.actions.context import RunContext
from atende_engine.actions.mail import send_email
from atende_engine.actions.replies import interrupt_for_input
from atende_engine.actions.task import Step
from atende_engine.conversations.conversations import Message
from atende_engine.knowledge.words import sure_language_of, words
from atende_engine.models.asking import prompt_text
from atende_engine.models.chat import Prompt
from atende_engine.planning.examples.examples import EXEMPLIFIED, of_tool, own_examples, written_examples
from atende_engine.planning.examples.finder import ExampleFinder
from atende_engine.planning.examples.schemas import binding_schema, shaped_schema
from atende_engine.planning.examples.shortlist import has_just_asked, shortlist
from atende_engine.planning.examples.situation import data_outline
from atende_engine.planning.listing import TOOLS_HEADING, asker, own_address, short_line, short_tool_line

SYSTEM = Template(prompt_text(__package__, "planner"))

_LANGUAGES = {"portuguese": "pt", "spanish": "es", "english": "en"}

MAX_OUTLINES = 12
SURE_TOOLS = 2
"""How many of the nearest tools are always offered: with only a description, a tool loses to the written examples."""


async def example_prompt(
    run: RunContext,
    actions: tuple[Action, ...],
    tools: list[Action],
    history: Sequence[Message],
    situation: str,
    finder: ExampleFinder,
) -> Prompt:
    for_end_user, names = run.audience.end_user is not None, {action.name for action in actions}
    collections, tags = await run.records.collections(), await run.queries.tags()
    own = [each for each in own_examples(collections, tags, for_end_user=for_end_user) if each.actions <= names]
    own += [of_tool(tool) for tool in sorted(tools, key=lambda tool: tool.name)]
    examples = written_examples(actions, for_end_user=for_end_user) + own
    known = "\n".join([*(said.text for said in history), *map(str, run.task.variables.values())])
    best = await shortlist(finder, examples, run.task, run.finished, known, for_end_user=for_end_user)
    best += [of_tool(tool) for tool in tools[:SURE_TOOLS] if not any(tool.name in each.actions for each in best)]
    best = [example.after(len(run.finished)) for example in best]

    if has_just_asked(run.finished):
        names.remove(interrupt_for_input.name)
    offered = [action for action in actions if action.name in names] + tools
    used = [json.loads(move.fixed) for each in best for move in each.shape]
    if best and not any(_has_run(step) for step in run.finished):
        schema = shaped_schema([each.shape for each in best], offered, names - EXEMPLIFIED)
        tools = [tool for tool in tools if any(tool.name in each.actions for each in best)]
        tags = [tag for tag in tags if any(fixed.get("tag") == tag.name for fixed in used)]
    else:
        choices: dict[str, list[object]] = {
            "collection": [each.name for each in collections],
            "tag": [tag.name for tag in tags],
            **{wish: [True] if any(wish in fixed for fixed in used) else [] for wish in ("handoff", "end")},
        }
        schema = binding_schema(offered, choices)
    if language := sure_language_of(words(run.task.own_words)):  # It takes "no meu" for Spanish.
        schema["properties"]["language"] = {"const": _LANGUAGES[language]}
    lines = [
        *([TOOLS_HEADING] if tools else []),
        *(short_tool_line(tool, 200) for tool in tools),
        data_outline([each for each in collections if each.writable][:MAX_OUTLINES], tags[:MAX_OUTLINES]),
        *(example.shown() for example in reversed(best)),
        *await own_address(run, actions if any(send_email.name in each.actions for each in best) else ()),
        situation,
    ]
    return Prompt(_system(actions, for_end_user=for_end_user), "\n".join(lines), schema, run.model.profile.reply_tokens)


@lru_cache(maxsize=256)
def _system(actions: tuple[Action, ...], *, for_end_user: bool) -> str:
    examples = written_examples(actions, for_end_user=for_end_user)
    return SYSTEM.substitute(
        asker=asker(is_end_user=for_end_user),
        actions="\n".join(map(short_line, actions)),
        examples="\n".join(example.shown() for example in examples if example.basic),
    )


def _has_run(step: Step) -> bool:
    """Once one has, what is missing is no longer an example's whole plan."""
    return step.status != "skipped" and step.action != interrupt_for_input.name
