"""Turns what a person sent into a message's parts: each file is fetched, stored, and transcribed or read."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import PurePath
from uuid import NAMESPACE_URL, uuid5

import httpx2
import structlog

from atende_engine.channels.connectors.connector import Connector, Medium, PlatformError, UserMessage
from atende_engine.channels.jelou import TurnRequest
from atende_engine.channels.lengths import well_formed
from atende_engine.channels.turn_media import location_of, media_of
from atende_engine.conversations.attachments import MAX_BYTES, Attachment, Attachments
from atende_engine.conversations.conversations import Conversation
from atende_engine.conversations.parts import Fault, FilePart, Kind
from atende_engine.core.errors import AtendeError, Invalid, NotFound, TooLarge
from atende_engine.core.types import Json
from atende_engine.core.url_guard import ResponseTooLarge, UrlGuard
from atende_engine.knowledge.documents import FileReader
from atende_engine.knowledge.formats import FORMATS
from atende_engine.models.asking import clipped
from atende_engine.models.chat import ModelError
from atende_engine.models.speech.transcriber import AudioTooLong
from atende_engine.outbound.files import File
from atende_engine.tenancy.customers import Customer
from atende_engine.tenancy.speech import Speech

MAX_FILES = 10
"""Of one message."""
MAX_TEXT = 100_000
FETCH_SECONDS = 60
FETCH_WAITS = (1, 4)
SPEECH_WAITS = (3, 10, 30)

UNKNOWN_TYPE = "application/octet-stream"
_SIGNATURES = {
    "image/jpeg": rb"\xff\xd8\xff",
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
    "application/pdf": rb"%PDF-",
}
_EXTENSIONS = {
    "application/pdf": ".pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
    "text/html": ".html",
    "text/markdown": ".md",
    "text/plain": ".txt",
}

Fetch = Callable[[Medium], Awaitable[File]]

log = structlog.get_logger()


@dataclass(frozen=True)
class Media:
    """A file that cannot be fetched or read fails nothing: its part has a `fault`. A repeat stores nothing twice."""

    attachments: Attachments
    speech: Speech
    guard: UrlGuard
    reader: FileReader = field(default_factory=FileReader)

    async def parts_of_message(
        self, customer: Customer, conversation: Conversation, message: UserMessage, connector: Connector
    ) -> list[Json]:
        """It may take minutes."""
        fetch = partial(_from_platform, connector)
        files = await self._files(customer, conversation, message.id, message.media, fetch, None)
        place = message.location.model_dump(exclude_defaults=True) if message.location else None
        return _joined(message.text or message.reaction or "", files, place) or [{"type": "unknown"}]

    async def parts_of_turn(
        self, customer: Customer, conversation: Conversation, request: TurnRequest, until: float
    ) -> list[Json]:
        """It stops at `until`, by the event loop's clock."""
        files = await self._files(customer, conversation, request.input_id, media_of(request), self._from_url, until)
        parts = _joined(request.text, files, location_of(request))
        return parts or [{"type": "unknown", "kind": well_formed(part.type)} for part in request.input.parts]

    async def _files(
        self,
        customer: Customer,
        conversation: Conversation,
        message_id: str,
        media: Sequence[Medium],
        fetch: Fetch,
        until: float | None,
    ) -> list[Json]:
        parts = []
        for number, medium in enumerate(media[:MAX_FILES]):
            id = str(uuid5(NAMESPACE_URL, well_formed(f"{conversation.id}/{number}/{message_id}")))
            parts += await self._file(customer, conversation, id, medium, fetch, until)
        return parts

    async def _file(
        self, customer: Customer, conversation: Conversation, id: str, medium: Medium, fetch: Fetch, until: float | None
    ) -> list[Json]:
        try:
            attachment = await self.attachments.get(customer.id, id)
        except NotFound:
            try:
                if not await self.attachments.has_room(conversation):
                    raise TooLarge("the conversation has stored too much today") from None
                async with asyncio.timeout_at(until):
                    file = await fetch(medium)
            except (TooLarge, PlatformError, TimeoutError) as error:
                cause = "too_large" if isinstance(error, TooLarge) else "unavailable"
                log.warning("attachment.not_fetched", conversation=conversation.id, cause=cause)
                return [FilePart(kind=medium.kind, filename=_name(medium.filename) or None, fault=cause).stored()]
            name, media_type = _name(medium.filename or file.name), _media_type(file, medium)
            attachment = await self.attachments.keep(conversation, id, name, media_type, file.content)

        kind, fault = _kind(medium.kind, attachment.media_type), None
        if attachment.text is None and kind in ("audio", "document"):
            attachment, fault = await self._read(customer, attachment, kind, until)
        part = FilePart(
            kind=kind,
            media_type=attachment.media_type,
            filename=attachment.filename or None,
            size=attachment.size,
            attachment_id=id,
            url=f"/ai/attachments/{id}",
            fault="no_speech" if attachment.text == "" else fault,
        )
        if kind == "audio" and attachment.text:
            return [part.stored(), {"type": "text", "text": attachment.text, "transcript": True}]
        return [part.stored()]

    async def _read(
        self, customer: Customer, attachment: Attachment, kind: Kind, until: float | None
    ) -> tuple[Attachment, Fault | None]:
        try:
            content = await self.attachments.content(customer.id, attachment.id)
            async with asyncio.timeout_at(until):
                if kind == "audio":
                    text = (await self._transcript(customer, content)).strip()
                else:
                    text = (await self.reader.read(f"file{_extension(attachment)}", content)).text
        except (AtendeError, TimeoutError) as error:
            log.warning("attachment.not_read", attachment=attachment.id, cause=getattr(error, "code", "timeout"))
            return attachment, "audio_too_long" if isinstance(error, AudioTooLong) else "unreadable"
        text = clipped(text, MAX_TEXT)
        await self.attachments.set_text(customer.id, attachment.id, text)
        return replace(attachment, text=text), None

    async def _transcript(self, customer: Customer, audio: bytes) -> str:
        for seconds in SPEECH_WAITS:
            try:
                return await self.speech.transcribe(customer, audio)
            except ModelError as error:
                if error.is_lasting or error.code == "model_timeout":  # The person has waited minutes by then.
                    raise
            await asyncio.sleep(seconds)
        return await self.speech.transcribe(customer, audio)

    async def _from_url(self, medium: Medium) -> File:
        try:
            await self.guard.check(url := medium.locator.get("url", ""), "url")
            async with httpx2.AsyncClient(
                transport=self.guard.transport(FETCH_SECONDS, MAX_BYTES), timeout=None
            ) as http:
                response = (await http.get(url)).raise_for_status()
        except ResponseTooLarge as error:
            raise TooLarge(str(error)) from None
        except (httpx2.HTTPError, Invalid):
            raise PlatformError("the file could not be fetched") from None
        return File(PurePath(response.url.path).name, response.headers.get("content-type", ""), response.content)


