"""The connector for a Chatwoot agent bot."""

import hmac
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime

import httpx2

from atende_engine.channels.connectors.chatwoot_events import WINDOW_CLOSED, Account, Address, events_in
from atende_engine.channels.connectors.composing import Limits, Message, compose, file_name
from atende_engine.channels.connectors.connector import (
    Event,
    Medium,
    NotSent,
    PlatformError,
    WebhookCall,
    WindowClosed,
)
from atende_engine.channels.connectors.gateway import failure
from atende_engine.channels.connectors.http import PlatformHttp, downloaded, is_same, json_of, too_large
from atende_engine.channels.connectors.settings import ChatwootSettings
from atende_engine.channels.jelou import Part
from atende_engine.core.clock import Clock
from atende_engine.core.errors import Forbidden, TooLarge, Unauthenticated
from atende_engine.core.language import Language
from atende_engine.core.types import Json
from atende_engine.outbound.files import File

FRESH_SECONDS = 300
MAX_FILE_BYTES = 16 * 2**20

_MAX_NOTE = 10_000
_ASIDE_SECONDS = 5
_HAVE_A_WINDOW = ("Whatsapp", "TwilioSms", "FacebookPage", "Instagram", "Tiktok", "Api")
# Chatwoot shortens nothing, so the limits are those of what lies behind each type of inbox.
_LIMITS = {
    "Whatsapp": Limits(buttons=3, rows=range(4, 11), caption=1024),
    "WebWidget": Limits(text=10_000, body=10_000, buttons=10, button_label=80, caption=10_000),
    "Telegram": Limits(body=4096, buttons=10, button_label=21, caption=1024),  # A tap carries 64 bytes.
    "Api": Limits(caption=1024),
    "Email": Limits(text=25_000),
    "Line": Limits(text=2000),
    "TwilioSms": Limits(text=1600),
}
_NARROWEST = Limits(text=900)
"""Instagram's 1,000, with room for accents. A Facebook inbox may carry Instagram too."""


class Chatwoot:
    window = None
    """It depends on the inbox, so `send` asks Chatwoot."""
    takes_markdown = True

    def __init__(self, settings: ChatwootSettings, http: PlatformHttp, clock: Clock) -> None:
        self._settings = settings
        self._http = http
        self._clock = clock
        self._account = Account(settings.account_id, settings.base_url)
        self._headers = {"api-access-token": settings.access_token}  # nginx drops the spelling with underscores.

    def handshake(self, query: Mapping[str, str]) -> str:
        raise Forbidden("Chatwoot's webhook takes only POST")

    def verify(self, call: WebhookCall, now: datetime) -> None:
        if is_same(call.secret, self._settings.secret):
            return
        at, given = call.headers.get("x-chatwoot-timestamp", ""), call.headers.get("x-chatwoot-signature", "")
        if not re.fullmatch("[0-9]{1,12}", at) or abs(now.timestamp() - int(at)) > FRESH_SECONDS:
            raise Unauthenticated(f"X-Chatwoot-Timestamp: must be within {FRESH_SECONDS} s of the server's clock")
        digest = hmac.digest(self._settings.secret.encode(), f"{at}.".encode() + call.body, "sha256")
        if not is_same(given, f"sha256={digest.hex()}"):
            raise Unauthenticated("X-Chatwoot-Signature: does not match the connector's secret")

    def parse(self, body: bytes) -> list[Event]:
        return events_in(body, self._account, self._clock())

    async def fetch(self, medium: Medium, max_bytes: int) -> File:
        if medium.locator["size"] > max_bytes:
            raise too_large(max_bytes)
        return downloaded(await self._http.download(medium.locator["url"], max_bytes), medium.filename)

    def compose(self, parts: Sequence[Part], language: Language, address: str) -> list[Json]:
        limits = _LIMITS.get(Address.of(address).inbox_type, _NARROWEST)
        return [_wire(message) for message in compose(parts, limits, language)]

    def compose_late(self, text: str) -> Json | None:
        return None

    async def send(self, address: str, message: Json, our_id: str) -> str:
        if await self._is_too_late(address):
            raise WindowClosed(WINDOW_CLOSED)
        body, files = {name: value for name, value in message.items() if name != "file_url"}, None
        if url := message.get("file_url"):
            try:
                files = {"attachments[]": downloaded(await self._http.download(url, MAX_FILE_BYTES), file_name(url))}
            except (PlatformError, TooLarge):  # The person's own browser may still open it.
                body["content"] = f"{body['content']}\n{_inert(url)}".strip()
        response = await self._http.call("POST", self._url(address, "/messages"), self._headers, body, files=files)
        if not (id := json_of(_checked(response)).get("id")):
            raise PlatformError("Chatwoot's answer names no message; check base_url", is_channel_fault=True)
        return self._account.own(str(id))

    async def show_typing(self, address: str, message_id: str) -> None:
        url, body = self._url(address, "/toggle_typing_status"), {"typing_status": "on"}
        response = await self._http.call("POST", url, self._headers, body, seconds=_ASIDE_SECONDS)
        if response.status_code != 401:  # Older versions do not let a bot do this.
            _checked(response)

    async def leave_note(self, address: str, note: str) -> None:
        body = {"content": _inert(note[:_MAX_NOTE]), "message_type": "outgoing", "private": True}
        _checked(await self._http.call("POST", self._url(address, "/messages"), self._headers, body))

    async def pass_to_staff(self, address: str) -> None:
        await self._set_status(address, "open")

    async def pass_to_agent(self, address: str) -> None:
        await self._set_status(address, "pending")

    async def _set_status(self, address: str, status: str) -> None:
        try:
            url = self._url(address, "/toggle_status")
            _checked(await self._http.call("POST", url, self._headers, {"status": status}))
        except NotSent:
            raise
        except PlatformError as error:  # Setting a status twice does no harm.
            raise NotSent(error.reason, can_retry=True) from None

    async def _is_too_late(self, address: str) -> bool:
        """If Chatwoot will not say, as older versions do not, it takes the message and later marks it failed."""
        if Address.of(address).inbox_type in _HAVE_A_WINDOW:
            with suppress(PlatformError):
                response = await self._http.call("GET", self._url(address), self._headers, seconds=_ASIDE_SECONDS)
                return json_of(response).get("can_reply") is False
        return False

    def _url(self, address: str, path: str = "") -> str:
        mark, conversation, _ = Address.of(address)
        if mark != self._account.mark:
            raise NotSent("the conversation is not on the connector's Chatwoot server and account")
        return f"{self._settings.base_url}/api/v1/accounts/{self._account.id}/conversations/{conversation}{path}"


def _wire(message: Message) -> Json:
    wire: Json = {"content": _inert(message.text), "message_type": "outgoing"}
    if choices := message.buttons or message.rows:
        # Some inboxes give back the value, and a bare number would also fit a newer question.
        items = [{"title": choice.label, "value": choice.label} for choice in choices]
        wire |= {"content_type": "input_select", "content_attributes": {"items": items}}
    return wire | ({"file_url": message.file_url} if message.file_url else {})


def _inert(text: str) -> str:
    """Chatwoot runs a message as a Liquid template, in which `{{contact.email}}` would give that away."""
    return re.sub(r"\{(?=[{%])", "\N{FULLWIDTH LEFT CURLY BRACKET}", text)


def _checked(response: httpx2.Response) -> httpx2.Response:
    if response.status_code == 404:
        raise NotSent("Chatwoot has no such conversation; unless it was deleted, check base_url", is_channel_fault=True)
    if not response.is_success:
        raise failure("Chatwoot", response)
    return response
