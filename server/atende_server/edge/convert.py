"""Between protobuf messages and the engine's values, by the descriptors alone."""

import math
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple, TypeVar

from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from google.protobuf.struct_pb2 import ListValue, Struct, Value
from pydantic import BaseModel, ValidationError
from pydantic_core import to_jsonable_python

from atende.v1 import options_pb2
from atende_engine.core.errors import Invalid, field_path
from atende_engine.core.types import MAX_DEPTH, CamelModel, Json

M = TypeVar("M", bound=BaseModel)
Place = tuple[str | int, ...]

_EXACT_INTEGERS = 2**53


def to_model(message: Message, model: type[M]) -> M:
    """Validate the fields that are set. An error spells their names as the model's API does."""
    try:
        return model.model_validate(_read_message(message, (), camel=issubclass(model, CamelModel)))
    except ValidationError as error:
        raise Invalid.from_validation(error) from None


def json_to_model(body: Json, model: type[M]) -> M:
    """Strictly, since no transcoder has checked its types."""
    try:
        return model.model_validate(body, strict=True)
    except ValidationError as error:
        raise Invalid.from_validation(error) from None


def to_message(value: object, descriptor: Descriptor, null: str | None = None) -> Message:
    """Take from a model or a dict what the contract declares, and nothing else. Unset nullable fields get `null`."""
    return GetMessageClass(descriptor)(**_writer(descriptor)(value or {}, null))


def with_exact_integers(value: Any) -> Any:
    """JSON in which each integer that a double would round is text."""
    if isinstance(value, dict):
        return {key: with_exact_integers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [with_exact_integers(item) for item in value]
    return str(value) if isinstance(value, int) and abs(value) > _EXACT_INTEGERS else value


def _read_message(message: Message, place: Place, *, camel: bool) -> Json:
    fields = {}
    for field, value in message.ListFields():
        name = field.json_name if camel else field.name
        fields[name] = _read_field(field, value, (*place, name), camel=camel)
    return fields


def _read_field(field: FieldDescriptor, value: Any, place: Place, *, camel: bool) -> object:
    if isinstance(value, Mapping) and field.is_repeated:
        return {key: _read(item, (*place, key), camel=camel) for key, item in value.items()}
    if field.is_repeated:
        return [_read(item, (*place, index), camel=camel) for index, item in enumerate(value)]
    return _read(value, place, camel=camel)


def _read(value: object, place: Place, *, camel: bool) -> object:
    if isinstance(value, Struct):
        return _read_struct(value, place)
    if isinstance(value, ListValue):  # Where an empty list is not a missing one, which a repeated field cannot say.
        return _read_list(value, place)
    if isinstance(value, Message):
        return _read_message(value, place, camel=camel)
    return value


def _read_struct(struct: Struct, place: Place) -> Json:
    _check_depth(place)
    return {key: _read_value(value, (*place, key)) for key, value in struct.fields.items()}


def _read_list(items: ListValue, place: Place) -> list[object]:
    _check_depth(place)
    return [_read_value(item, (*place, index)) for index, item in enumerate(items.values)]


def _read_value(value: Value, place: Place) -> object:
    match value.WhichOneof("kind"):
        case "string_value":
            return value.string_value
        case "bool_value":
            return value.bool_value
        case "number_value":
            number = value.number_value
            if not math.isfinite(number):
                raise Invalid(f"{field_path(place)}: must be a finite number")
            # A Struct holds only doubles, so 2 arrives as 2.0.
            return int(number) if number.is_integer() and abs(number) <= _EXACT_INTEGERS else number
        case "struct_value":
            return _read_struct(value.struct_value, place)
        case "list_value":
            return _read_list(value.list_value, place)
    return None


def _check_depth(place: Place) -> None:
    if len(place) >= MAX_DEPTH:
        raise Invalid(f"{field_path(place)}: a body is at most {MAX_DEPTH} levels deep")


Writer = Callable[[Any, str | None], Any]


class _Field(NamedTuple):
    name: str
    write: Writer | None
    """None for what protobuf takes as it is."""
    nullable: bool


@cache
def _writer(descriptor: Descriptor) -> Writer:
    """Builds the nested dicts that a message's constructor takes, which is much quicker than setting its fields."""
    if descriptor.full_name in (Struct.DESCRIPTOR.full_name, ListValue.DESCRIPTOR.full_name):
        return lambda value, _: with_exact_integers(_jsonable(value))
    fields = [
        _Field(field.name, _field_writer(field), field.GetOptions().Extensions[options_pb2.nullable])
        for field in descriptor.fields
    ]

    def write_message(source: Any, null: str | None) -> Json:
        values = source if isinstance(source, dict) else vars(source)
        written = {}
        for name, write, nullable in fields:
            value = values.get(name)
            if value is not None:
                written[name] = write(value, null) if write else value
            elif nullable:
                written[name] = null
        return written

    return write_message


def _jsonable(value: object) -> Any:
    return to_jsonable_python(value, inf_nan_mode="null")  # Envoy cannot print NaN, and would fail the whole reply.


def _field_writer(field: FieldDescriptor) -> Writer | None:
    if field.is_repeated and field.type == field.TYPE_STRING:
        return lambda texts, _: [str(text) for text in texts]  # A model may hold them as dates.
    if not field.message_type:
        return None
    if field.name == "parameters":  # A JSON Schema, whose bounds must stay numbers.
        return lambda schema, _: _jsonable(schema)
    if field.message_type.GetOptions().map_entry:
        each = _field_writer(field.message_type.fields_by_name["value"])
        return each and (lambda items, null: {key: each(item, null) for key, item in items.items()})
    write = _writer(field.message_type)
    return (lambda items, null: [write(item, null) for item in items]) if field.is_repeated else write
