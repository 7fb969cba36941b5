"""What the events that Chatwoot posts to an agent bot mean."""

import re
from datetime import datetime
from hashlib import sha256
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field

from atende_engine.channels.connectors.composing import file_name
from atende_engine.channels.connectors.connector import (
    Event,
    Location,
    Medium,
    NotSent,
    OwnerChanged,
    Peer,
    Receipt,
    StaffMessage,
    UserMessage,
    WindowClosed,
)
from atende_engine.channels.connectors.gateway import Loose, Moment, Text, person_name, read
from atende_engine.channels.connectors.settings import Digits
from atende_engine.core.types import Json
from atende_engine.tenancy.audience import EndUser

WINDOW_CLOSED = "the inbox's reply window has closed"

_WITH_STAFF = ("open", "snoozed")
_STATUS_EVENTS = ("conversation_opened", "conversation_resolved", "conversation_status_changed")
_PHONE_SOURCES = {"Whatsapp": r"\+?([0-9]{7,15})", "TwilioSms": r"whatsapp:\+([0-9]{7,15})"}
_KINDS: dict[str, Literal["audio", "image", "video", "document"]] = {
    "audio": "audio",
    "image": "image",
    "video": "video",
    "file": "document",
}


class Account(NamedTuple):
    id: str
    base_url: str

    @property
    def mark(self) -> str:
        """Every server and account has the same numbers, each for somebody else, so none is kept without this."""
        return f"{self.id}-{sha256(self.base_url.lower().encode()).hexdigest()[:12]}"

    def own(self, number: str) -> str:
        return f"{self.mark}:{number}"


class Address(NamedTuple):
    account_mark: str
    conversation: str
    inbox_type: str

    @classmethod
    def of(cls, address: str) -> Self:
        return cls(*[*address.split(":"), "", ""][:3])


class _Named(Loose):
    event: str


class _Numbered(Loose):
    id: Digits


class _Sender(Loose):
    type: str = ""
    name: Text = ""
    identifier: str = ""


class _Meta(Loose):
    sender: _Sender = _Sender()
    hmac_verified: bool = False


class _ContactInbox(Loose):
    source_id: Text = ""


class _Latest(_Numbered):
    status: str = ""
    account_id: str = ""


class _Conversation(_Numbered):
    status: str
    inbox_id: Digits = "0"
    channel: Text = ""
    contact_inbox: _ContactInbox = _ContactInbox()
    meta: _Meta = _Meta()
    messages: list[_Latest] = Field(default_factory=list)


class _ConversationEvent(_Conversation):
    account: _Numbered | None = None
    account_id: str = ""


class _Attachment(Loose):
    file_type: str
    data_url: Text = ""
    file_size: int = 0
    coordinates_lat: float | None = None
    coordinates_long: float | None = None
    fallback_title: Text = ""


class _Item(Loose):
    title: Text = ""
    value: Text = ""


class _Attributes(Loose):
    external_echo: bool = False
    external_error: Text = ""
    in_reply_to: Digits | None = None
    submitted_values: object = None


class _MessageEvent(_Numbered):
    account: _Numbered
    conversation: _Conversation
    message_type: str
    created_at: Annotated[Moment, BeforeValidator(lambda at: re.sub(" UTC$", "Z", str(at)))] | None = None
    private: bool = False
    content: Text = ""
    content_type: str = ""
    content_attributes: object = None
    additional_attributes: Json = Field(default_factory=dict)
    sender: _Sender = _Sender()
    status: str = ""
    attachments: list[object] = Field(default_factory=list)

    @property
    def attributes(self) -> _Attributes:
        return read(_Attributes, self.content_attributes) or _Attributes()


def events_in(body: bytes, account: Account, now: datetime) -> list[Event]:
    event = named.event if (named := read(_Named, body)) else ""
    if event in ("message_created", "message_updated") and (message := read(_MessageEvent, body, is_a_message=True)):
        # A gateway behind an API inbox makes a contact of each WhatsApp group.
        is_group = message.conversation.meta.sender.identifier.endswith("@g.us")
        if message.account.id != account.id or message.private or is_group:
            return []
        return (_created if event == "message_created" else _updated)(message, account, now)
    if event not in _STATUS_EVENTS or not (changed := read(_ConversationEvent, body)):
        return []
    ids = {changed.account and changed.account.id, changed.account_id, *(m.account_id for m in changed.messages)}
    if ids - {account.id, "", None}:
        return []
    # A resolved conversation is the bot's again as soon as the contact writes.
    return [OwnerChanged(_peer(changed, account).key, is_with_staff=changed.status in _WITH_STAFF)]


