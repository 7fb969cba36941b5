"""A tool as its server describes it, and what a call of it gives."""

import json
import re
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from typing import Any

from pydantic import BaseModel, Field, ValidationError
from pydantic_core import InitErrorDetails, PydanticCustomError, from_json

from atende_engine.core.errors import Invalid, did_you_mean
from atende_engine.core.language import Language, say
from atende_engine.core.surrogates import mended
from atende_engine.core.types import Json, depth
from atende_engine.core.words import words
from atende_engine.records.display import as_words, one_line, quoted
from atende_engine.records.schemas import Schema, without_refs

MAX_DEPTH = 20
"""Of a schema or a result. Either is nested further in a reply, which protobuf must still be able to read."""
MAX_GROWTH = 10
"""Of a schema whose `$ref`s are written out."""
_FIRST_CLAUSE = re.compile(r"[^.,;:!?(]{1,80}?(?= ?(?:[.,;:!?] |[.!?]?$|\())")


class Tool(BaseModel):
    name: str
    title: str | None = None
    description: str = ""
    parameters: Json
    result_fields: list[str] = Field(default_factory=list)

    @classmethod
    def of(cls, listed: Json) -> "Tool":
        """From an entry of `tools/list`."""
        return cls(
            name=listed["name"],
            title=listed.get("title") or (listed.get("annotations") or {}).get("title"),
            description=" ".join((listed.get("description") or "").split()),
            parameters=_parameters(_within_doubles(listed["inputSchema"])),
            result_fields=list(_outline(listed.get("outputSchema") or {})["properties"]),
        )

    def phrase(self, server: str, language: Language) -> str:
        """What it does, as an infinitive phrase."""
        name = as_words(re.sub(r"[-./]", " ", self.name)).removeprefix(f"{as_words(server.replace('-', ' '))} ")
        if title := (self.title or "").strip():
            title = as_words(title) if "_" in title else one_line(title)
            return _infinitive(title, language) or say("tool_call", language, tool=quoted(title))
        clause = _FIRST_CLAUSE.match(self.description)
        named, described = _infinitive(name, language), clause and _infinitive(one_line(clause[0]), language)
        if described and (not named or (described.startswith(f"{name} ") and " " not in name)):
            return described  # "agendar uma consulta" says more than "agendar".
        return named or say("tool_call", language, tool=quoted(name))

    def check(self, arguments: Json) -> None:
        """Raise `ValidationError`. An argument that the tool does not declare is refused, unless it says otherwise."""
        declared = self.parameters["properties"]
        is_open = self.parameters.get("additionalProperties", False) is not False
        faults: list[tuple[str, tuple[str | int, ...], str]] = [
            ("extra_forbidden", (name,), f"not a param of this tool{did_you_mean(name, declared)}")
            for name in arguments
            if name not in declared and not is_open
        ]
        faults = faults or [("schema", path, rule) for path, rule in self._schema.faults(arguments)]
        if faults:
            details = [
                InitErrorDetails(type=PydanticCustomError(kind, "{rule}", {"rule": rule}), loc=path, input=None)
                for kind, path, rule in faults
            ]
            raise ValidationError.from_exception_data(self.name, details)

    @cached_property
    def _schema(self) -> Schema:
        """What cannot be checked here in bounded time, such as a pattern with look-around, is left to the server."""
        try:
            return Schema(self.parameters)
        except Invalid:
            return Schema(_outline(self.parameters))


class ToolOutput(BaseModel):
    data: object = None
    text: str = ""

    @classmethod
    def of(cls, result: Json) -> "ToolOutput":
        """From the result of `tools/call`. Servers repeat their data as text, and some give it only so."""
        parts = [(part["type"], part.get("resource", part)) for part in result["content"]]
        text = "\n".join(part["text"] for _, part in parts if "text" in part)
        data, parsed = result.get("structuredContent"), None
        with suppress(ValueError):
            parsed = from_json(mended(text.encode()), allow_inf_nan=False) if text.startswith(("{", "[")) else None
        if parsed is not None and data in (None, parsed):
            data, text = parsed, ""
        if depth(data) > MAX_DEPTH:
            data, text = None, text or json.dumps(data, ensure_ascii=False)
        lines = [text, *(_attachment(kind, part) for kind, part in parts if "text" not in part)]
        return cls(data=_within_doubles(data), text="\n".join(filter(None, lines)))


def _attachment(kind: str, part: Json) -> str:
    """A link, such as a boleto's, with all that the server says of it. Of bytes, only their kind."""
    if kind != "resource_link":
        return f"({kind}: {part['uri']})" if "uri" in part else f"({kind})"
    labels = dict.fromkeys(filter(None, (part.get("title"), part.get("name"), part.get("description"))))
    return f"{' - '.join(labels)}: {part['uri']}"


def _infinitive(text: str, language: Language) -> str | None:
    """Makes "Cancelar Pedido" or "Cancela o pedido" fit after "Vou". None unless it starts with a known verb."""
    first, space, rest = text.partition(" ")
    written = "".join(words(first))
    # Before anything but an article, "Reserva" and "Troca" may be nouns.
    has_object = language == "en" or re.match(r"(?:[oa]s?|um|uma|el|l[ao]s?|un|una) ", rest)
    for verb in say("tool_verbs", language).split():
        plain = "".join(words(verb))
        present = (f"{plain}s",) if language == "en" else (plain[:-1], re.sub("ir$", "e", plain))
        if written == plain or (has_object and written in present):
            is_headline = all(word[0].isupper() for word in rest.split() if len(word) > 3)
            return verb + space + (as_words(rest) if is_headline else rest)
    return None


def _within_doubles(value: object) -> Any:
    """An integer too large for protobuf would fail every reply that holds it, so it becomes text."""
    return json.loads(json.dumps(value), parse_int=lambda digits: int(digits) if len(digits) <= 308 else digits)


def _parameters(schema: Json) -> Json:
    """With each `$ref` written out, so that every param's schema is complete in itself."""
    try:
        whole = without_refs(schema)
    except Invalid:
        return _outline(schema)
    room, sizes = MAX_GROWTH * len(json.dumps(schema)), accumulate(map(len, json.JSONEncoder().iterencode(whole)))
    if depth(whole) > MAX_DEPTH or any(size > room for size in sizes):
        return _outline(schema)
    outline = _outline(whole)
    fields = {
        name: each if isinstance(each := whole["properties"][name], dict) else {} for name in outline["properties"]
    }
    return {key: value for key, value in whole.items() if key != "$defs"} | outline | {"properties": fields}


def _outline(schema: Json) -> Json:
    """Only which fields there are, and which are required."""
    fields, required = schema.get("properties"), schema.get("required")
    names = list(fields) if isinstance(fields, dict) else []
    return {
        "type": "object",
        "properties": {name: {} for name in names},
        "required": [name for name in names if isinstance(required, list) and name in required],
    }
