"""Queries and smart tags, run over what one audience may see."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date

from atende_engine.core.clock import Clock
from atende_engine.core.errors import Forbidden, Invalid, TooLarge
from atende_engine.core.types import Json
from atende_engine.models.chat import ChatModel
from atende_engine.records.store import RecordStore
from atende_engine.records.view import RecordsView
from atende_engine.sql import writing
from atende_engine.sql.copies import Copies, SourceTable, SqlColumn, within_limit
from atende_engine.sql.mixed import MixedQuery
from atende_engine.sql.query import Query
from atende_engine.sql.sandbox import Rows, Sandbox
from atende_engine.sql.sources import sources
from atende_engine.sql.tags import SmartTags, TagListing
from atende_engine.sql.worker import Cell
from atende_engine.storage.database import Database
from atende_engine.tenancy.audience import Audience
from atende_engine.tenancy.customers import Customer


class Queries:
    def __init__(self, db: Database, clock: Clock, store: RecordStore) -> None:
        self._db = db
        self._store = store
        self._copies = Copies()
        self._sandbox = Sandbox()
        self.tags = SmartTags(db, clock, self._compile)

    def forget(self, customer_id: str) -> None:
        """Drop what this server has in memory of the customer's tables."""
        self._copies.forget(customer_id)
        self._store.lookups.forget(customer_id)

    async def tables(self, audience: Audience) -> list[SourceTable]:
        return await sources(self._db, RecordsView(self._store, audience), audience)

    async def columns(self, audience: Audience, table: SourceTable) -> Sequence[SqlColumn]:
        """With the further fields and the values that only its rows can tell."""
        if table.takes_further_fields:
            with suppress(TooLarge):
                async with self._sandbox.turn(audience.customer.id):
                    return await self._copies.columns(audience, table)
        return table.columns

    async def run(self, audience: Audience, query: Query, arguments: Mapping[str, Cell]) -> Rows:
        async with self._sandbox.turn(audience.customer.id):
            images: list[bytes] = []
            tables = await self.tables(audience)
            named = _named(query, tables)
            for table in named:
                images.append((await self._copies.of(audience, table)).image)
                within_limit(sum(map(len, images)))
            mixed = MixedQuery(query, named)
            try:
                rows = await self._sandbox.run(mixed.query, arguments, images, audience.customer.time_zone)
            except Invalid as fault:
                if "no such table" not in fault.message:
                    raise
                raise Invalid(f"{fault.message}; the tables are {', '.join(each.name for each in tables)}") from None
            return mixed.with_words(rows)

    async def _compile(self, customer: Customer, query: Query) -> None:
        await self.run(Audience(customer), replace(query, sql=f"EXPLAIN {query.sql}"), dict.fromkeys(query.arguments))


@dataclass(frozen=True)
class QueriesView:
    _queries: Queries
    _audience: Audience

    async def tags(self) -> list[TagListing]:
        """The smart tags open to this audience. It costs no query."""
        return [tag.listing for tag in await self._queries.tags.open_to(self._audience)]

    async def run_tag(self, name: str, arguments: Json) -> Rows:
        tag = await self._queries.tags.named(self._audience, name)
        values = tag.bind(arguments)
        try:
            return await self._queries.run(self._audience, Query.read(tag.sql), values)
        except Invalid as fault:
            if not self._audience.end_user:
                raise
            # SQLite's message would show them a part of the tag's SQL.
            if "no such" in fault.message:
                raise Forbidden(f"the smart tag {tag.name} reads something that is not open to end users") from None
            raise Invalid(f"the smart tag {tag.name} cannot run with these arguments") from None

    async def run(self, sql: str) -> Rows:
        if self._audience.end_user:
            raise Forbidden("SQL is not open to end users")
        query = Query.read(sql)
        if query.arguments:
            raise Invalid(f"sql: only a smart tag takes arguments; write the value in place of :{query.arguments[0]}")
        return await self._queries.run(self._audience, query, {})

    async def answer(self, question: str, model: ChatModel, today: date) -> tuple[str, Rows]:
        """The SQL that the model wrote, and its rows. If that fails, the model gets the error and one more try."""
        tables = await self._queries.tables(self._audience)
        outlines = [
            writing.outline(table, await self._queries.columns(self._audience, table))
            for table in writing.likeliest(tables, question, model)
        ]
        briefing = writing.briefing(outlines, today, question)
        sql = await writing.write_sql(model, briefing)
        try:
            return sql, await self._run_written(sql, tables)
        except (Invalid, TooLarge) as fault:
            if not sql.strip():
                raise
            sql = await writing.write_sql(model, writing.with_fault(briefing, sql, fault.message))
        return sql, await self._run_written(sql, tables)

    async def _run_written(self, sql: str, tables: Sequence[SourceTable]) -> Rows:
        # What a model selects from no table, it has made up.
        if not sql.strip() or not _named(Query.read(sql), tables):
            raise Invalid(f"question: no table answers it; the tables are {', '.join(each.name for each in tables)}")
        return await self.run(sql)


def _named(query: Query, tables: Sequence[SourceTable]) -> list[SourceTable]:
    return [table for table in tables if table.name.lower() in query.names]
