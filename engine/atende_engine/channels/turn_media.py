"""Finds the files and the place in a turn's input. The contract does not shape them, so common spellings are taken."""

import re
from typing import get_args

from pydantic import ValidationError

from atende_engine.channels.connectors.connector import Location, Medium
from atende_engine.channels.jelou import TurnRequest
from atende_engine.channels.lengths import well_formed
from atende_engine.conversations.parts import Kind
from atende_engine.core.types import Json

_KINDS: dict[str, Kind] = {kind: kind for kind in get_args(Kind)}
_KINDS |= {"photo": "image", "voice": "audio", "file": "document", "application": "document"}
_NOT_SENT = re.compile(
    "context|quot|replied|reply_?to|referral|profile|avatar|sender|contact|user|^from$", re.IGNORECASE
)
"""Names an object about the person or about an earlier message, whose files are not this message's."""


def media_of(request: TurnRequest) -> list[Medium]:
    """A file that both a part and `inbound` tell of counts once. With no address, each kind leaves one trace."""
    found = [medium for name, fields in _objects(request) if (medium := _medium(name, fields))]
    with_urls = {medium.locator["url"]: medium for medium in reversed(found) if medium.locator["url"]}
    return list(reversed(with_urls.values())) or list({medium.kind: medium for medium in found}.values())


def location_of(request: TurnRequest) -> Json | None:
    for _, fields in _objects(request):
        point = {"latitude": fields.get("latitude", fields.get("lat"))}
        point["longitude"] = fields.get("longitude", fields.get("lng"))
        try:
            place = Location(**point, name=_text(fields, "name")[:500], address=_text(fields, "address")[:500])
        except ValidationError:
            continue
        if abs(place.latitude) <= 90 and abs(place.longitude) <= 180:
            return place.model_dump(exclude_defaults=True)
    return None


def _objects(request: TurnRequest) -> list[tuple[str, Json]]:
    """Each with its own name, or else its parent's type."""
    objects = [("", dict(part)) for part in request.input.parts if part.type != "text"]
    objects += [("", request.input.inbound)] if request.input.inbound else []
    for _, fields in objects:
        inner = (
            (name, value) for name, value in fields.items() if isinstance(value, dict) and not _NOT_SENT.search(name)
        )
        objects += [(name if name in _KINDS else _text(fields, "type", "kind"), value) for name, value in inner]
    return objects


def _medium(name: str, fields: Json) -> Medium | None:
    media_type = _text(fields, "mediaType", "mimeType", "mime_type", "contentType")
    names = [_text(fields, "type"), _text(fields, "kind"), name, media_type.partition("/")[0]]
    kind = next((_KINDS[each.lower()] for each in names if each.lower() in _KINDS), None)
    if not (kind or fields.get("type") == "media"):
        return None
    return Medium(
        kind=kind or "document",
        locator={"url": _text(fields, "url", "mediaUrl", "link")},
        media_type=media_type,
        filename=_text(fields, "filename", "fileName"),
    )


def _text(fields: Json, *names: str) -> str:
    return next((well_formed(value) for name in names if isinstance(value := fields.get(name), str) and value), "")
