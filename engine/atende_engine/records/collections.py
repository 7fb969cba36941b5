"""Collections: what a kind of record holds, and what end users may do with it."""

from functools import cached_property
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from atende_engine.core.clock import Clock
from atende_engine.core.errors import Conflict, Invalid, NotFound, did_you_mean
from atende_engine.core.types import Json
from atende_engine.records.placeholders import check_placeholders
from atende_engine.records.schemas import Schema
from atende_engine.records.settings import OptionalBooking, Reminders, UniqueSets, check_fields
from atende_engine.storage.database import Database, Statement
from atende_engine.storage.tables import Page, Paging, Resource, Revision, Table
from atende_engine.tenancy.customers import Customer

LEADS, TICKETS = "leads", "tickets"
RESERVED_FIELDS = ("id", "lead_id", "created_at")
"""What every record has beside its fields."""
MAX_COLLECTIONS = 200

Access = Literal["none", "own", "public"]
CollectionName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,63}$")]

_OTHER_TABLES = ("conversations", "messages")


class CollectionFields(BaseModel):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    description: str = Field(default="", max_length=1000)
    json_schema: Json = Field(default_factory=dict, alias="schema")
    end_user_access: Access = "none"
    end_user_readable: list[str] | None = None
    """None for every field that the schema declares."""
    end_user_writable: list[str] | None = None
    """None for every field that the schema declares, or for none if `end_user_readable` is given."""
    unique: UniqueSets = Field(default_factory=list)
    booking: OptionalBooking = None
    reminders: Reminders = Field(default_factory=list)


class NewCollection(CollectionFields):
    name: CollectionName
    json_schema: Json = Field(alias="schema")


class CollectionChange(CollectionFields, Revision):
    """What it leaves out stays as it is, so that an omission never opens a field."""


class Collection(CollectionFields, Resource):
    name: str

    @cached_property
    def rules(self) -> Schema:
        return Schema(self.json_schema)

    @property
    def is_built_in(self) -> bool:
        return self.name in _BUILT_IN

    @property
    def is_catalogue(self) -> bool:
        """Whether its records are not people's."""
        return self.end_user_access != "own" and not self.is_built_in

    @property
    def readable(self) -> list[str]:
        """The fields that an end user may read, where `end_user_access` lets them in."""
        return list(self.rules.fields) if self.end_user_readable is None else self.end_user_readable

    @property
    def is_wholly_public(self) -> bool:
        """Whether end users read whatever its records hold, since nothing names a field."""
        return self.end_user_access == "public" and self.end_user_readable is None and not self.rules.fields

    @property
    def writable(self) -> list[str]:
        """The fields that an end user may write, where `end_user_access` lets them in."""
        if self.end_user_access == "public":
            return []
        if self.end_user_writable is None:
            return self.readable if self.end_user_readable is None else []
        return self.end_user_writable


def _built_in(description: str, readable: list[str], writable: list[str], *hidden: str) -> CollectionFields:
    return CollectionFields(
        description=description,
        schema={"type": "object", "properties": {name: {"type": "string"} for name in (*readable, *hidden)}},
        end_user_access="own",
        end_user_readable=readable,
        end_user_writable=writable,
    )


_BUILT_IN = {
    LEADS: _built_in(
        "People and their contact details.",
        ["name", "phone", "email", "legal_id", "address"],
        ["name", "phone", "email", "address"],
    ),
    TICKETS: _built_in(
        "Support tickets, each with a protocol number.",
        ["protocol", "subject", "description", "status"],
        ["subject", "description", "notes"],
        *("priority", "notes"),
    ),
}


