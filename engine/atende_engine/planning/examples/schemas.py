"""The schemas that hold the small model to plans that can run."""

import json
from collections.abc import Collection, Mapping, Sequence

from atende_engine.actions.action import Action, is_tool
from atende_engine.core.types import Json
from atende_engine.planning.drafts import closed_object, plan_schema
from atende_engine.planning.examples.examples import Move, Shape

MAX_STEPS = 4
_TYPES = ("string", "number", "integer", "boolean", "array", "object")


def binding_schema(actions: Sequence[Action], choices: Mapping[str, Sequence[object]]) -> Json:
    """The model can then write only real params, and only the `choices` for those named there."""
    steps = [
        closed_object(action={"const": action.name}, params=_params(action, own))
        for action in actions
        for own in [{} if is_tool(action.name) else choices]
        if all(own.get(name, True) for name in action.parameters.get("required", ()))
    ]
    return plan_schema({"type": "array", "items": {"anyOf": steps}, "maxItems": MAX_STEPS})


def shaped_schema(shapes: Sequence[Shape], actions: Sequence[Action], extras: Collection[str]) -> Json:
    """The model can then only pick one of these whole plans and fill it in, or use the `extras`."""
    named = {action.name: action for action in actions}
    plans = [_exactly([_step(move, named[move.action]) for move in shape]) for shape in shapes]
    if others := [
        closed_object(action={"const": name}, params=_params(named[name], {})) for name in named if name in extras
    ]:
        plans.append({"type": "array", "items": {"anyOf": others}, "minItems": 1, "maxItems": MAX_STEPS})
    return plan_schema({"anyOf": plans})


def _exactly(steps: Sequence[Json]) -> Json:
    items = {"prefixItems": steps} if steps else {}
    return {"type": "array", **items, "minItems": len(steps), "maxItems": len(steps)}


def _step(move: Move, action: Action) -> Json:
    if is_tool(action.name):  # It is its plan's only step, so it has nothing to refer to.
        typed = {name: _typed(schema) for name, schema in action.planned_parameters.items()}
        params = {**closed_object(**typed), "required": action.parameters["required"]}
        return closed_object(action={"const": action.name}, params=params)
    fixed = json.loads(move.fixed)
    params = {
        name: {"const": fixed[name]} if name in fixed else _loose(schema)
        for name, schema in action.planned_parameters.items()
        if name in fixed or name in move.open
    }
    return closed_object(action={"const": action.name}, params=closed_object(**params))


def _params(action: Action, choices: Mapping[str, Sequence[object]]) -> Json:
    properties = {
        name: {"enum": list(choices[name])} if name in choices else _loose(schema)
        for name, schema in action.planned_parameters.items()
        if choices.get(name, True)
    }
    return {**closed_object(**properties), "required": action.parameters.get("required", [])}


def _loose(schema: Json) -> Json:
    """A param's type, or a reference."""
    if (typed := _typed(schema)).get("type", "string") == "string":
        return typed
    return {"anyOf": [typed, {"type": "string", "pattern": r"^\{\{[0-9][0-9A-Za-z_.]*\}\}$"}]}


def _typed(schema: Json) -> Json:
    """Only a param's type or choices. A grammar for its limits would be huge, and they are checked afterwards."""
    branches = [each for key in ("anyOf", "oneOf", "allOf") for each in _listed(schema.get(key))]
    schema = next((each for each in branches if isinstance(each, dict) and each.get("type") != "null"), schema)
    if choices := _listed(schema.get("enum")):
        return {"enum": choices}
    kinds = _listed(schema.get("type")) or [schema.get("type")]
    return {"type": next((each for each in kinds if each in _TYPES), "object")}


def _listed(value: object) -> list[object]:
    """A tool's schema may hold anything where a list belongs."""
    return value if isinstance(value, list) else []
