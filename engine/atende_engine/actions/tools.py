"""A tool server's tools as actions, each named `server.tool`."""

from dataclasses import dataclass
from functools import lru_cache

from atende_engine.actions.action import Action, Effect, EffectFailed, EffectUnknown, Origin, Result
from atende_engine.actions.context import RunContext, Services
from atende_engine.core.errors import Unavailable
from atende_engine.core.types import Json
from atende_engine.mcp.faults import AnswerLost, ServerDown, ServerFailed, ToolFailed
from atende_engine.mcp.servers import ToolServer
from atende_engine.mcp.tool import Tool
from atende_engine.tenancy.customers import Customer


class ToolResult(Result):
    data: object
    text: str


@dataclass(frozen=True)
class _Arguments:
    """A tool's schema, in the place of a class of params."""

    tool: Tool
    for_callers: frozenset[str] = frozenset()

    def model_json_schema(self) -> Json:
        return self.tool.parameters

    def model_validate(self, params: Json, /) -> Json:
        self.tool.check(params)
        return params


@lru_cache(maxsize=256)
def tool_actions(server: ToolServer) -> tuple[Action, ...]:
    return tuple(_action(server, tool) for tool in server.listing or ())


def _action(server: ToolServer, tool: Tool) -> Action:
    name, is_read = f"{server.name}.{tool.name}", tool.name in server.read_only_tools

    async def lacks(services: Services, customer: Customer) -> str | None:
        return (fault := services.tool_servers.health.fault(server.id)) and f"its server {fault}"

    async def perform(arguments: Json, run: RunContext) -> ToolResult:
        summary = "" if is_read else _summary(server, tool, arguments, run)
        gate = None if is_read else await run.prepare(summary)

        async def before_sending() -> None:
            if gate:
                await gate.start(summary)

        try:
            return ToolResult(**dict(await run.call_tool(server, tool.name, arguments, before_sending)))
        except ToolFailed as error:
            if is_read:
                raise
            if isinstance(error, ServerFailed):
                raise EffectUnknown(f"{name} may or may not have happened: its server said: {error.message}") from None
            raise EffectFailed(error.message) from None
        except (ServerDown, AnswerLost) as error:
            if is_read or isinstance(error, ServerDown):
                raise Unavailable(f"{name} is unavailable: its server {error.message}") from None
            raise EffectUnknown(f"{name} may or may not have happened: its server {error.message}") from None

    return Action(
        name=name,
        description=tool.description or tool.title or "",
        params=_Arguments(tool),
        result=ToolResult,
        effect=Effect.READ if is_read else Effect.OUTSIDE,
        end_user=tool.name in server.end_user_tools,
        origin=Origin.WORLD,
        lacks=lacks,
        perform=perform,
        inner_results=tuple(f"data.{field}" for field in tool.result_fields),
    )


def _summary(server: ToolServer, tool: Tool, arguments: Json, run: RunContext) -> str:
    phrase, display = tool.phrase(server.name, run.language), run.display
    return f"{phrase} {display.fields(arguments, tool.parameters)}" if arguments else phrase
