"""Smart tags: saved queries, asked for by name and with named arguments."""

import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Annotated, NamedTuple

from pydantic import BaseModel, Field

from atende_engine.core.clock import Clock
from atende_engine.core.errors import Conflict, Invalid, NotFound, TooLarge
from atende_engine.core.types import Json, Name, NotBlank
from atende_engine.sql.copies import cell
from atende_engine.sql.query import Query, Sql
from atende_engine.sql.worker import Cell, folded
from atende_engine.storage.database import Database
from atende_engine.storage.tables import Page, Paging, Resource, Revision, Table
from atende_engine.tenancy.audience import Audience
from atende_engine.tenancy.customers import Customer

MAX_TAGS = 200


class NewSmartTag(BaseModel):
    name: Name = Field(examples=["total de leads"])
    description: Annotated[str, Field(max_length=500), NotBlank] = Field(examples=["Quantos leads há"])
    sql: Sql = Field(examples=["SELECT count(*) FROM leads"])
    end_user: bool = False


class SmartTagChange(NewSmartTag, Revision):
    pass


class TagListing(NamedTuple):
    name: str
    description: str
    arguments: Sequence[str]

    @property
    def signature(self) -> str:
        return f"{self.name}({', '.join(self.arguments)})"


class SmartTag(NewSmartTag, Resource):
    arguments: list[str]

    @property
    def folded_name(self) -> str:
        return _loosely(self.name)

    @property
    def listing(self) -> TagListing:
        return TagListing(self.name, self.description, self.arguments)

    def bind(self, given: Json) -> dict[str, Cell]:
        """The value of each argument. One that the tag does not take is refused: it would filter nothing."""
        known = {_loosely(name): name for name in self.arguments}
        values = {name if name in self.arguments else known.get(_loosely(name), name): given[name] for name in given}
        faults = [f"{name} is missing" for name in self.arguments if name not in values]
        faults += [f"{name[:80]!r} is unknown" for name in values if name not in self.arguments]
        if faults:
            raise Invalid(f"arguments: {', '.join(faults[:20])}; the tag is {self.listing.signature}")
        return {name: cell(value) for name, value in values.items()}


class SmartTags:
    def __init__(self, db: Database, clock: Clock, check: Callable[[Customer, Query], Awaitable[None]]) -> None:
        self._db = db
        self._table = Table(db, clock, "smart_tags", SmartTag, ["folded_name"], cached=True)
        self._check = check

    async def create(self, customer: Customer, new: NewSmartTag) -> SmartTag:
        if len(await self._table.all(customer.id)) >= MAX_TAGS:
            raise TooLarge(f"a customer has at most {MAX_TAGS} smart tags")
        tag = self._table.new(customer.id, {**dict(new), "arguments": await self._arguments(customer, new)})
        await self._db.commit(customer.id, self._table.insert(tag))
        return tag

    async def get(self, customer_id: str, id: str) -> SmartTag:
        return await self._table.get(customer_id, id)

    async def page(self, customer_id: str, paging: Paging) -> Page[SmartTag]:
        return await self._table.page(customer_id, paging)

    async def replace(self, customer: Customer, id: str, change: SmartTagChange) -> SmartTag:
        current = await self.get(customer.id, id)
        tag = self._table.revised(current, change, arguments=await self._arguments(customer, change))
        if (holder := await self._table.find(customer.id, folded_name=tag.folded_name)) and holder.id != id:
            raise Conflict("name: another smart tag has it", code="already_exists")
        await self._db.commit(customer.id, self._table.update(tag))
        return tag

    async def delete(self, customer_id: str, id: str) -> None:
        await self._db.commit(customer_id, self._table.delete(customer_id, id))

    async def open_to(self, audience: Audience) -> list[SmartTag]:
        return [tag for tag in await self._table.all(audience.customer.id) if tag.end_user or not audience.end_user]

    async def named(self, audience: Audience, name: str) -> SmartTag:
        tags, wanted = await self.open_to(audience), _loosely(name)
        if tag := next((tag for tag in tags if tag.folded_name == wanted), None):
            return tag
        known = ", ".join(tag.listing.signature for tag in tags)
        raise NotFound(f"tag: no such smart tag; {f'the tags are {known}' if tags else 'there are none'}")

    async def _arguments(self, customer: Customer, tag: NewSmartTag) -> list[str]:
        query = Query.read(tag.sql)
        await self._check(customer, query)
        return list(query.arguments)


def _loosely(name: str) -> str:
    return re.sub(r"[\s_:-]", "", folded(name))
