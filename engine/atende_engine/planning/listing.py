"""How a model is told of an action."""

from collections.abc import Sequence

from atende_engine.actions.action import Action
from atende_engine.actions.context import RunContext
from atende_engine.actions.mail import send_email
from atende_engine.models.asking import clipped, quoted
from atende_engine.shapes import Json

TOOLS_HEADING = "More actions, which are the business's own systems. They already know who is asking."


def short_line(action: Action) -> str:
    return f"- {_signature(action)}: {action.description}"


def full_line(action: Action) -> str:
    notes = [f"{name}: {text}" for name, each in action.planned_parameters.items() if (text := each.get("description"))]
    return " ".join([short_line(action), *notes, _gives(action)])


def short_tool_line(tool: Action, room: int) -> str:
    """Another program wrote these words, so they are quoted."""
    return f"- {quoted(clipped(_signature(tool), room))}: {quoted(clipped(tool.description, room))}"


def full_tool_line(tool: Action) -> str:
    params = {name: _untitled(schema) for name, schema in tool.planned_parameters.items()}
    return f"{short_tool_line(tool, 1000)} Params: {clipped(quoted(params), 4000)} {_gives(tool)}"


def asker(*, is_end_user: bool) -> str:
    return "one of its clients, who may see and change only their own records" if is_end_user else "its own staff"


async def own_address(run: RunContext, actions: Sequence[Action]) -> list[str]:
    emails = await run.records.own_emails() if run.audience.end_user and send_email in actions else []
    return [f"Their e-mail: {quoted(email)}" for email in emails[:1]]


def _signature(action: Action) -> str:
    required = action.parameters.get("required", [])
    return f"{action.name}({', '.join(name if name in required else f'{name}?' for name in action.planned_parameters)})"


def _gives(action: Action) -> str:
    fields = [field.alias or name for name, field in action.result.model_fields.items()]
    return f"Gives {clipped(quoted([*fields, *action.inner_results]), 1000)}."


def _untitled(schema: Json) -> Json:
    return {key: value for key, value in schema.items() if key != "title"}
