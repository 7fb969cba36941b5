"""The embedded planner's prompt: the likeliest examples, and a schema that holds it to them."""

import json

from atende_engine.actions.action import Action
from atende_engine.actions.context import RunContext
from atende_engine.actions.mail import send_email
from atende_engine.actions.replies import interrupt_for_input
from atende_engine.actions.task import Step
from atende_engine.knowledge.words import sure_language_of, words
from atende_engine.models.chat import Prompt
from atende_engine.runs.planning.example_finder import ExampleFinder
from atende_engine.runs.planning.examples import EXEMPLIFIED, of_tool, own_examples, written_examples
from atende_engine.runs.planning.prompt_parts import own_address, system_prompt, tool_lines
from atende_engine.runs.planning.schemas import binding_schema, shaped_schema
from atende_engine.runs.planning.shortlist import has_just_asked, shortlist
from atende_engine.runs.planning.situation import EMBEDDED, data_outline

_LANGUAGES = {"portuguese": "pt", "spanish": "es", "english": "en"}

MAX_OUTLINES = 12
SURE_TOOLS = 2
"""How many of the nearest tools are always offered: with only a description, a tool loses to the written examples."""


async def embedded_prompt(
    run: RunContext, actions: tuple[Action, ...], tools: list[Action], situation: str, finder: ExampleFinder
) -> Prompt:
    for_end_user, names = run.audience.end_user is not None, {action.name for action in actions}
    collections, tags = await run.records.collections(), await run.queries.tags()
    own = [each for each in own_examples(collections, tags, for_end_user=for_end_user) if each.actions <= names]
    own += [of_tool(tool) for tool in sorted(tools, key=lambda tool: tool.name)]
    examples = written_examples(actions, for_end_user=for_end_user) + own
    earlier = [said.text for said in await run.messages(EMBEDDED.messages + 1) if said.run_id != run.run_id]
    known = "\n".join([*earlier, *map(str, run.task.variables.values())])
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
        *tool_lines(tools, embedded=True),
        data_outline([each for each in collections if each.writable][:MAX_OUTLINES], tags[:MAX_OUTLINES]),
        *(example.shown() for example in reversed(best)),
        *await own_address(run, actions if any(send_email.name in each.actions for each in best) else ()),
        situation,
    ]
    return Prompt(system_prompt(actions, for_end_user=for_end_user, embedded=True), "\n".join(lines), schema, 400)


def _has_run(step: Step) -> bool:
    """Once one has, what is missing is no longer an example's whole plan."""
    return step.status != "skipped" and step.action != interrupt_for_input.name
