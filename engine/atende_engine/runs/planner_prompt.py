"""The planner's prompt: a fixed part derived from the actions, and then what belongs to this run."""

import json
from collections.abc import Sequence
from functools import lru_cache
from string import Template

from atende_engine.actions.action import Action, is_tool
from atende_engine.actions.context import RunContext
from atende_engine.actions.mail import send_email
from atende_engine.actions.replies import interrupt_for_input
from atende_engine.actions.task import Step
from atende_engine.models.asking import clipped, prompt_text, quoted
from atende_engine.models.chat import Prompt
from atende_engine.models.embedder import Embedder
from atende_engine.runs.example_finder import ExampleFinder
from atende_engine.runs.examples import EXEMPLIFIED, of_tool, own_examples, written_examples
from atende_engine.runs.planner_schema import binding_schema, shaped_schema, small_schema
from atende_engine.runs.shortlist import has_just_asked, shortlist
from atende_engine.runs.situation import EMBEDDED, data_outline
from atende_engine.runs.tool_finder import ToolFinder
from atende_engine.shapes import Json

SYSTEM = Template(prompt_text(__package__, "planner"))

MAX_OUTLINES = 12
HOSTED_TOOLS, EMBEDDED_TOOLS = 20, 8
"""How many of the business's own tools a planner is told of."""


class Prompter:
    def __init__(self, embedder: Embedder) -> None:
        self._examples = ExampleFinder(embedder)
        self._tools = ToolFinder(embedder)

    async def prompt(self, run: RunContext, usable: tuple[Action, ...], situation: str) -> Prompt:
        actions = tuple(action for action in usable if not is_tool(action.name))
        tools = await self._relevant(run, usable[len(actions) :])
        if run.model.embedded:
            return await _embedded_prompt(run, actions, tools, situation, self._examples)
        return await _hosted_prompt(run, actions, tools, situation)

    async def _relevant(self, run: RunContext, tools: tuple[Action, ...]) -> list[Action]:
        count = EMBEDDED_TOOLS if run.model.embedded else HOSTED_TOOLS
        if len(tools) <= count:
            return list(tools)
        # "E a de novembro?" names no tool, but the messages before it do.
        earlier = [said.text for said in await run.messages(4) if said.run_id != run.run_id]
        queries = [run.task.own_words, *(["\n".join(reversed(earlier))] if earlier else [])]
        return await self._tools.nearest(tools, queries, count)


async def _hosted_prompt(run: RunContext, actions: tuple[Action, ...], tools: list[Action], situation: str) -> Prompt:
    system = _system(actions, for_end_user=run.audience.end_user is not None, embedded=False)
    data = data_outline(await run.records.collections(), await run.queries.tags())
    now = f"Now: {run.now:%A %Y-%m-%dT%H:%M}"
    lines = [*_tool_lines(tools, embedded=False), data, now, *await _own_address(run, actions), situation]
    return Prompt(system, "\n".join(lines), small_schema((*actions, *tools)), 4096)


async def _embedded_prompt(
    run: RunContext, actions: tuple[Action, ...], tools: list[Action], situation: str, finder: ExampleFinder
) -> Prompt:
    for_end_user, names = run.audience.end_user is not None, {action.name for action in actions}
    collections, tags = await run.records.collections(), await run.queries.tags()
    own = [each for each in own_examples(collections, tags, for_end_user=for_end_user) if each.actions <= names]
    examples = written_examples(actions, for_end_user=for_end_user) + own + [of_tool(tool) for tool in tools]
    earlier = [said.text for said in await run.messages(EMBEDDED.messages + 1) if said.run_id != run.run_id]
    known = "\n".join([*earlier, *map(str, run.task.variables.values())])
    best = await shortlist(finder, examples, run.task, run.finished, known, for_end_user=for_end_user)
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
    lines = [
        *_tool_lines(tools, embedded=True),
        data_outline([each for each in collections if each.writable][:MAX_OUTLINES], tags[:MAX_OUTLINES]),
        *(example.shown() for example in reversed(best)),
        *await _own_address(run, actions if any(send_email.name in each.actions for each in best) else ()),
        situation,
    ]
    return Prompt(_system(actions, for_end_user=for_end_user, embedded=True), "\n".join(lines), schema, 400)


def _has_run(step: Step) -> bool:
    """Once one has, what is missing is no longer an example's whole plan."""
    return step.status != "skipped" and step.action != interrupt_for_input.name


async def _own_address(run: RunContext, actions: Sequence[Action]) -> list[str]:
    emails = await run.records.own_emails() if run.audience.end_user and send_email in actions else []
    return [f"Their e-mail: {quoted(email)}" for email in emails[:1]]


@lru_cache(maxsize=256)
def _system(actions: tuple[Action, ...], *, for_end_user: bool, embedded: bool) -> str:
    examples = written_examples(actions, for_end_user=for_end_user)
    return SYSTEM.substitute(
        asker="one of its clients, who may see and change only their own records" if for_end_user else "its own staff",
        actions="\n".join(_line(action, embedded) for action in actions),
        examples="\n".join(example.shown(params_as_text=not embedded) for example in examples if example.basic),
    )


def _line(action: Action, embedded: bool) -> str:
    """The embedded model gets one short line an action; a hosted one is also told of the params and the result."""
    line = f"- {_signature(action)}: {action.description}"
    if embedded:
        return line
    notes = [f"{name}: {text}" for name, each in action.planned_parameters.items() if (text := each.get("description"))]
    return " ".join([line, *notes, _gives(action)])


def _tool_lines(tools: Sequence[Action], *, embedded: bool) -> list[str]:
    """Another program wrote these descriptions, so they are quoted."""
    lines = ["More actions, which are the business's own systems. They already know who is asking."] if tools else []
    room = 200 if embedded else 1000
    for tool in tools:
        signature, description = (clipped(text, room) for text in (_signature(tool), tool.description))
        line = f"- {quoted(signature)}: {quoted(description)}"
        params = {name: _untitled(schema) for name, schema in tool.planned_parameters.items()}
        lines.append(line if embedded else f"{line} Params: {clipped(quoted(params), 4000)} {_gives(tool)}")
    return lines


def _signature(action: Action) -> str:
    required = action.parameters.get("required", [])
    return f"{action.name}({', '.join(name if name in required else f'{name}?' for name in action.planned_parameters)})"


def _gives(action: Action) -> str:
    fields = [field.alias or name for name, field in action.result.model_fields.items()]
    return f"Gives {clipped(quoted([*fields, *action.inner_results]), 1000)}."


def _untitled(schema: Json) -> Json:
    return {key: value for key, value in schema.items() if key != "title"}
