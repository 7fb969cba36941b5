"""The schema of the planner's reply."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from atende_engine.actions.action import Action
from atende_engine.shapes import Json

MAX_EMBEDDED_STEPS = 4


@lru_cache(maxsize=256)
def small_schema(actions: tuple[Action, ...]) -> Json:
    """Providers refuse large schemas and free-form objects, so the params travel as text and are checked here."""
    names = {"type": "string", "enum": [action.name for action in actions]}
    params = {"type": "string", "description": "A JSON object, as text."}
    return _plan({"type": "array", "items": _object(action=names, params=params)})


def binding_schema(actions: Sequence[Action], choices: Mapping[str, Sequence[object]]) -> Json:
    """For the embedded model, which can then write only real params, and only the `choices` for those named there."""
    steps = [
        _object(action={"const": action.name}, params=_params(action, choices))
        for action in actions
        if all(choices.get(name, True) for name in action.parameters.get("required", ()))
    ]
    return _plan({"type": "array", "items": {"anyOf": steps}, "maxItems": MAX_EMBEDDED_STEPS})


def _plan(steps: Json) -> Json:
    return _object(
        language={"type": "string", "enum": ["pt", "es", "en", "other"]},
        steps=steps,
        issues={"type": "array", "items": {"type": "string"}},
    )


def _object(**properties: Json) -> Json:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _params(action: Action, choices: Mapping[str, Sequence[object]]) -> Json:
    properties = {
        name: {"enum": list(choices[name])} if name in choices else _loose(schema)
        for name, schema in action.planned_parameters.items()
        if choices.get(name, True)
    }
    return {**_object(**properties), "required": action.parameters.get("required", [])}


def _loose(schema: Json) -> Json:
    """A param's type, or a reference. A grammar for its limits would be huge, and they are checked afterwards."""
    schema = schema.get("anyOf", [schema])[0]
    if "enum" in schema:
        return {"enum": schema["enum"]}
    if (kind := schema.get("type", "object")) == "string":
        return {"type": "string"}
    return {"anyOf": [{"type": kind}, {"type": "string", "pattern": r"^\{\{[0-9][0-9A-Za-z_.]*\}\}$"}]}
