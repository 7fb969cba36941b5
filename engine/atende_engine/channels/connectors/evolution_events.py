"""What the events that Evolution API posts mean. Only their `data` is kept: the envelope holds the token."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Literal

from pydantic import AliasChoices, AliasPath, BeforeValidator, Field

from atende_engine.channels.connectors.connector import (
    ConnectionChanged,
    Event,
    Location,
    Medium,
    NotSent,
    Peer,
    Receipt,
    StaffMessage,
    UserMessage,
)
from atende_engine.channels.connectors.gateway import Loose, Moment, PlatformId, Text, person_name, read
from atende_engine.core.types import Json
from atende_engine.tenancy.audience import EndUser

DISCONNECTED = "the number is not connected to WhatsApp; link it again in Evolution API"

_PERSON = re.compile(r"([0-9]{1,32})(?::[0-9]+)?@(s\.whatsapp\.net|lid)")
_WRAPPERS = (
    "ephemeralMessage",
    "documentWithCaptionMessage",
    "viewOnceMessage",
    "viewOnceMessageV2",
    "viewOnceMessageV2Extension",
)
_BESIDE_THE_CONTENT = ("messageContextInfo", "senderKeyDistributionMessage", "base64", "mediaUrl", "speechToText")
_SAY_NOTHING = (
    "protocolMessage",
    "editedMessage",
    "secretEncryptedMessage",
    "pollUpdateMessage",
    "albumMessage",
    "pinInChatMessage",
    "keepInChatMessage",
)
_KINDS: dict[str, Literal["audio", "image", "video", "document", "sticker"]] = {
    "audioMessage": "audio",
    "imageMessage": "image",
    "videoMessage": "video",
    "ptvMessage": "video",
    "documentMessage": "document",
    "stickerMessage": "sticker",
}
_STATUSES: dict[str, Literal["sent", "delivered", "read", "failed"]] = {
    "ERROR": "failed",
    "SERVER_ACK": "sent",
    "DELIVERY_ACK": "delivered",
    "READ": "read",
    "PLAYED": "read",
}

_LONG = BeforeValidator(lambda number: number.get("low") if isinstance(number, dict) else number)
"""A 64-bit number may come as its two halves."""


class _Envelope(Loose):
    event: str
    instance: str
    sender: str = ""
    data: object


class _Key(Loose):
    id: PlatformId
    from_me: bool = False
    remote_jid: Text
    remote_jid_alt: str = Field("", validation_alias=AliasChoices("remoteJidAlt", "senderPn"))


class _Upsert(Loose):
    key: _Key
    push_name: Text = ""
    message: Json
    message_type: str = ""
    message_timestamp: Annotated[Moment, _LONG] | None = None
    quoted: Text = Field("", validation_alias=AliasPath("contextInfo", "stanzaId"))
    is_forwarded: bool | None = Field(None, validation_alias=AliasPath("contextInfo", "isForwarded"))


class _Content(Loose):
    """The fields of every type of message."""

    text: Text = Field("", validation_alias=AliasChoices("text", "caption", "selectedDisplayText"))
    title: Text = ""
    choice_id: Text = Field(
        "",
        validation_alias=AliasChoices(
            "selectedButtonId", "selectedId", AliasPath("singleSelectReply", "selectedRowId")
        ),
    )
    about: Text = Field("", validation_alias=AliasChoices(AliasPath("key", "id"), AliasPath("contextInfo", "stanzaId")))
    is_forwarded: bool | None = Field(None, validation_alias=AliasPath("contextInfo", "isForwarded"))
    mimetype: Text = ""
    file_name: Text = ""
    file_length: Annotated[int, _LONG] = 0
    degrees_latitude: float | None = None
    degrees_longitude: float | None = None
    name: Text = ""
    address: Text = ""


class _Update(Loose):
    key_id: PlatformId
    remote_jid: str = ""
    from_me: bool = False
    status: str


class _Connection(Loose):
    state: Literal["open", "close", "refused"]
    """`connecting` changes nothing: it comes before either."""


def events_in(body: bytes, instance: str, now: datetime) -> Iterator[Event]:
    envelope = read(_Envelope, body)
    if not envelope or envelope.instance != instance:
        return
    for data in envelope.data if isinstance(envelope.data, list) else [envelope.data]:
        if envelope.event == "messages.upsert" and (upsert := read(_Upsert, data, is_a_message=True)):
            yield from _message(upsert, person_jid(envelope.sender), now)
        elif envelope.event == "messages.update" and (update := read(_Update, data)):
            if update.from_me and (status := _STATUSES.get(update.status)):
                failure = NotSent("WhatsApp could not deliver it") if status == "failed" else None
                yield Receipt(update.key_id, status, failure=failure)
        elif envelope.event == "connection.update" and (connection := read(_Connection, data)):
            yield ConnectionChanged(None if connection.state == "open" else DISCONNECTED)


def _message(upsert: _Upsert, business: str | None, now: datetime) -> Iterator[Event]:
    peer, (type, raw) = _peer(upsert, business), _unwrapped(upsert)
    if not peer or not type or type in _SAY_NOTHING or peer.address == business:
        return
    content = read(_Content, {"text": raw} if type == "conversation" else raw) or _Content.model_validate({})
    is_reaction = type == "reactionMessage"
    if upsert.key.from_me:
        if not is_reaction:
            yield StaffMessage(upsert.key.id, peer, content.text or f"[{type.removesuffix('Message')}]")
        return
    yield UserMessage(
        id=upsert.key.id,
        peer=peer,
        sent_at=upsert.message_timestamp or now,
        text="" if is_reaction else content.text or (content.choice_id and (content.title or content.choice_id)),
        choice_id=content.choice_id or None,
        reaction=content.text if is_reaction else None,
        about=content.about or upsert.quoted or None,
        media=[_medium(upsert, type, raw, content)] if type in _KINDS and isinstance(raw, dict) else [],
        location=_location(content),
        is_forwarded=bool(content.is_forwarded or upsert.is_forwarded),
    )


def _unwrapped(upsert: _Upsert) -> tuple[str, object]:
    """The message's type and content. One that could not be decrypted has neither, and comes again."""
    message = upsert.message
    while wrapper := next((message[name] for name in _WRAPPERS if isinstance(message.get(name), dict)), None):
        message = wrapper["message"] if isinstance(wrapper.get("message"), dict) else {}
    types = [name for name, value in message.items() if value and name not in _BESIDE_THE_CONTENT]
    type = upsert.message_type if upsert.message_type in types else next(iter(types), "")
    return type, message.get(type)


