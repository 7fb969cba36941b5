"""The connector for one number on the Cloud API."""

import hmac
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

import httpx2

from atende_engine.channels.connectors.connector import Event, Medium, NotSent, PlatformError, WebhookCall
from atende_engine.channels.connectors.http import PlatformHttp, downloaded, is_same, json_of, origin, too_large
from atende_engine.channels.connectors.settings import WhatsAppCloudSettings
from atende_engine.channels.connectors.whatsapp_cloud.errors import failure_of
from atende_engine.channels.connectors.whatsapp_cloud.events import events_in
from atende_engine.channels.connectors.whatsapp_cloud.messages import messages_for, template_for
from atende_engine.channels.jelou import Part
from atende_engine.core.errors import Forbidden, Unauthenticated
from atende_engine.core.language import Language
from atende_engine.core.types import Json
from atende_engine.outbound.files import File

_MEDIA_ORIGIN = ("https", "lookaside.fbsbx.com", None)
_TYPING_SECONDS = 5


class WhatsAppCloud:
    window = timedelta(hours=24)
    takes_markdown = False

    def __init__(self, settings: WhatsAppCloudSettings, http: PlatformHttp) -> None:
        self._settings = settings
        self._http = http
        self._authorization = {"authorization": f"Bearer {settings.access_token}"}
        self._messages_url = f"{settings.base_url}/{settings.phone_number_id}/messages"

    def handshake(self, query: Mapping[str, str]) -> str:
        is_ours = is_same(query.get("hub.verify_token", ""), self._settings.verify_token)
        if not is_ours or query.get("hub.mode") != "subscribe":
            raise Forbidden("the verify token is wrong")
        return query.get("hub.challenge", "")

    def verify(self, call: WebhookCall, now: datetime) -> None:
        """The signature has no time in it, so a replay is told only by its messages' ids."""
        given = call.headers.get("x-hub-signature-256", "")
        if not given or not is_same(given, self._signature(call.body)):
            raise Unauthenticated("the signature is wrong")

    def parse(self, body: bytes) -> list[Event]:
        return events_in(body, self._settings.phone_number_id)

    async def fetch(self, medium: Medium, max_bytes: int) -> File:
        for _ in range(2):  # An address lasts five minutes, and is then 404.
            url, media_type = await self._locate(medium, max_bytes)
            is_trusted = origin(url) in (_MEDIA_ORIGIN, origin(httpx2.URL(self._settings.base_url)))
            response = await self._http.download(str(url), max_bytes, self._authorization if is_trusted else None)
            if response.status_code != 404:
                break
        return downloaded(response, medium.filename or medium.kind, medium.media_type or media_type)

    def compose(self, parts: Sequence[Part], language: Language, address: str) -> list[Json]:
        return messages_for(parts, language)

    def compose_late(self, text: str) -> Json | None:
        return template_for(text, self._settings.template) if self._settings.template else None

    async def send(self, address: str, message: Json, our_id: str) -> str:
        if "@" in address or ":" in address:
            raise NotSent("the conversation came through another type of connector")
        recipient = {"to" if address.startswith("+") else "recipient": address}
        body = {"messaging_product": "whatsapp", **recipient, **message, "biz_opaque_callback_data": our_id}
        response = await self._http.call("POST", self._messages_url, self._authorization, body)
        if not response.is_success:
            raise failure_of(response)
        match json_of(response):
            case {"messages": [{"id": str(id)}]} if id:
                return id
        raise PlatformError("WhatsApp answered without the message's id")

    async def show_typing(self, address: str, message_id: str) -> None:
        """It also marks the message as read: Meta has no other way."""
        typing = {"status": "read", "message_id": message_id, "typing_indicator": {"type": "text"}}
        body = {"messaging_product": "whatsapp", **typing}
        response = await self._http.call("POST", self._messages_url, self._authorization, body, seconds=_TYPING_SECONDS)
        if not response.is_success:
            raise failure_of(response)

    async def leave_note(self, address: str, note: str) -> None:
        """Meta has no inbox."""

    async def pass_to_staff(self, address: str) -> None:
        """Meta has no inbox."""

    async def pass_to_agent(self, address: str) -> None:
        """Meta has no inbox."""

    def _signature(self, body: bytes) -> str:
        return f"sha256={hmac.digest(self._settings.app_secret.encode(), body, 'sha256').hex()}"

    async def _locate(self, medium: Medium, max_bytes: int) -> tuple[httpx2.URL, str]:
        url = f"{self._settings.base_url}/{medium.locator['id']}?phone_number_id={self._settings.phone_number_id}"
        response = await self._http.call("GET", url, self._authorization)
        if not response.is_success:
            failure = failure_of(response, missing=PlatformError("WhatsApp no longer has the file"))
            failure.can_retry |= response.status_code >= 500  # Asking twice does no harm.
            raise failure
        found = json_of(response)
        try:
            if int(found.get("file_size") or 0) > max_bytes:
                raise too_large(max_bytes)
            return httpx2.URL(found["url"]), str(found.get("mime_type", ""))
        except (KeyError, TypeError, ValueError, httpx2.InvalidURL):
            raise PlatformError("WhatsApp answered without the file's address") from None