class Collections:
    """Changes come as statements; `Records` commits those that must agree with the stored records."""

    def __init__(self, db: Database, clock: Clock) -> None:
        self._db = db
        self._table = Table(db, clock, "collections", Collection, cached=True)

    async def all(self, customer: Customer) -> dict[str, Collection]:
        """By name, the built-in ones first. It costs no query."""

        async def read() -> dict[str, Collection]:
            # A built-in collection is stored only once it is changed, so no customer can lack one.
            stamp = {"customer_id": customer.id, "created_at": customer.created_at, "updated_at": customer.created_at}
            built_in = [
                Collection.model_validate({**dict(fields), **stamp, "id": name, "name": name, "revision": "1"})
                for name, fields in _BUILT_IN.items()
            ]
            query = "SELECT body FROM collections WHERE customer_id = ? AND is_deleted = 0 ORDER BY created_at, id"
            stored = [Collection.model_validate_json(row["body"]) for row in await self._db.fetch(query, customer.id)]
            return {each.name: each for each in (*built_in, *stored)}

        return await self._db.recall((Collections, customer.id), read)

    async def get(self, customer: Customer, name: str) -> Collection:
        collections = await self.all(customer)
        if name not in collections:
            raise NotFound(f"no such collection{did_you_mean(name, collections)}")
        return collections[name]

    async def page(self, customer: Customer, paging: Paging) -> Page[Collection]:
        """In the order of their names."""
        left = [each for name, each in sorted((await self.all(customer)).items()) if name > paging.page_token]
        data = left[: paging.page_size]
        return Page(data=data, next_page_token=data[-1].name if len(left) > len(data) else "")

    async def create(self, customer: Customer, new: NewCollection) -> Collection:
        collection, insert = await self.adding(customer, new)
        await self._db.commit(customer.id, insert)
        return collection

    async def adding(self, customer: Customer, new: NewCollection) -> tuple[Collection, Statement]:
        taken = {name.lower() for name in await self.all(customer)}  # SQL ignores the case of a table's name.
        if new.name.lower() in taken:
            raise Conflict("that collection already exists", code="already_exists")
        if new.name.lower() in _OTHER_TABLES or new.name.lower().startswith("sqlite_"):
            raise Invalid(f"name: {new.name!r} is reserved")
        if len(taken) >= MAX_COLLECTIONS:
            raise Invalid(f"a customer has at most {MAX_COLLECTIONS} collections")
        collection = _checked(self._table.new(customer.id, {**dict(new), "id": new.name}))
        return collection, self._table.insert(collection)

    def changing(self, current: Collection, change: CollectionChange) -> tuple[Collection, Statement]:
        given = {name: getattr(change, name) for name in change.model_fields_set - {"expected_revision"}}
        if (schema := given.get("json_schema")) is not None and current.is_built_in:
            own = _BUILT_IN[current.name].json_schema["properties"]
            given["json_schema"] = schema | {"properties": own | (Schema(schema).fields and schema["properties"])}
        revised = self._table.revised(current, Revision(expected_revision=change.expected_revision), **given)
        collection = _checked(Collection.model_validate(revised.model_dump()))  # A copy would keep the old `rules`.
        if current.is_built_in and current.revision == "1":
            return collection, self._table.insert(collection).or_raise(Conflict("the collection has just changed"))
        return collection, self._table.update(collection)

    def deleting(self, collection: Collection) -> Statement:
        """Marks it, for `Deletions` to finish. The new revision refuses any write that has already read it."""
        if collection.is_built_in:
            raise Invalid(f"{collection.name} is built in, and cannot be deleted")
        mark = "UPDATE collections SET is_deleted = 1, revision = revision + 1 WHERE customer_id = ? AND id = ?"
        return Statement(mark, [(collection.customer_id, collection.id)], invalidates_cache=True)


def _checked(collection: Collection) -> Collection:
    fields = collection.rules.fields
    for name in fields:
        if name.lower() in RESERVED_FIELDS:
            raise Invalid(f"schema.properties.{name}: every record has this already; choose another name")
    if collection.is_built_in and collection.end_user_access == "public":
        raise Invalid(f"end_user_access: {collection.name} belong to people, and cannot be public")
    if collection.end_user_access == "own" and not fields:
        raise Invalid("schema.properties: with `own` access, declare the fields that end users may read or write")
    lists = {"end_user_readable": collection.end_user_readable, "end_user_writable": collection.end_user_writable}
    for key, names in lists.items():
        for index, name in enumerate(names or ()):
            # A built-in collection takes further fields without declaring them.
            if name in RESERVED_FIELDS or not (name in fields or collection.is_built_in):
                raise Invalid(f"{key}[{index}]: the schema has no field {name!r}{did_you_mean(name, fields)}")
    check_fields(fields, collection.unique, collection.booking, collection.reminders)
    check_placeholders([each.message for each in collection.reminders], fields, collection.readable)
    return collection
