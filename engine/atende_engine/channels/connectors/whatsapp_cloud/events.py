"""Reading Meta's webhooks."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import from_json

from atende_engine.channels.connectors.connector import (
    Event,
    Location,
    Medium,
    NotSent,
    NumberLeft,
    Peer,
    Receipt,
    StaffMessage,
    UserMessage,
)
from atende_engine.channels.connectors.gateway import log_unreadable
from atende_engine.channels.connectors.whatsapp_cloud.errors import MetaError
from atende_engine.core.surrogates import mended
from atende_engine.core.types import Json
from atende_engine.records.contacts import contact
from atende_engine.tenancy.audience import EndUser

_NOTICES = ("system", "revoke", "request_welcome")
"""Types in which the person says nothing."""

_Id = Annotated[str, Field(pattern=r"^[!-~]{1,256}$")]


class _Envelope(BaseModel):
    id: _Id
    type: str = ""
    timestamp: int = Field(ge=0, lt=2**33)


class _Status(BaseModel):
    id: _Id
    status: Literal["sent", "delivered", "read", "played", "failed"]


class _MediaId(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str = Field(pattern=r"^[A-Za-z0-9_-]{1,256}$")


def events_in(body: bytes, phone_number_id: str) -> list[Event]:
    try:
        batch = from_json(mended(body), allow_inf_nan=False)
    except ValueError:
        return []
    values = (_object(change, "value") for entry in _objects(batch, "entry") for change in _objects(entry, "changes"))
    ours = (value for value in values if str(_object(value, "metadata").get("phone_number_id")) == phone_number_id)
    return [event for value in ours for event in _events(value)]


def _events(value: Json) -> Iterator[Event]:
    contacts = _objects(value, "contacts")
    by_id = {id: each for each in contacts for name in ("wa_id", "user_id") if (id := _text(each, name))}
    readers = {
        "messages": lambda item: _user_message(item, by_id),
        "message_echoes": lambda item: _staff_message(item, by_id),
        "statuses": _receipt,
    }
    for name, read in readers.items():
        for item in _objects(value, name):
            if not item.get("group_id") and item.get("recipient_type") != "group":
                try:
                    yield from read(item)
                except ValidationError as error:
                    log_unreadable(error)


def _user_message(item: Json, contacts: dict[str, Json]) -> Iterator[Event]:
    envelope = _Envelope.model_validate(item)
    if envelope.type in _NOTICES:
        if _text(_object(item, "system"), "type") == "user_changed_number" and (former := _text(item, "from")):
            yield NumberLeft(_peer(former, "", {}))
        return
    peer = _peer(_text(item, "from"), _text(item, "from_user_id"), contacts)
    sent_at = datetime.fromtimestamp(envelope.timestamp, UTC)
    context = _object(item, "context")
    bare = {"id": envelope.id, "peer": peer, "sent_at": sent_at, "about": _text(context, "id") or None}
    bare["is_forwarded"] = bool(context.get("forwarded") or context.get("frequently_forwarded"))
    try:
        message = UserMessage.model_validate(bare | _content(item))
    except ValidationError:  # The person did send something, and must not be left in silence.
        message = UserMessage.model_validate(bare)
    yield message


def _content(item: Json) -> Json:
    """A message's fields that depend on its type."""
    content = _object(item, type := _text(item, "type"))
    match type:
        case "text":
            return {"text": _text(content, "body")}
        case "audio" | "image" | "video" | "document" | "sticker":
            medium = Medium(
                kind=type,
                locator=_MediaId.model_validate(content).model_dump(),
                media_type=_text(content, "mime_type"),
                filename=_text(content, "filename"),
            )
            return {"text": _text(content, "caption"), "media": [medium]}
        case "location":
            named = content | {field: _text(content, field) for field in ("name", "address")}
            return {"location": Location.model_validate(named)}
        case "interactive":
            tapped = _object(content, "button_reply") or _object(content, "list_reply")
            return {"text": _text(tapped, "title"), "choice_id": _text(tapped, "id") or None}
        case "button":  # A template's, whose payload is none of our choices.
            return {"text": _text(content, "text")}
        case "reaction":
            return {"reaction": _text(content, "emoji"), "about": _text(content, "message_id") or None}
        case "edit":  # Only words can be edited: a picture came with the original.
            return {"text": _words(_object(content, "message")), "about": _text(content, "original_message_id") or None}
    return {}


def _words(item: Json) -> str:
    content = _object(item, _text(item, "type"))
    return _text(content, "body") or _text(content, "caption")


def _staff_message(item: Json, contacts: dict[str, Json]) -> Iterator[Event]:
    envelope = _Envelope.model_validate(item)
    if envelope.type not in (*_NOTICES, "reaction", "edit"):
        peer = _peer(_text(item, "to"), _text(item, "to_user_id"), contacts)
        yield StaffMessage(envelope.id, peer, _words(item) or f"[{envelope.type[:40]}]")


def _receipt(item: Json) -> Iterator[Event]:
    read, failure = _Status.model_validate(item), None
    if read.status == "failed":
        failure = NotSent("WhatsApp could not deliver it")
        with suppress(ValidationError, IndexError):
            failure = MetaError.model_validate(_objects(item, "errors")[0]).refusal()
    our_id = _text(item, "biz_opaque_callback_data") or None
    yield Receipt(read.id, "read" if read.status == "played" else read.status, our_id, failure)


def _peer(number: str, user_id: str, contacts: dict[str, Json]) -> Peer:
    """Raises `ValidationError` if there is neither. A reply goes to the number as it came, ninth digit or not."""
    known = contacts.get(user_id) or contacts.get(number) or {}
    digits = (number or _text(known, "wa_id")).removeprefix("+")
    written = f"+{digits}" if digits.isascii() and digits.isdigit() else ""
    phone = found.value if written and (found := contact("phone", written, "pt-BR")) else written
    user_id = user_id or _text(known, "user_id") or ("" if written else number)
    name = _text(_object(known, "profile"), "name").strip()[:256]
    user = EndUser(ref=user_id or phone, phone=phone or None, name=name or None)
    return Peer(key=user.ref, user=user, address=written or user_id, other_refs=[phone] if user_id and phone else [])


def _object(parent: Json, name: str) -> Json:
    return value if isinstance(value := parent.get(name), dict) else {}


def _objects(parent: object, name: str) -> list[Json]:
    items = parent.get(name) if isinstance(parent, dict) else None
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def _text(parent: Json, name: str) -> str:
    return value.replace("\0", "") if isinstance(value := parent.get(name), str) else ""
