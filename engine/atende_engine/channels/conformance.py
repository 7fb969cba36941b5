"""Reading a reply off the wire, and telling what is wrong with it by names and paths, never by values."""

from collections.abc import Iterator
from functools import cache

from pydantic import ValidationError
from pydantic_core import ErrorDetails, from_json

from atende_engine.channels.jelou import FROM_THE_WIRE, TurnReply, broken_rules
from atende_engine.core.errors import Invalid, did_you_mean, field_path
from atende_engine.core.surrogates import mended
from atende_engine.core.types import Json, depth

MAX_REPLY_DEPTH = 20
"""A reply must still fit a protobuf Struct, which spends three of its hundred levels on each of these."""
MAX_FAULTS = 50

Path = tuple[str | int, ...]


class Malformed(Invalid):
    code = "malformed"

    def __init__(self, *faults: str) -> None:
        super().__init__(f"response does not satisfy AgentTurnResult: {'; '.join(faults)}")


def read_reply(body: bytes | str, turn_id: str | None = None) -> TurnReply:
    """Raises `Malformed`. A reply that names its turn must name `turn_id`, if that is given."""
    try:
        fields = from_json(mended(body), allow_inf_nan=False)
    except ValueError:
        raise Malformed("the body is not JSON") from None
    if not isinstance(fields, dict):
        raise Malformed("the body is not a JSON object")
    if depth(fields) > MAX_REPLY_DEPTH:
        raise Malformed(f"the body is more than {MAX_REPLY_DEPTH} levels deep")
    faults = list(_faults_across(fields, turn_id))
    try:
        reply = TurnReply.model_validate(fields, strict=True, by_alias=True, by_name=False, context=FROM_THE_WIRE)
    except ValidationError as error:
        of_fields = [fault for fault in error.errors(include_url=False, include_input=False) if fault["loc"]]
        of_fields.sort(key=lambda fault: fault["type"] != "missing")
        raise Malformed(*map(_told, of_fields[:MAX_FAULTS]), *faults) from None
    if faults:
        raise Malformed(*faults)
    return reply


def _faults_across(fields: Json, turn_id: str | None) -> Iterator[str]:
    """The model checks a status only once every field is right, and all faults are to be told at once."""
    signals = fields["signals"] if isinstance(fields.get("signals"), list) else []
    types = [signal.get("type") for signal in signals if isinstance(signal, dict)]
    yield from broken_rules(fields.get("status"), bool(fields.get("outputs")), fields.get("error") is not None, types)
    if turn_id and fields.get("turnId") not in (None, turn_id):
        yield "turnId must be the request's"


def _told(fault: ErrorDetails) -> str:
    place = fault["loc"]
    # Pydantic puts the type of a part or a signal after its index.
    path = (*place[:2], *place[3:]) if place[0] in ("outputs", "signals") else place
    match fault["type"]:
        case "missing":
            return f"missing {field_path(path)}"
        case "extra_forbidden":
            name = str(path[-1])
            shown = name if name.replace("-", "_").isidentifier() and len(name) <= 40 else "(not a name)"
            return f"unknown field {field_path((*path[:-1], shown))}{did_you_mean(name, _fields_at(place[:-1]))}"
        case "union_tag_not_found":
            return f"missing {field_path(path)}.type"
        case "union_tag_invalid":
            return f"{field_path(path)}.type must be one of {fault['ctx']['expected_tags']}"
        case "model_type" | "model_attributes_type" | "dict_type":
            return f"{field_path(path)} must be an object"
        case "value_error":
            return f"{field_path(path)} {fault['ctx']['error']}"
    return f"{field_path(path)}: {fault['msg']}"


def _fields_at(place: Path) -> list[str]:
    schema = _schema()
    for step in place:
        if isinstance(step, int):
            schema = schema["items"]
        elif "discriminator" in schema:
            schema = {"$ref": schema["discriminator"]["mapping"][step]}
        else:
            schema = schema["properties"][step]
        if reference := schema.get("anyOf", [schema])[0].get("$ref"):
            schema = _schema()["$defs"][reference.rpartition("/")[2]]
    return list(schema["properties"])


@cache
def _schema() -> Json:
    return TurnReply.model_json_schema()
