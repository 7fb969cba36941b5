"""The prompt for one run's planner: a fixed part first, and then what belongs to the run."""

from atende_engine.actions.action import Action, is_tool
from atende_engine.actions.context import RunContext
from atende_engine.models.chat import Prompt
from atende_engine.models.embedder import Embedder
from atende_engine.runs.planning.embedded_prompt import embedded_prompt
from atende_engine.runs.planning.example_finder import ExampleFinder
from atende_engine.runs.planning.prompt_parts import own_address, system_prompt, tool_lines
from atende_engine.runs.planning.schemas import small_schema
from atende_engine.runs.planning.situation import data_outline
from atende_engine.runs.planning.tool_finder import ToolFinder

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
            return await embedded_prompt(run, actions, tools, situation, self._examples)
        return await _hosted_prompt(run, actions, tools, situation)

    async def _relevant(self, run: RunContext, tools: tuple[Action, ...]) -> list[Action]:
        """For the embedded planner, the nearest comes first."""
        count = EMBEDDED_TOOLS if run.model.embedded else HOSTED_TOOLS
        if not tools or (len(tools) <= count and not run.model.embedded):
            return list(tools)
        # "E a de novembro?" names no tool, but the messages before it do.
        earlier = [said.text for said in await run.messages(4) if said.run_id != run.run_id]
        queries = [run.task.own_words, *(["\n".join(reversed(earlier))] if earlier else [])]
        return await self._tools.nearest(tools, queries, count)


async def _hosted_prompt(run: RunContext, actions: tuple[Action, ...], tools: list[Action], situation: str) -> Prompt:
    system = system_prompt(actions, for_end_user=run.audience.end_user is not None, embedded=False)
    data = data_outline(await run.records.collections(), await run.queries.tags())
    now = f"Now: {run.now:%A %Y-%m-%dT%H:%M}"
    lines = [*tool_lines(tools, embedded=False), data, now, *await own_address(run, actions), situation]
    return Prompt(system, "\n".join(lines), small_schema((*actions, *tools)), 4096)