async def _from_platform(connector: Connector, medium: Medium) -> File:
    for seconds in FETCH_WAITS:
        try:
            return await connector.fetch(medium, MAX_BYTES)
        except PlatformError as error:
            if not error.can_retry:
                raise
        await asyncio.sleep(seconds)
    return await connector.fetch(medium, MAX_BYTES)


def _joined(text: str, files: list[Json], place: Json | None) -> list[Json]:
    words = [{"type": "text", "text": text}] if text.strip() else []
    return [*files, *([{"type": "location", **place}] if place else []), *words]


def _name(filename: str) -> str:
    return re.sub(r"[\x00-\x1f/\\]", "_", well_formed(filename[-200:]))


def _media_type(file: File, medium: Medium) -> str:
    """A picture or a PDF is known by its first bytes, since a provider refuses one that is not what it is called."""
    for media_type, signature in _SIGNATURES.items():
        if re.match(signature, file.content):
            return media_type
    for given in (medium.media_type, file.content_type):
        media_type = given.partition(";")[0].strip().lower()
        if re.fullmatch(r"[\w.+-]{1,40}/[\w.+-]{1,100}", media_type, re.ASCII) and media_type != UNKNOWN_TYPE:
            return UNKNOWN_TYPE if media_type in _SIGNATURES else media_type
    return UNKNOWN_TYPE


def _kind(given: Kind, media_type: str) -> Kind:
    """People send a picture as a document to keep its quality. Audio that comes so may be anybody's words."""
    if media_type == "application/pdf":
        return "document"
    return "image" if given == "document" and media_type in _SIGNATURES else given


def _extension(attachment: Attachment) -> str:
    own = PurePath(attachment.filename).suffix.lower()
    if own in FORMATS and attachment.media_type != "application/pdf":
        return own
    return _EXTENSIONS.get(attachment.media_type, "")