def _created(message: _MessageEvent, account: Account, now: datetime) -> list[Event]:
    id, peer = account.own(message.id), _peer(message.conversation, account)
    attachments = [each for raw in message.attachments if (each := read(_Attachment, raw))]
    if message.message_type == "incoming":
        cards = [each.fallback_title for each in attachments if each.file_type == "contact"]
        said = UserMessage(
            id=id,
            peer=peer,
            sent_at=message.created_at or now,
            text="\n".join(filter(None, [message.content, *cards])),
            about=account.own(quoted) if (quoted := message.attributes.in_reply_to) else None,
            media=[_medium(each) for each in attachments if each.file_type in _KINDS and each.data_url],
            location=next(filter(None, map(_location, attachments)), None),
            is_with_staff=message.conversation.status in _WITH_STAFF,
        )
        return [said]
    is_by_staff = message.sender.type == "user" or message.attributes.external_echo
    if message.message_type != "outgoing" or not is_by_staff or message.additional_attributes.get("campaign_id"):
        return []
    return [StaffMessage(id, peer, message.content or " ".join(f"[{each.file_type}]" for each in attachments))]


def _updated(message: _MessageEvent, account: Account, now: datetime) -> list[Event]:
    if message.message_type != "outgoing" or message.sender.type != "agent_bot":
        return []
    id = account.own(message.id)
    events: list[Event] = [*filter(None, [_receipt(id, message)])]
    values = message.attributes.submitted_values
    if (
        message.content_type == "input_select"
        and isinstance(values, list)
        and values
        and (item := read(_Item, values[0]))
    ):
        # Every later update of the message repeats the choice, under this same id. None says when it was made.
        choice = UserMessage(
            id=f"{id}:choice",
            peer=_peer(message.conversation, account),
            sent_at=now,
            text=item.title or item.value,
            choice_id=item.value,
            about=id,
            is_with_staff=message.conversation.status in _WITH_STAFF,
        )
        events.append(choice)
    return events


def _receipt(id: str, message: _MessageEvent) -> Receipt | None:
    """Chatwoot gives the status of only a conversation's latest message, and the error of any."""
    status = message.status or next((m.status for m in message.conversation.messages if m.id == message.id), "")
    error = message.attributes.external_error
    if status in ("delivered", "read"):
        return Receipt(id, "read" if status == "read" else "delivered")
    if status != "failed" and not error:
        return None
    code = found[1] if (found := re.match("([0-9]{1,6}):", error)) else ""  # The rest may quote a phone.
    reason = "Chatwoot could not deliver it" + (f" (error {code})" if code else "")
    return Receipt(id, "failed", failure=WindowClosed(WINDOW_CLOSED) if code == "131047" else NotSent(reason))


def _peer(conversation: _Conversation, account: Account) -> Peer:
    """A person is the inbox's own name for the sender, and never Chatwoot's contact.

    A visitor who types somebody's e-mail address is merged into that contact, with its id, name and phone.
    """
    inbox_type, source = conversation.channel.rpartition(":")[2][:32], conversation.contact_inbox.source_id
    key = account.own(conversation.id)
    phone = re.fullmatch(_PHONE_SOURCES[inbox_type], source) if inbox_type in _PHONE_SOURCES else None
    if not source or inbox_type == "Email":  # Anybody can write any sender on an e-mail.
        ref = f"conversation:{key}"
    else:  # On some inboxes the source id opens the person's conversations, so it is not kept.
        ref = f"{account.own(conversation.inbox_id)}:{sha256(source.encode()).hexdigest()[:32]}"
    is_named = inbox_type not in ("WebWidget", "Api", "Email") or conversation.meta.hmac_verified
    name = person_name(conversation.meta.sender.name) if is_named else None
    user = EndUser(ref=ref, phone=f"+{phone[1]}" if phone else None, name=name)
    return Peer(key=key, user=user, address=":".join(Address(account.mark, conversation.id, inbox_type)))


def _medium(attachment: _Attachment) -> Medium:
    locator = {"url": attachment.data_url, "size": attachment.file_size}
    return Medium(kind=_KINDS[attachment.file_type], locator=locator, filename=file_name(attachment.data_url))


def _location(attachment: _Attachment) -> Location | None:
    latitude, longitude = attachment.coordinates_lat, attachment.coordinates_long
    if attachment.file_type != "location" or latitude is None or longitude is None:
        return None
    return Location(latitude=latitude, longitude=longitude, name=attachment.fallback_title)
