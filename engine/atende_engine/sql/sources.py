"""The tables that an audience may query, and where their rows come from."""

from collections.abc import AsyncIterator, Mapping
from functools import partial

from atende_engine.core.types import Json
from atende_engine.records.record import Record
from atende_engine.records.store import SCAN_PAGE
from atende_engine.records.view import RecordsView
from atende_engine.records.visible import VisibleCollection
from atende_engine.sql.copies import ChangedRows, History, SourceTable, SqlColumn, cell
from atende_engine.storage.database import Database
from atende_engine.tenancy.audience import Audience

_TYPES = {"string": "TEXT", "number": "REAL", "integer": "INTEGER", "boolean": "BOOLEAN", "array": "JSON"}
_ID, _LEAD_ID, _CREATED_AT = SqlColumn("id"), SqlColumn("lead_id"), SqlColumn("created_at")
_CONVERSATION = (_ID, _LEAD_ID, SqlColumn("key"), SqlColumn("channel_id"), SqlColumn("ref"), _CREATED_AT)
_SAID = (SqlColumn("conversation_id"), SqlColumn("position", "INTEGER"), SqlColumn("role", values=("user", "agent")))
_MESSAGE = (_ID, _LEAD_ID, *_SAID, SqlColumn("text"), _CREATED_AT)


async def sources(db: Database, records: RecordsView, audience: Audience) -> list[SourceTable]:
    return [
        *(_collection(records, visible) for visible in await records.collections()),
        SourceTable("conversations", "", _CONVERSATION, partial(_conversations, db, audience)),
        SourceTable("messages", "", _MESSAGE, partial(_messages, db, audience)),
    ]


def _collection(records: RecordsView, visible: VisibleCollection) -> SourceTable:
    fields = [column for name in visible.readable for column in _columns(name, visible.readable)]
    mixed = {column.words_of: column.name for column in fields if column.words_of}

    def row(stored: Record) -> Json:
        record = stored.flat | {"lead_id": stored.lead_id, "created_at": stored.created_at}
        for name, words in mixed.items():
            if isinstance(record.get(name), str):
                record |= {name: None, words: record[name]}
        return record

    async def pages() -> AsyncIterator[list[Json]]:
        async for page in records.scan(visible):
            yield [*map(row, page)]

    async def changes(old: str, new: str) -> ChangedRows | None:
        changed = await records.changed(visible, old, new)
        return ChangedRows(changed.ids, [*map(row, changed.records)]) if changed else None

    return SourceTable(
        visible.name,
        visible.description,
        [*fields, _ID, _LEAD_ID, _CREATED_AT],
        pages,
        history=None if visible.is_personal else History(partial(records.version, visible), changes),
        takes_further_fields=visible.shows_undeclared,
    )


def _columns(name: str, fields: Mapping[str, Json]) -> list[SqlColumn]:
    schema = fields[name]
    declared = schema.get("type")
    kinds = {*(declared if isinstance(declared, list) else [declared])} - {"null", None}
    values = tuple(cell(value) for value in schema.get("enum", ()))
    if kinds in ({"number", "string"}, {"integer", "string"}) and not values:
        words = f"{name}_text"
        while words.lower() in map(str.lower, fields):
            words += "_"
        return [SqlColumn(name, "REAL" if "number" in kinds else "INTEGER"), SqlColumn(words, words_of=name)]
    return [SqlColumn(name, _TYPES.get(kinds.pop(), "") if len(kinds) == 1 else "", values)]


async def _conversations(db: Database, audience: Audience) -> AsyncIterator[list[Json]]:
    own = "AND c.channel_id = ? AND c.ref = ?" if audience.end_user else ""
    owner = (audience.channel_id, audience.ref) if audience.end_user else ()
    # Sorting by an expression keeps the database from walking through everybody's to find one person's.
    order = "c.created_at || ''" if audience.end_user else "c.created_at"
    query = f"""SELECT c.id, r.lead_id, c.key, c.channel_id, c.ref, c.created_at FROM conversations c
        LEFT JOIN lead_refs r ON r.customer_id = c.customer_id AND r.channel_id = c.channel_id AND r.ref = c.ref
        WHERE c.customer_id = ? {own} AND ({order}, c.id) > (?, ?) ORDER BY {order}, c.id LIMIT {SCAN_PAGE}"""
    after = ("", "")
    while rows := await db.fetch(query, audience.customer.id, *owner, *after):
        after = (rows[-1]["created_at"], rows[-1]["id"])
        yield [{column.name: row[column.name] for column in _CONVERSATION} for row in rows]


async def _messages(db: Database, audience: Audience) -> AsyncIterator[list[Json]]:
    stored = [column.name for column in _MESSAGE if column != _LEAD_ID]
    async for conversations in _conversations(db, audience):
        leads = {conversation["id"]: conversation["lead_id"] for conversation in conversations}
        query = f"""SELECT {", ".join(stored)} FROM messages WHERE conversation_id IN ({", ".join("?" * len(leads))})
            AND (conversation_id, position) > (?, ?) ORDER BY conversation_id, position LIMIT {SCAN_PAGE}"""
        after = ("", 0)
        while rows := await db.fetch(query, *leads, *after):
            after = (rows[-1]["conversation_id"], rows[-1]["position"])
            yield [{name: row[name] for name in stored} | {"lead_id": leads[row["conversation_id"]]} for row in rows]
