"""Documents: what a customer's agents know."""

import asyncio
import json
from hashlib import sha256
from pathlib import PurePath
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import BaseModel, Field, model_validator

from atende_engine.core.clock import Clock
from atende_engine.core.errors import Conflict
from atende_engine.core.types import Key, NotBlank
from atende_engine.knowledge import formats
from atende_engine.knowledge.formats.reading import Reading, within_limit
from atende_engine.knowledge.indexing import Indexer, StoredChunk
from atende_engine.knowledge.search import SearchIndex
from atende_engine.models.embedder import Embedder
from atende_engine.storage.database import Database, sql
from atende_engine.storage.jobs import Jobs
from atende_engine.storage.tables import Page, Paging, Resource, Revision, Table
from atende_engine.uploads.child import ChildReader


class FileReader:
    def __init__(self) -> None:
        self._child = ChildReader(formats.__name__, formats.FORMATS)

    async def read(self, filename: str, content: bytes) -> Reading:
        return Reading(*json.loads(await self._child.read(filename, content)))


def reader_version(filename: str | None) -> int:
    format = formats.FORMATS.get(PurePath((filename or "").strip()).suffix.lower())
    return format.version if format else 0


class DocumentFields(BaseModel):
    title: Annotated[str, Field(max_length=256), NotBlank]
    visibility: Literal["public", "internal"]
    external_id: Key | None = None
    filename: Key | None = None


class NewDocument(DocumentFields):
    text: Annotated[str, Field(min_length=1), NotBlank] | None = None
    content: bytes | None = Field(default=None, repr=False)

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        is_file = self.text is None
        if (self.filename is not None, self.content is not None) != (is_file, is_file):
            raise ValueError("give either text, or filename and content")
        return self


class DocumentChange(NewDocument, Revision):
    pass


class Document(DocumentFields, Resource):
    characters: int
    checksum: str
    """The SHA-256, in hex, of the file or of the text in UTF-8."""
    indexing: bool = False
    """Whether it is found only by its words so far."""
    warnings: list[str] = Field(default_factory=list)
    """What was left out of the file, and where."""
    reader_version: int = 0
    outdated: bool = False
    """Whether its file would be read differently now."""
    text: str | None = None
    """Given only when one document is asked for."""


class _Content(NamedTuple):
    text: str
    warnings: list[str]
    chunks: list[StoredChunk]


class Documents:
    def __init__(self, db: Database, clock: Clock, embedder: Embedder, jobs: Jobs, index: SearchIndex) -> None:
        self._db = db
        self._table = Table(db, clock, "documents", Document, ("title", "visibility", "external_id"))
        self._files = FileReader()
        self._indexer = Indexer(db, embedder, jobs, index)
        self._index = index

    async def create(self, customer_id: str, new: NewDocument) -> Document:
        """Add a document, or replace the one that has its `external_id`."""
        checksum, content = await asyncio.to_thread(_checksum, new), None
        current = await self._holder(customer_id, new.external_id)
        while True:
            content = content or await self._content(current, new, checksum)
            try:
                return await self._save(customer_id, current, new, checksum, content)
            except Conflict:  # Another call with this external id came first: replace what it left.
                tried, current = current, await self._holder(customer_id, new.external_id)
                if current == tried:
                    raise

    async def get(self, customer_id: str, id: str) -> Document:
        while True:
            document = await self._table.get(customer_id, id)
            if texts := await self._db.fetch(
                "SELECT text FROM document_texts JOIN documents ON id = document_id WHERE id = ? AND revision = ?",
                *(id, int(document.revision)),
            ):
                document.text = texts[0]["text"]
                await self._mark_state(document)
                return document

    async def page(self, customer_id: str, paging: Paging) -> Page[Document]:
        page = await self._table.page(customer_id, paging)
        await self._mark_state(*page.data)
        return page

    async def replace(self, customer_id: str, id: str, change: DocumentChange) -> Document:
        current = await self._table.get(customer_id, id)
        self._table.revised(current, change)  # Refuses a stale revision before the slow part.
        if (holder := await self._holder(customer_id, change.external_id)) and holder.id != id:
            raise Conflict("external_id: another document has it", code="already_exists")
        checksum = await asyncio.to_thread(_checksum, change)
        return await self._save(customer_id, current, change, checksum, await self._content(current, change, checksum))

    async def delete(self, customer_id: str, id: str) -> None:
        await self._db.commit(customer_id, self._table.delete(customer_id, id), self._index.changed(customer_id))

    async def _holder(self, customer_id: str, external_id: str | None) -> Document | None:
        return await self._table.find(customer_id, external_id=external_id) if external_id else None

    async def _content(self, current: Document | None, new: NewDocument, checksum: str) -> _Content | None:
        """None if what is stored still holds."""
        stored = current and not _is_outdated(current) and (current.title, current.filename, current.checksum)
        if stored == (new.title, new.filename, checksum):
            return None
        text, warnings = (
            Reading(new.text, []) if new.text else await self._files.read(new.filename or "", new.content or b"")
        )
        within_limit(len(text))
        return _Content(text, warnings, await self._indexer.prepare(new.title, text))

    async def _save(
        self, customer_id: str, current: Document | None, new: NewDocument, checksum: str, content: _Content | None
    ) -> Document:
        fields = {**new.model_dump(include=set(DocumentFields.model_fields)), "checksum": checksum}
        if content:
            fields["characters"], fields["warnings"] = len(content.text), content.warnings
            fields["reader_version"] = reader_version(new.filename)
        document = self._table.revised(current, **fields) if current else self._table.new(customer_id, fields)
        statements = [self._table.update(document) if current else self._table.insert(document)]
        if content:
            statements += [
                sql("DELETE FROM document_texts WHERE document_id = ?", document.id),
                sql("INSERT INTO document_texts (document_id, text) VALUES (?, ?)", document.id, content.text),
                *self._indexer.store(customer_id, document.id, content.chunks),
            ]
        await self._db.commit(customer_id, *statements, self._index.changed(customer_id))
        await self._mark_state(document)
        return document

    async def _mark_state(self, *documents: Document) -> None:
        unfinished = await self._indexer.unfinished([document.id for document in documents])
        for document in documents:
            document.indexing = document.id in unfinished
            document.outdated = _is_outdated(document)


def _is_outdated(document: Document) -> bool:
    return document.reader_version < reader_version(document.filename)


def _checksum(new: NewDocument) -> str:
    return sha256(new.text.encode() if new.text else new.content or b"").hexdigest()
