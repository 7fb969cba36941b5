"""What the engine's models demand of a servicer's request and promise of its reply, as JSON Schema."""

from typing import Any, get_type_hints

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import core_schema

from atende_engine.core.types import Json, NotBlank
from atende_server.edge.servicers import Method


def of_request(answer: Method) -> Json:
    schemas = [_schema(model) for model in answer.models]
    return {
        "properties": {name: rule for schema in schemas for name, rule in schema["properties"].items()},
        "required": [name for schema in schemas for name in schema.get("required", ())],
    }


def of_reply(answer: Method) -> Json:
    return _schema(get_type_hints(answer.code)["return"])


def _schema(model: type[BaseModel]) -> Json:
    schema = model.model_json_schema(schema_generator=_Rules)
    definitions = schema.pop("$defs", {})

    def inlined(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        referred = inlined(definitions[value["$ref"].rpartition("/")[2]]) if "$ref" in value else {}
        return referred | {key: inlined(item) for key, item in value.items() if key != "$ref"}

    return dict(inlined(schema))


class _Rules(GenerateJsonSchema):
    def nullable_schema(self, schema: core_schema.NullableSchema) -> Json:
        """A model's None is a field that was left out."""
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> Json:
        """So None is no default either."""
        described = super().default_schema(schema)
        return {key: value for key, value in described.items() if (key, value) != ("default", None)}

    def function_after_schema(self, schema: core_schema.AfterValidatorFunctionSchema) -> Json:
        is_not_blank = schema["function"]["function"] is NotBlank.func
        return ({"minLength": 1} if is_not_blank else {}) | super().function_after_schema(schema)
