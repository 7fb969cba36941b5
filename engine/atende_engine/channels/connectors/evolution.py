"""The connector for an instance of Evolution API v2."""

import asyncio
from base64 import b64decode
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from urllib.parse import quote

import httpx2

from atende_engine.channels.connectors.composing import Limits, Message, compose, file_name
from atende_engine.channels.connectors.connector import Event, Medium, NotSent, PlatformError, WebhookCall
from atende_engine.channels.connectors.evolution_events import DISCONNECTED, events_in, person_jid
from atende_engine.channels.connectors.gateway import failure
from atende_engine.channels.connectors.http import (
    CALL_SECONDS,
    DOWNLOAD_SECONDS,
    PlatformHttp,
    downloaded,
    is_same,
    json_of,
    too_large,
)
from atende_engine.channels.connectors.settings import EvolutionSettings
from atende_engine.channels.jelou import Part
from atende_engine.core.clock import Clock
from atende_engine.core.errors import Forbidden, Unauthenticated
from atende_engine.core.language import Language
from atende_engine.core.types import Json
from atende_engine.outbound.files import File

TYPING_SECONDS = 10

_LIMITS = Limits(caption=1024)
"""No buttons and no lists: version 2.3 accepts them, and they never arrive."""


class Evolution:
    window = None
    takes_markdown = False

    def __init__(self, settings: EvolutionSettings, http: PlatformHttp, clock: Clock) -> None:
        self._settings = settings
        self._http = http
        self._clock = clock

    def handshake(self, query: Mapping[str, str]) -> str:
        raise Forbidden("Evolution API's webhook takes only POST")

    def verify(self, call: WebhookCall, now: datetime) -> None:
        if not is_same(call.headers.get("x-atende-secret", ""), self._settings.secret):
            raise Unauthenticated("X-Atende-Secret: is not the connector's secret")

    def parse(self, body: bytes) -> list[Event]:
        return list(events_in(body, self._settings.instance, self._clock()))

    async def fetch(self, medium: Medium, max_bytes: int) -> File:
        locator = medium.locator
        if locator["size"] > max_bytes:
            raise too_large(max_bytes)
        if not locator.get("base64") and (url := locator.get("mediaUrl")):
            with suppress(PlatformError):  # Its bucket may be on a private network.
                return downloaded(await self._http.download(url, max_bytes), medium.filename, medium.media_type)
        encoded = locator.get("base64") or await self._encoded(locator, max_bytes)
        try:
            content = await asyncio.to_thread(b64decode, encoded, validate=True)
        except ValueError:
            raise PlatformError("Evolution API gave a file that is not base64") from None
        if len(content) > max_bytes:
            raise too_large(max_bytes)
        return File(medium.filename, medium.media_type or "application/octet-stream", content)

    def compose(self, parts: Sequence[Part], language: Language, address: str) -> list[Json]:
        return [_wire(message) for message in compose(parts, _LIMITS, language)]

    def compose_late(self, text: str) -> Json | None:
        return None

    async def send(self, address: str, message: Json, our_id: str) -> str:
        method = "sendText" if "text" in message else "sendWhatsAppAudio" if "audio" in message else "sendMedia"
        response = await self._call(f"message/{method}", {"number": _number(address), **message})
        key = json_of(_checked(response)).get("key")
        if not (isinstance(key, dict) and key.get("id")):
            raise PlatformError("Evolution API's answer names no message; check base_url", is_channel_fault=True)
        return str(key["id"])

    async def show_typing(self, address: str, message_id: str) -> None:
        """It returns only when the typing ends. The message stays unread, which is how staff find it on the phone."""
        body = {"number": _number(address), "presence": "composing", "delay": TYPING_SECONDS * 1000}
        _checked(await self._call("chat/sendPresence", body))

    async def leave_note(self, address: str, note: str) -> None:
        """It has no inbox of its own."""

    async def pass_to_staff(self, address: str) -> None:
        """It has no inbox of its own."""

    async def pass_to_agent(self, address: str) -> None:
        """It has no inbox of its own."""

    async def _encoded(self, locator: Json, max_bytes: int) -> str:
        path, limit = "chat/getBase64FromMediaMessage", max_bytes * 4 // 3 + 2**16
        try:
            response = await self._call(path, {"message": {"key": locator["key"]}}, DOWNLOAD_SECONDS, limit)
            if response.status_code == 400:  # A server that keeps no messages must be given this one.
                whole = {"key": locator["key"], "message": locator["message"]}
                response = await self._call(path, {"message": whole}, DOWNLOAD_SECONDS, limit)
            encoded = (await asyncio.to_thread(json_of, _checked(response))).get("base64")
        except NotSent:
            raise
        except PlatformError as error:  # Asking twice does no harm.
            raise PlatformError(error.reason, can_retry=True) from None
        if not (encoded and isinstance(encoded, str)):
            raise PlatformError("Evolution API gave no file")
        return encoded

    async def _call(
        self, path: str, body: Json, seconds: float = CALL_SECONDS, max_bytes: int | None = None
    ) -> httpx2.Response:
        url = f"{self._settings.base_url}/{path}/{quote(self._settings.instance, safe='')}"
        headers = {"apikey": self._settings.access_token}
        return await self._http.call("POST", url, headers, body, seconds=seconds, max_bytes=max_bytes)


def _number(address: str) -> str:
    """Evolution would take the digits of another connector's id for a phone, and write to a stranger."""
    if not person_jid(address):
        raise NotSent("the conversation came through another type of connector")
    return address


def _wire(message: Message) -> Json:
    if not message.file_url:
        return {"text": message.text}
    if message.kind == "audio":
        return {"audio": message.file_url}
    wire = {"mediatype": message.kind, "media": message.file_url, "caption": message.text}
    if message.kind == "document":
        wire |= {"mimetype": message.media_type, "fileName": file_name(message.file_url)}
    return {name: value for name, value in wire.items() if value}


def _checked(response: httpx2.Response) -> httpx2.Response:
    """Evolution answers 400 for most faults, so the words matter."""
    if response.is_success:
        return response
    said = "".join(response.text.split())
    if "LICENSE_REQUIRED" in said:
        raise NotSent("the Evolution API server has not been activated (LICENSE_REQUIRED)", is_channel_fault=True)
    if response.status_code == 404:
        raise NotSent("Evolution API has no such instance; check instance and base_url", is_channel_fault=True)
    if "ConnectionClosed" in said:
        raise NotSent(DISCONNECTED, can_retry=True, is_channel_fault=True)
    if "TimedOut" in said:
        raise PlatformError("WhatsApp did not answer Evolution API in time")
    if '"exists":false' in said:
        raise NotSent("Evolution API found no WhatsApp account at that address")
    raise failure("Evolution API", response)