def _peer(upsert: _Upsert, business: str | None) -> Peer | None:
    """None for a group, a status or a channel. Which field has the phone and which the LID depends on the version."""
    key = upsert.key
    if not (jid := person_jid(key.remote_jid)):
        return None
    other = person_jid(key.remote_jid_alt) or jid
    # On what the business sent, the other id may be its own, which would make one person of all whom it writes to.
    if key.from_me and (other.endswith("@lid") or business in (None, other)):
        other = jid
    address, *others = sorted({jid, other}, key=lambda each: (each.endswith("@lid"), each != jid))
    ref = address.removesuffix("@s.whatsapp.net")
    name = None if key.from_me else person_name(upsert.push_name)
    user = EndUser(ref=ref, phone=f"+{ref}" if ref != address else None, name=name)
    return Peer(key=ref, user=user, address=address, other_refs=[each for each in others if each.endswith("@lid")])


def person_jid(written: str) -> str | None:
    """Without the number of their device. None for what is not a person's."""
    found = _PERSON.fullmatch(written)
    return f"{found[1]}@{found[2]}" if found else None


def _medium(upsert: _Upsert, type: str, raw: Json, content: _Content) -> Medium:
    locator: Json = {
        "key": {"id": upsert.key.id, "remoteJid": upsert.key.remote_jid, "fromMe": False},
        "message": {
            type: {
                name: raw[name] for name in ("url", "directPath", "mediaKey", "mimetype", "fileLength") if name in raw
            }
        },
        "size": content.file_length,
    }
    locator |= {name: value for name in ("base64", "mediaUrl") if isinstance(value := upsert.message.get(name), str)}
    return Medium(kind=_KINDS[type], locator=locator, media_type=content.mimetype, filename=content.file_name)


def _location(content: _Content) -> Location | None:
    latitude, longitude = content.degrees_latitude, content.degrees_longitude
    if latitude is None or longitude is None:
        return None
    return Location(latitude=latitude, longitude=longitude, name=content.name, address=content.address)
