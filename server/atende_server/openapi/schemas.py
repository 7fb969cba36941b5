"""The JSON Schemas of messages, as the transcoder reads and prints them."""

from collections.abc import Iterable, Mapping
from enum import Enum, auto

from google.protobuf.descriptor import Descriptor, FieldDescriptor

from atende.v1 import options_pb2
from atende_engine.core.types import Json
from atende_server.openapi.routes import HttpRoute

_SCALARS: dict[int, Json] = {
    FieldDescriptor.CPPTYPE_BOOL: {"type": "boolean"},
    FieldDescriptor.CPPTYPE_STRING: {"type": "string"},
    FieldDescriptor.CPPTYPE_INT32: {"type": "integer", "format": "int32"},
    FieldDescriptor.CPPTYPE_UINT32: {"type": "integer", "format": "int64", "minimum": 0},
    FieldDescriptor.CPPTYPE_INT64: {"type": "string", "format": "int64", "pattern": "^-?[0-9]+$"},
    FieldDescriptor.CPPTYPE_UINT64: {"type": "string", "format": "uint64", "pattern": "^[0-9]+$"},
    FieldDescriptor.CPPTYPE_FLOAT: {"type": "number", "format": "float"},
    FieldDescriptor.CPPTYPE_DOUBLE: {"type": "number", "format": "double"},
}
_BYTES = {"type": "string", "format": "byte", "contentEncoding": "base64"}
_FREE_FORM: dict[str, Json] = {
    "google.protobuf.Struct": {"type": "object", "additionalProperties": True},
    "google.protobuf.ListValue": {"type": "array", "items": {}},
    "google.protobuf.Value": {},
}


class Use(Enum):
    REQUEST = auto()
    REPLY = auto()
    """Printed by the transcoder, with every field that cannot be unset."""
    OWN_REPLY = auto()
    """Written by the server, which leaves out an empty list unless its model requires it."""


class Schemas:
    """Gives each message as a reference into `named`. `rules` is always the schema of the model in the same place."""

    def __init__(self, comments: Mapping[str, str]) -> None:
        self.named: dict[str, Json] = {}
        self._comments = comments

    def message(
        self,
        message: Descriptor,
        route: HttpRoute,
        use: Use,
        rules: Json,
        fields: Iterable[FieldDescriptor] | None = None,
    ) -> Json:
        by_name = {route.spelt(field): field for field in (message.fields if fields is None else fields)}
        schema = {
            "type": "object",
            **self.described(message.full_name),
            "properties": {
                name: self.field(field, route, use, rules) | self.described(field.full_name)
                for name, field in by_name.items()
            },
        }
        if required := [name for name, field in by_name.items() if is_required(field, route, use, rules)]:
            schema["required"] = required
        return {"$ref": f"#/components/schemas/{self._name(schema, message, use, rules)}"}

    def field(self, field: FieldDescriptor, route: HttpRoute, use: Use, message_rules: Json) -> Json:
        rules = message_rules.get("properties", {}).get(route.spelt(field), {})
        if field.message_type and field.message_type.GetOptions().map_entry:
            value = self._value(field.message_type.fields_by_name["value"], route, use, {})
            return {"additionalProperties": value} | _limits(rules) | {"type": "object"}
        if field.is_repeated:
            return _limits(rules) | {"type": "array", "items": self._value(field, route, use, rules.get("items", {}))}
        schema = self._value(field, route, use, rules)
        return schema | {"type": [schema["type"], "null"]} if _is_nullable(field) else schema

    def described(self, full_name: str) -> Json:
        return {"description": self._comments[full_name]} if full_name in self._comments else {}

    def _value(self, field: FieldDescriptor, route: HttpRoute, use: Use, rules: Json) -> Json:
        if message := field.message_type:
            if message.full_name in _FREE_FORM:
                return _FREE_FORM[message.full_name] | _limits(rules)
            return self.message(message, route, use, rules)
        if field.enum_type:
            return {"type": "string", "enum": [value.name for value in field.enum_type.values]}
        if field.type == FieldDescriptor.TYPE_BYTES:
            return _BYTES  # A model's limits are on the bytes, not on their base64.
        return _limits(rules) | _SCALARS[field.cpp_type]

    def _name(self, schema: Json, message: Descriptor, use: Use, rules: Json) -> str:
        """One message can have several shapes. The first keeps its name."""
        others = ["Input", rules.get("title", "")] if use is Use.REQUEST else ["SnakeCase"]
        names = (f"{message.name}{suffix}" for suffix in ("", *others))
        return next(name for name in names if self.named.setdefault(name, schema) == schema)


def is_required(field: FieldDescriptor, route: HttpRoute, use: Use, rules: Json) -> bool:
    if route.spelt(field) in rules.get("required", ()):
        return True
    if use is Use.REQUEST or (use is Use.OWN_REPLY and field.is_repeated):
        return False
    return not field.has_presence or _is_nullable(field)


def _is_nullable(field: FieldDescriptor) -> bool:
    return bool(field.GetOptions().Extensions[options_pb2.nullable])


def _limits(rules: Json) -> Json:
    """No default, which a generated client would send where leaving the field out keeps its stored value."""
    return {key: value for key, value in rules.items() if key not in ("title", "description", "default")}
