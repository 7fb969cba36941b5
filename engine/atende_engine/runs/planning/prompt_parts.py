"""What every planner is told: the actions, the tools, and the asker's own address."""

from collections.abc import Sequence
from functools import lru_cache
from string import Template

from atende_engine.actions.action import Action
from atende_engine.actions.context import RunContext
from atende_engine.actions.mail import send_email
from atende_engine.models.asking import clipped, prompt_text, quoted
from atende_engine.runs.planning.examples import written_examples
from atende_engine.shapes import Json

SYSTEM = Template(prompt_text(__package__, "planner"))


@lru_cache(maxsize=256)
def system_prompt(actions: tuple[Action, ...], *, for_end_user: bool, embedded: bool) -> str:
    examples = written_examples(actions, for_end_user=for_end_user)
    return SYSTEM.substitute(
        asker="one of its clients, who may see and change only their own records" if for_end_user else "its own staff",
        actions="\n".join(_line(action, embedded) for action in actions),
        examples="\n".join(example.shown(params_as_text=not embedded) for example in examples if example.basic),
    )


def tool_lines(tools: Sequence[Action], *, embedded: bool) -> list[str]:
    """Another program wrote these descriptions, so they are quoted."""
    lines = ["More actions, which are the business's own systems. They already know who is asking."] if tools else []
    room = 200 if embedded else 1000
    for tool in tools:
        signature, description = (clipped(text, room) for text in (_signature(tool), tool.description))
        line = f"- {quoted(signature)}: {quoted(description)}"
        params = {name: _untitled(schema) for name, schema in tool.planned_parameters.items()}
        lines.append(line if embedded else f"{line} Params: {clipped(quoted(params), 4000)} {_gives(tool)}")
    return lines


async def own_address(run: RunContext, actions: Sequence[Action]) -> list[str]:
    emails = await run.records.own_emails() if run.audience.end_user and send_email in actions else []
    return [f"Their e-mail: {quoted(email)}" for email in emails[:1]]


def _line(action: Action, embedded: bool) -> str:
    """The embedded model gets one short line an action; a hosted one is also told of the params and the result."""
    line = f"- {_signature(action)}: {action.description}"
    if embedded:
        return line
    notes = [f"{name}: {text}" for name, each in action.planned_parameters.items() if (text := each.get("description"))]
    return " ".join([line, *notes, _gives(action)])


def _signature(action: Action) -> str:
    required = action.parameters.get("required", [])
    return f"{action.name}({', '.join(name if name in required else f'{name}?' for name in action.planned_parameters)})"


def _gives(action: Action) -> str:
    fields = [field.alias or name for name, field in action.result.model_fields.items()]
    return f"Gives {clipped(quoted([*fields, *action.inner_results]), 1000)}."


def _untitled(schema: Json) -> Json:
    return {key: value for key, value in schema.items() if key != "title"}
