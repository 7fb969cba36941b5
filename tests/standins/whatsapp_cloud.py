"""Meta's Cloud API on loopback: it enforces the limits, fails on request, and posts signed webhooks."""

import hmac
import json
import re
import time
from collections import deque
from dataclasses import dataclass
from urllib.parse import urlsplit
from uuid import uuid4

import httpx2

from tests.standins.providers import Raw
from tests.standins.web import Site

NUMBER_ID, TOKEN, APP_SECRET, VERIFY_TOKEN = "700200", "meta-token", "meta-app-secret", "meta-verify-token"
TEMPLATE, TEMPLATE_BODY = {"name": "aviso", "language": "pt_BR"}, "Olá! Temos um recado para você: {} Responda aqui."
DAY = 24 * 3600


@dataclass(frozen=True)
class Person:
    """One who has a username may have no `wa_id`."""

    wa_id: str | None = "553188880001"
    user_id: str | None = "BR.4100000001"
    name: str = "Ana"


@dataclass(frozen=True)
class Taken:
    """A message that Meta accepted."""

    id: str
    to: str
    body: dict

    @property
    def content(self):
        return self.body[self.body["type"]]

    @property
    def text(self):
        match self.body["type"]:
            case "text":
                return self.content["body"]
            case "interactive":
                return self.content["body"]["text"]
            case "template":
                return TEMPLATE_BODY.format(self.content["components"][0]["parameters"][0]["text"])
        return self.content.get("caption", "")

    @property
    def choices(self):
        action = self.content.get("action", {})
        rows = [row for section in action.get("sections", ()) for row in section["rows"]]
        return rows or [button["reply"] for button in action.get("buttons", ())]


@dataclass(frozen=True)
class AfterTaking:
    """A failure that comes although the message was accepted, such as `Raw(None)` for a dropped connection."""

    reply: Raw


def error(code, status=400, **fields):
    return Raw(status, {"error": {"code": code, "message": "about +553188880001", "fbtrace_id": "x"} | fields})


def batch(*values, field="messages"):
    entries = [{"id": "900100", "changes": [{"field": field, "value": value}]} for value in values]
    return {"object": "whatsapp_business_account", "entry": entries}


def value(number_id=NUMBER_ID, **lists):
    metadata = {"display_phone_number": "551130000000", "phone_number_id": number_id}
    return {"messaging_product": "whatsapp", "metadata": metadata} | lists


def signed(body):
    digest = hmac.digest(APP_SECRET.encode(), body, "sha256").hex()
    return {"X-Hub-Signature-256": f"sha256={digest}", "Content-Type": "application/json"}


