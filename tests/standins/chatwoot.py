"""A loopback server that stands in for Chatwoot, with one account and one agent bot."""

import hmac
import re
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email import message_from_bytes

from atende_engine.channels.lengths import units
from tests.standins.gateway import Gateway, encoded
from tests.standins.providers import Raw

BOT, STAFF = {"id": 1, "type": "agent_bot"}, {"id": 9, "name": "Bia", "type": "user"}
_LONGEST = {"Whatsapp": 4096, "Telegram": 4096, "Instagram": 1000, "FacebookPage": 2000, "TwilioSms": 1600}


@dataclass
class Conversation:
    id: int
    inbox: str
    source_id: str
    contact: dict
    status: str = "pending"
    can_reply: bool = True
    received: list = field(default_factory=list)
    """The bot's messages that reached the person."""
    failed: list = field(default_factory=list)
    """Those that Chatwoot took, and the inbox's platform refused."""
    notes: list = field(default_factory=list)
    is_typing: bool = False

    @property
    def texts(self):
        return [message["content"] for message in self.received]

    def wire(self, latest=()):
        return {
            "id": self.id,
            "inbox_id": 7,
            "status": self.status,
            "channel": f"Channel::{self.inbox}",
            "can_reply": self.can_reply,
            "contact_inbox": {"source_id": self.source_id},
            "meta": {"sender": self.contact | {"type": "contact"}, "assignee": None, "hmac_verified": False},
            "messages": list(latest),
        }


class ChatwootStandIn(Gateway):
    account_id, access_token, secret = 3, "the-bots-token", "the-bots-secret"

    def __init__(self):
        super().__init__()
        self.conversations = {}
        self.is_old = False
        """Whether it signs nothing, and refuses a bot typing and reading a conversation."""
        self._files = {}

    @property
    def connector(self):
        fields = {"account_id": str(self.account_id), "access_token": self.access_token, "secret": self.secret}
        return {"type": "chatwoot", "base_url": self.url, **fields}

    def start(self, inbox="Whatsapp", source_id="5531988880001", **contact):
        contact = {"id": 88, "name": "Ana", "phone_number": None, "email": None, "identifier": None} | contact
        conversation = Conversation(next(self._ids), inbox, source_id, contact)
        self.conversations[conversation.id] = conversation
        return conversation

    def says(self, conversation, content, **fields):
        """As Chatwoot does, it gives the conversation to the staff if the bot does not take the event."""
        if conversation.status == "resolved":
            conversation.status = "pending"
        message = {"message_type": "incoming", "sender": conversation.contact, "content": content} | fields
        status = self.announce("message_created", conversation, message)
        if self.webhook_url and status != 200 and conversation.status == "pending":
            conversation.status = "open"
        return status

    def staff_says(self, conversation, content, **fields):
        return self.announce("message_created", conversation, {"sender": STAFF, "content": content} | fields)

    def echo(self, conversation, message):
        return self.announce("message_created", conversation, message)

    def update(self, conversation, message, status="sent", **attributes):
        message = message | {"content_attributes": message.get("content_attributes", {}) | attributes}
        return self.announce("message_updated", conversation, message, status)

    def set_status(self, conversation, status):
        conversation.status = status
        return self.emit(conversation.wire() | {"event": "conversation_status_changed"})

    def attachment(self, file_type, name, content, media_type):
        self._files[f"/storage/{name}"] = Raw(200, content, {"content-type": media_type})
        url = f"{self.url}/rails/active_storage/blobs/redirect/abc/{name}"
        return {"id": next(self._ids), "file_type": file_type, "file_size": len(content), "data_url": url}

    def announce(self, event, conversation, message, status="sent"):
        message = {
            "id": next(self._ids),
            "message_type": "outgoing",
            "content_type": "text",
            "private": False,
        } | message
        latest = {"id": message["id"], "status": status, "account_id": self.account_id}
        around = {"event": event, "account": {"id": self.account_id}, "conversation": conversation.wire([latest])}
        return self.emit({"created_at": datetime.now(UTC).isoformat(), "content_attributes": {}} | around | message)

    def emit(self, event):
        body, at = encoded(event), str(int(time.time()))
        if self.is_old:
            return self.post({}, body)
        signature = hmac.new(self.secret.encode(), f"{at}.".encode() + body, "sha256").hexdigest()
        return self.post({"x-chatwoot-timestamp": at, "x-chatwoot-signature": f"sha256={signature}"}, body)

    def route(self, request):
        if request.path.startswith("/rails/"):
            return Raw(302, headers={"location": f"/storage/{request.path.rpartition('/')[2]}"})
        if request.path.startswith("/storage/"):
            return self._files.get(request.path, Raw(404))
        if request.headers.get("api-access-token") != self.access_token:
            return Raw(401, {"error": "Invalid Access Token"})
        found = re.fullmatch(rf"/api/v1/accounts/{self.account_id}/conversations/(\d+)/?(\w*)", request.path)
        if not (conversation := found and self.conversations.get(int(found[1]))):
            return Raw(404, {"error": "Resource could not be found"})
        match found[2]:
            case "messages":
                return self._create(conversation, _fields(request))
            case "toggle_status":
                conversation.status = request.json.get(
                    "status", "resolved" if conversation.status == "open" else "open"
                )
            case "toggle_typing_status" if not self.is_old:
                conversation.is_typing = request.json["typing_status"] == "on"
            case "" if not self.is_old:
                return Raw(200, conversation.wire())
            case _:
                return Raw(401, {"error": "Access to this endpoint is not authorized for bots"})
        return Raw(200, {})

    def _create(self, conversation, message):
        items = message.get("content_attributes", {}).get("items", [])
        if any(set(item) - {"title", "value"} for item in items):
            return Raw(422, {"error": "Content attributes contains invalid keys for items"})
        content = re.sub(r"\{\{ *contact\.(\w+) *}}", lambda m: str(conversation.contact.get(m[1])), message["content"])
        message = message | {"id": next(self._ids), "sender": BOT, "content": content}
        if message.get("private"):
            conversation.notes.append(content)
        else:
            (conversation.received if _arrives(conversation, content, items) else conversation.failed).append(message)
        return Raw(200, {"id": message["id"], "content": content})


def _arrives(conversation, content, items):
    longest = _LONGEST.get(conversation.inbox, 150_000)
    if items and conversation.inbox == "Whatsapp":
        longest, title = 1024, 20 if len(items) <= 3 else 24
        if len(items) > 10 or any(units(item["title"]) > title for item in items):
            return False
    if conversation.inbox == "Telegram" and any(len(item["value"].encode()) > 64 for item in items):
        return False
    return conversation.can_reply and units(content) <= longest


def _fields(request):
    kind = request.headers["content-type"]
    if not kind.startswith("multipart/"):
        return request.json
    parts = message_from_bytes(f"content-type: {kind}\r\n\r\n".encode() + request.body).get_payload()
    values = {part.get_param("name", header="content-disposition"): part.get_payload(decode=True) for part in parts}
    return {name: value if name == "attachments[]" else value.decode() for name, value in values.items()}
