"""A customer's JSON Schema, made safe to check data against: it fetches nothing, and takes bounded time."""

from itertools import count, islice
from typing import Any

import jsonschema_rs

from atende_engine.core.errors import Invalid, field_path
from atende_engine.core.types import MAX_DEPTH, Json

MAX_PARTS = 5000
_FAULTS_SHOWN = 5


class Schema:
    def __init__(self, schema: Json) -> None:
        whole = without_refs(schema)
        if whole.get("type", "object") != "object":
            raise Invalid('schema.type: must be "object"')
        try:
            # These patterns match in linear time, at the price of look-around and back-references.
            self._validator = jsonschema_rs.validator_for(
                whole, offline=True, pattern_options=jsonschema_rs.RegexOptions(), validate_formats=True, mask="it"
            )
        except jsonschema_rs.ValidationError as error:
            hint = " (look-around and back-references are not supported)" if "regex" in error.message else ""
            raise Invalid(f"{field_path(('schema', *error.instance_path))}: {error.message}{hint}") from None
        self.fields: dict[str, Json] = {
            name: field if isinstance(field, dict) else {} for name, field in whole.get("properties", {}).items()
        }
        """Each declared field's schema, complete in itself."""
        self.required: list[str] = whole.get("required", [])
        self.defaults: Json = {name: field["default"] for name, field in self.fields.items() if "default" in field}
        faults = self._validator.iter_errors(dict.fromkeys(self.required))
        self._keep_null = set(self.required) - {fault.instance_path[0] for fault in faults if fault.instance_path}

    def without_nulls(self, data: Json) -> Json:
        """A null is the same as no field, except in a required one that may be null."""
        return {name: value for name, value in data.items() if value is not None or name in self._keep_null}

    def faults(self, data: Json) -> list[tuple[tuple[str | int, ...], str]]:
        """The first few, each with its place."""
        return [(tuple(f.instance_path), f.message) for f in islice(self._validator.iter_errors(data), _FAULTS_SHOWN)]

    def check(self, data: Json, within: str = "data") -> None:
        """Raise `Invalid`, naming each field and its rule, and never a value."""
        if not self._validator.is_valid(data):
            raise Invalid("; ".join(f"{field_path((within, *path))}: {rule}" for path, rule in self.faults(data)))


def without_refs(schema: Json) -> Json:
    """Write each `$ref` out. A few that refer to one another can stand for billions of checks; this counts them."""
    parts = count()

    def written_out(part: Any, depth: int) -> Any:
        if next(parts) > MAX_PARTS or depth > MAX_DEPTH:
            raise Invalid(
                f"schema: at most {MAX_PARTS} parts and {MAX_DEPTH} levels with each $ref written out, so no recursion"
            )
        if isinstance(part, list):
            return [written_out(item, depth + 1) for item in part]
        if not isinstance(part, dict):
            return part
        if "$dynamicRef" in part or "$recursiveRef" in part:
            raise Invalid("schema: $dynamicRef and $recursiveRef are not supported; use $ref")
        rest = {key: written_out(value, depth + 1) for key, value in part.items() if key != "$ref"}
        if "$ref" not in part:
            return rest
        target = written_out(_target(schema, part["$ref"]), depth + 1)
        return {"allOf": [target, rest]} if target.keys() & rest.keys() else target | rest

    return dict(written_out(schema, 0))


def _target(schema: Json, ref: object) -> Json:
    start, *path = str(ref).split("/")
    target: object = schema if start == "#" else None
    for key in path:
        target = target.get(key.replace("~1", "/").replace("~0", "~")) if isinstance(target, dict) else None
    if not isinstance(target, dict):
        raise Invalid('schema: a $ref must point to a part of this schema, such as "#/$defs/address"')
    return target