class Meta(Site):
    """`taken` is what people receive. `fail` queues the outcomes of the next sends. Set `webhook_url` to `post`."""

    def __init__(self):
        super().__init__()
        self._server.socket.listen(1024)
        self.token, self.webhook_url = TOKEN, None
        self.taken, self.typing, self.refused = [], [], []
        self.last_wrote = {}
        self.media_url = f"{self.url}/attachments"
        self.expired_links = 0
        self._failures, self._media = deque(), {}
        self._client = httpx2.Client(trust_env=False, verify=False, timeout=30)

    def __exit__(self, *error):
        self._client.close()
        super().__exit__(*error)

    def connector(self, **fields):
        secrets = {"access_token": TOKEN, "app_secret": APP_SECRET, "verify_token": VERIFY_TOKEN}
        return (
            {"type": "whatsapp_cloud", "phone_number_id": NUMBER_ID, "base_url": f"{self.url}/v26.0"} | secrets | fields
        )

    def fail(self, *outcomes):
        self._failures.extend(outcomes)

    def taken_by(self, person):
        return [message for message in self.taken if message.to in (person.wa_id, person.user_id)]

    def keep(self, content, mime_type):
        """The content of a message that has this file."""
        id = str(uuid4().int % 10**15)
        self._media[id] = content, mime_type
        return {"id": id, "mime_type": mime_type}

    def message(self, person, type, content, *, at=None, **fields):
        """The `value` of a webhook for it. It opens the person's 24 hours."""
        at = int(time.time() if at is None else at)
        self.last_wrote |= dict.fromkeys(filter(None, (person.wa_id, person.user_id)), at)
        sender = _without_none({"from": person.wa_id, "from_user_id": person.user_id})
        contact = _without_none({"profile": {"name": person.name}, "wa_id": person.wa_id, "user_id": person.user_id})
        message = sender | {"id": _new_id(), "timestamp": str(at), "type": type, type: content} | fields
        return value(contacts=[contact], messages=[message])

    def text(self, person, body, **fields):
        return self.message(person, "text", {"body": body}, **fields)

    def tap(self, person, message, title):
        [choice] = [choice for choice in message.choices if choice["title"] == title]
        type = f"{message.content['type']}_reply"
        return self.message(person, "interactive", {"type": type, type: choice}, context={"id": message.id})

    def echo(self, person, body):
        """What staff wrote from the phone app. Post it with `field="smb_message_echoes"`."""
        sent = {"from": "551130000000", "id": _new_id(), "timestamp": str(int(time.time()))}
        to = {"to": person.wa_id} if person.wa_id else {"to_user_id": person.user_id}
        return value(message_echoes=[sent | to | {"type": "text", "text": {"body": body}}])

    def status(self, message, status, code=None):
        fields = {"id": message.id, "status": status, "timestamp": str(int(time.time())), "recipient_id": message.to}
        fields["biz_opaque_callback_data"] = message.body.get("biz_opaque_callback_data")
        return value(statuses=[_without_none(fields | {"errors": code and [{"code": code, "title": "Failed"}]})])

    def post(self, *values, field="messages"):
        body = json.dumps(batch(*values, field=field)).encode()
        return self._client.post(self.webhook_url, content=body, headers=signed(body))

    def _answer(self, request):
        self.requests.append(request)
        reply = self._reply(request)
        self._closing.wait(reply.delay)
        return reply

    def _reply(self, request):
        if request.headers.get("authorization") != f"Bearer {self.token}":
            return error(190, 401)
        match urlsplit(request.path).path.split("/")[1:]:
            case ["v26.0", number_id, "messages"] if number_id == NUMBER_ID:
                return self._take(request.json)
            case ["v26.0", id] if id in self._media:
                content, mime_type = self._media[id]
                url = f"{self.media_url}/{id}"
                return Raw(200, {"id": id, "url": url, "mime_type": mime_type, "file_size": str(len(content))})
            case ["attachments", id] if self.expired_links:
                self.expired_links -= 1
                return Raw(404)
            case ["attachments", id]:
                return Raw(200, self._media[id][0], {"Content-Type": self._media[id][1]})
        return error(100, error_subcode=33)

    def _take(self, body):
        if body.get("status") == "read":
            self.typing.append(body["message_id"])
            return Raw(200, {"success": True})
        message = Taken(_new_id(), body.get("recipient") or body.get("to", "").removeprefix("+"), body)
        try:
            code = self._refusal(message)
        except (KeyError, IndexError, TypeError):
            code = 131008
        if code:
            self.refused.append((code, body))
            return error(code)
        failure = self._failures.popleft() if self._failures else None
        if isinstance(failure, Raw):
            return failure
        self.taken.append(message)
        return failure.reply if failure else Raw(200, {"contacts": [], "messages": [{"id": message.id}]})

    def _refusal(self, message):
        body = message.body
        is_addressed = re.fullmatch(r"\+\d+", body["to"]) if "to" in body else re.fullmatch(r"\w\w\.\w+", message.to)
        if body["messaging_product"] != "whatsapp" or not is_addressed:
            return 131009
        if message.to not in self.last_wrote:  # Such as a number that was given a ninth digit.
            return 131026
        if body["type"] == "template":
            return _template_refusal(message)
        if not _is_within_limits(message) or len(body.get("biz_opaque_callback_data", "")) > 512:
            return 131009
        return 131047 if time.time() - self.last_wrote[message.to] > DAY else None


def _template_refusal(message):
    if {"name": message.content["name"], "language": message.content["language"]["code"]} != TEMPLATE:
        return 132001
    parameter = message.content["components"][0]["parameters"][0]["text"]
    if not parameter or re.search(r"[\n\t]| {5}", parameter):
        return 132018
    return None if _fits(message.text, 1024) else 132005


def _is_within_limits(message):
    content = message.content
    match message.body["type"]:
        case "text":
            return _fits(message.text, 4096)
        case "interactive":
            most, title, id = (3, 20, 256) if content["type"] == "button" else (10, 24, 200)
            choices = message.choices
            return (
                _fits(message.text, 1024)
                and (content["type"] == "button" or _fits(content["action"]["button"], 20))
                and 0 < len(choices) <= most
                and len({each["id"] for each in choices}) == len({each["title"] for each in choices}) == len(choices)
                and all(_fits(each["title"], title) and _fits(each["id"], id) for each in choices)
            )
        case "image" | "video" | "document" | "audio" as type:
            has_good_caption = "caption" not in content or (type != "audio" and _fits(message.text, 1024))
            return content["link"].startswith("http") and has_good_caption
    return False


def _fits(text, limit):
    return bool(text.strip()) and len(text.encode("utf-16-le")) // 2 <= limit


def _new_id():
    return f"wamid.{uuid4().hex}"


def _without_none(fields):
    return {name: item for name, item in fields.items() if item is not None}
