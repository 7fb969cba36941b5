"""Removing the rows of a customer or a collection that is marked as deleted, in commits that hold up nobody."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import structlog

from atende_engine.core.errors import AtendeError, Conflict
from atende_engine.storage.database import Database, Statement, Value, places, sql

SWEEP_SECONDS = 60

NOT_OF_DELETED_CUSTOMER = "EXISTS (SELECT 1 FROM customers WHERE id = ? AND is_deleted = 0)"
"""No job of a deleted customer starts. One that goes on from row to row asks this with each."""

log = structlog.get_logger()


class _Rows(NamedTuple):
    """A table that can be large. The small ones are left to their foreign keys."""

    table: str
    key: str = "id"
    """Unique in the table, or else along with the columns `within`."""
    within: Sequence[str] = ()
    order: str = ""
    """That of an index, without which PostgreSQL would read the table from its start for each batch."""
    batch: int = 250
    only: str = "TRUE"
    children: Sequence[tuple[str, "_Rows"]] = ()
    """Those that one row can have many of, each with the column that refers to it."""


_OLDEST = "created_at, id"
_OF_CONVERSATION = (
    _Rows("attachments", batch=2),
    _Rows("outbox"),
    _Rows("messages"),
    _Rows("turns", "input_id", ["conversation_id"]),
    _Rows("conversation_events"),
)
_OWNED = _Rows("records", only="id <> lead_id")
_RECORDS = _Rows("records", order=f"collection, {_OLDEST}", children=[("lead_id", _OWNED)])
_CHANGES = _Rows("catalogue_changes", "record_id", order="collection, number")
_OF_CUSTOMER = (
    _Rows("import_batches", "number", ["customer_id"], "number DESC", batch=10),
    _Rows("files", batch=2),
    _Rows("webhooks", children=[("webhook_id", _Rows("deliveries"))]),
    _Rows("jobs"),
    _Rows("runs", order=_OLDEST, batch=100),
    _Rows("request_keys", "request_key", ["customer_id"], "request_key"),
    _Rows("followups", order=_OLDEST),
    _Rows("conversations", order=_OLDEST, batch=100, children=[("conversation_id", each) for each in _OF_CONVERSATION]),
    _RECORDS,
    _CHANGES,
    _Rows("documents", order=_OLDEST, batch=5, children=[("document_id", _Rows("chunks"))]),
    _Rows("routers", children=[("router_id", _Rows("router_tests"))]),
    _Rows("spent_inputs", "digest"),
    _Rows("received_ids", "digest"),
)


class _Finished(Exception):
    """Somebody else has finished it, and what has that id now is new."""


@dataclass(frozen=True)
class Deletions:
    """Every step may be repeated, so replicas need no turns."""

    db: Database

    async def work(self) -> None:
        """Finishes those whose server died or whose caller left."""
        while True:
            try:
                await self.sweep()
            except AtendeError as error:
                log.error("deletions.failed", cause=error.message)
            await asyncio.sleep(SWEEP_SECONDS)

    async def sweep(self) -> None:
        for row in await self.db.fetch("SELECT id FROM customers WHERE is_deleted = 1"):
            await self.finish_customer(row["id"])
        for row in await self.db.fetch("SELECT DISTINCT customer_id FROM collections WHERE is_deleted = 1"):
            await self.finish_collections(row["customer_id"])

    async def marked_collections(self, customer_id: str) -> list[str]:
        query = "SELECT id FROM collections WHERE customer_id = ? AND is_deleted = 1"
        return [row["id"] for row in await self.db.fetch(query, customer_id)]

    async def finish_collections(self, customer_id: str) -> None:
        for name in await self.marked_collections(customer_id):
            await self.finish_collection(customer_id, name)

    async def finish_customer(self, id: str) -> None:
        await self._finish("customers", id, id, _OF_CUSTOMER, "customer_id = ?", [id])

    async def finish_collection(self, customer_id: str, name: str) -> None:
        parts, where = (_RECORDS._replace(children=()), _CHANGES), "customer_id = ? AND collection = ?"
        await self._finish("collections", customer_id, name, parts, where, [customer_id, name])

    async def _finish(
        self, table: str, customer_id: str, id: str, parts: Sequence[_Rows], where: str, args: Sequence[Value]
    ) -> None:
        marked = "customer_id = ? AND id = ? AND is_deleted = 1"
        guard = sql(f"UPDATE {table} SET is_deleted = 1 WHERE {marked}", customer_id, id).or_raise(_Finished())
        with suppress(_Finished):
            for rows in parts:
                await self._remove(customer_id, guard, rows, where, args)
            last = sql(f"DELETE FROM {table} WHERE {marked}", customer_id, id)
            await self.db.commit(customer_id, last._replace(invalidates_cache=True))

    async def _remove(self, customer_id: str, guard: Statement, rows: _Rows, where: str, args: Sequence[Value]) -> None:
        order, columns = f"ORDER BY {rows.order}" if rows.order else "", (rows.key, *rows.within)
        query = f"SELECT {', '.join(columns)} FROM {rows.table} WHERE {where} AND {rows.only} {order}"
        refused = None
        while found := await self.db.fetch(f"{query} LIMIT {rows.batch}", *args):
            keys = [row[rows.key] for row in found]
            for column, child in rows.children:
                await self._remove(customer_id, guard, child, f"{column} IN ({places(keys)})", keys)
            if rows.within:
                each = " AND ".join(f"{column} = ?" for column in columns)
                delete = Statement(f"DELETE FROM {rows.table} WHERE {each}", [[r[c] for c in columns] for r in found])
            else:  # One statement for all, since SQLite's search index writes a segment for each.
                padded = keys + keys[-1:] * (rows.batch - len(keys))
                delete = sql(f"DELETE FROM {rows.table} WHERE {rows.key} IN ({places(padded)})", *padded)
            try:
                await self.db.commit(customer_id, guard, delete.or_raise(Conflict("it is still being written to")))
            except Conflict:  # Another replica took these rows, or a call that began earlier gave a lead a record.
                if keys == refused:
                    raise
                refused = keys
