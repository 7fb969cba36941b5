"""The fixed part of the planner's prompt, derived from the actions."""

import json
import tomllib
from functools import lru_cache
from importlib.resources import files
from string import Template

from atende_engine.actions.action import Action
from atende_engine.actions.task import Exchange, Task
from atende_engine.models.asking import prompt_text, quoted
from atende_engine.shapes import Json

SYSTEM = Template(prompt_text(__package__, "planner"))
EXAMPLES = tomllib.loads((files(__package__) / "planner_examples.toml").read_text(encoding="utf-8"))["example"]


@lru_cache(maxsize=256)
def plan_prompt(actions: tuple[Action, ...], *, for_end_user: bool, embedded: bool) -> str:
    names, audience = {action.name for action in actions}, "end_user" if for_end_user else "operator"
    examples = [
        _example(example, embedded)
        for example in EXAMPLES
        if example.get("for", audience) == audience and all(names.issuperset(step) for step in example.get("steps", ()))
    ]
    return SYSTEM.substitute(
        asker="one of its clients, who may see and change only their own records" if for_end_user else "its own staff",
        actions="\n".join(_line(action, embedded) for action in actions),
        examples="\n".join(examples),
    )


def _line(action: Action, embedded: bool) -> str:
    """The embedded model gets one short line an action; a hosted one is also told of the params and the result."""
    required = action.parameters.get("required", [])
    names = (name if name in required else f"{name}?" for name in action.planned_parameters)
    line = f"- {action.name}({', '.join(names)}): {action.description}"
    if embedded:
        return line
    notes = [f"{name}: {text}" for name, each in action.planned_parameters.items() if (text := each.get("description"))]
    result = [field.alias or name for name, field in action.result.model_fields.items()]
    return " ".join([line, *notes, f"Gives {quoted(result)}."])


def _example(example: Json, embedded: bool) -> str:
    asked = [Exchange(question=example["then"][0], answer=example["then"][1])] if "then" in example else []
    steps = [
        {"action": action, "params": params if embedded else _compact(params)}
        for step in example.get("steps", ())
        for action, params in step.items()
    ]
    reply = {"language": example.get("language", "pt"), "steps": steps, "issues": example.get("issues", [])}
    request = Task(instructions=example["request"], exchanges=asked).for_prompt()
    return "\n".join(filter(None, [example.get("data"), request, _compact(reply)]))


def _compact(value: Json) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
