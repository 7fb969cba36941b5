"""The fixed part of the planner's prompt, and the schema of its reply, both derived from the actions."""

from functools import lru_cache
from string import Template

from atende_engine.actions.action import Action
from atende_engine.models.asking import prompt_text
from atende_engine.shapes import Json

SYSTEM = Template(prompt_text(__package__, "planner"))


@lru_cache(maxsize=256)
def plan_prompt(actions: tuple[Action, ...], embedded: bool) -> tuple[str, Json]:
    system = SYSTEM.substitute(actions="\n".join(f"- {_signature(action)}: {action.description}" for action in actions))
    if embedded:
        step = {"anyOf": [_object(action={"const": action.name}, params=_params(action)) for action in actions]}
    else:
        # Providers refuse large schemas and free-form objects, so the params travel as text and are checked here.
        system += '\n\nWrite each "params" as a string that holds its JSON object.'
        step = _object(
            action={"type": "string", "enum": [action.name for action in actions]}, params={"type": "string"}
        )
    schema = _object(
        language={"type": "string", "enum": ["pt", "es", "en", "other"]},
        steps={"type": "array", "items": step},
        issues={"type": "array", "items": {"type": "string"}},
    )
    return system, schema


def _signature(action: Action) -> str:
    required = action.parameters.get("required", [])
    names = (name if name in required else f"{name}?" for name in action.planned_parameters)
    return f"{action.name}({', '.join(names)})"


def _object(**properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _params(action: Action) -> Json:
    properties = {name: _loose(schema) for name, schema in action.planned_parameters.items()}
    return {**_object(**properties), "required": action.parameters.get("required", [])}


def _loose(schema: Json) -> Json:
    """A parameter's type alone: a grammar for its limits would be huge, and they are checked afterwards."""
    schema = schema.get("anyOf", [schema])[0]
    loose = {key: schema[key] for key in ("type", "enum") if key in schema} or {"type": "object"}
    return {**loose, "items": _loose(schema["items"])} if schema.get("items") else loose
