"""The one way that resources are named, scoped by customer, paged and changed by revision."""

import base64
import json
import secrets
import time
from collections.abc import Mapping, Sequence
from enum import Enum
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar
from uuid import UUID

from pydantic import BaseModel, Field, TypeAdapter

from atende_engine.core.clock import Clock, timestamp
from atende_engine.core.errors import Conflict, Invalid, NotFound
from atende_engine.storage.database import Database, Statement, Value, places

MAX_PAGE_SIZE = 200

T = TypeVar("T")


def new_id() -> str:
    """A version 7 UUID. It starts with the time, so a commit's new rows share their indexes' last pages."""
    random = secrets.randbits(74)
    milliseconds = time.time_ns() // 1_000_000
    return str(UUID(int=milliseconds << 80 | 7 << 76 | random >> 62 << 64 | 2 << 62 | random & (2**62 - 1)))


class Resource(BaseModel):
    id: str
    customer_id: str
    revision: str
    created_at: str
    updated_at: str


R = TypeVar("R", bound=Resource)


class Revision(BaseModel):
    """The revision that a caller last saw of what they are changing."""

    expected_revision: str = Field(min_length=1)


class Paging(BaseModel):
    page_size: int = Field(default=MAX_PAGE_SIZE, ge=1)
    page_token: str = ""


class Page(BaseModel, Generic[T]):
    data: list[T]
    next_page_token: str = ""


class Condition(NamedTuple):
    """SQL that a listed row must satisfy, where a column's value is not enough."""

    text: str
    args: Sequence[Value]


class Everyone(Enum):
    """Looking past one customer takes saying so."""

    ANY_CUSTOMER = "any"


ANY_CUSTOMER = Everyone.ANY_CUSTOMER
Owner = str | Everyone

_POSITION = TypeAdapter(tuple[str, str])


class Table(Generic[R]):
    """A table of `id`, `customer_id`, `revision`, `created_at` and `body` (the resource, as JSON).

    `columns` names the resource's attributes that also have a column, to filter or be unique by. Changes are returned
    as statements, for the caller to commit with whatever belongs with them. A `cached` table holds configuration,
    which calls read often and few change, so `find` and `all` cost no query.
    """

    def __init__(
        self,
        db: Database,
        clock: Clock,
        name: str,
        model: type[R],
        columns: Sequence[str] = (),
        noun: str = "",
        *,
        cached: bool = False,
    ) -> None:
        self._cached = cached
        self._db = db
        self._clock = clock
        self._name = name
        self._model = model
        self._columns = columns
        self._noun = noun or name.removesuffix("s").replace("_", " ")

    def new(self, customer_id: str, fields: Mapping[str, Any]) -> R:
        """A resource at its first revision, under a fresh id unless `fields` has one."""
        now = timestamp(self._clock())
        stamp = {"id": fields.get("id") or new_id(), "revision": "1", "created_at": now, "updated_at": now}
        return self._model.model_validate({**fields, **stamp, "customer_id": customer_id})

    def revised(self, current: R, change: Revision | None = None, **fields: Any) -> R:
        """The next revision of `current`, with the fields of a caller's `change` and any others."""
        asked = dict(change or {})
        if asked.pop("expected_revision", current.revision) != current.revision:
            raise self._stale()
        stamp = {"revision": str(int(current.revision) + 1), "updated_at": timestamp(self._clock())}
        return current.model_copy(update={**asked, **fields, **stamp})

    def insert(self, resource: R) -> Statement:
        names = ("id", "customer_id", "created_at", "revision", "body", *self._columns)
        return self._change(
            f"INSERT INTO {self._name} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})",
            *(resource.id, resource.customer_id, resource.created_at, *self._values(resource)),
        ).or_raise(Conflict(f"that {self._noun} already exists", code="already_exists"))

    def update(self, resource: R) -> Statement:
        """Store what `revised` gave, unless somebody else changed it in between."""
        changes = ", ".join(f"{name} = ?" for name in ("revision", "body", *self._columns))
        return self._change(
            f"UPDATE {self._name} SET {changes} WHERE customer_id = ? AND id = ? AND revision = ?",
            *(*self._values(resource), resource.customer_id, resource.id, int(resource.revision) - 1),
        ).or_raise(self._stale())

    def delete(self, customer_id: Owner, id: str) -> Statement:
        where, args = _matching(customer_id, {"id": id})
        return self._change(f"DELETE FROM {self._name} WHERE {where}", *args).or_raise(self._missing())

    async def find(self, customer_id: Owner, **columns: Value) -> R | None:
        where, args = _matching(customer_id, columns)

        async def read() -> R | None:
            return next(iter(await self._select(f"{where} LIMIT 1", *args)), None)

        return await (self._db.recall((self._name, where, *args), read) if self._cached else read())

    async def all(self, customer_id: str) -> list[R]:
        """Every one of a customer's, oldest first. For tables that a customer has few of."""
        read = partial(self._select, "customer_id = ? ORDER BY created_at, id", customer_id)
        return await (self._db.recall((self._name, customer_id), read) if self._cached else read())

    async def among(self, customer_id: str, ids: Sequence[str]) -> list[R]:
        """Those that exist, in the order of `ids`."""
        found = {each.id: each for each in await self._select(f"id IN ({places(ids)})", *ids)} if ids else {}
        return [found[id] for id in ids if id in found and found[id].customer_id == customer_id]

    async def get(self, customer_id: Owner, id: str) -> R:
        if resource := await self.find(customer_id, id=id):
            return resource
        raise self._missing()

    async def page(
        self,
        customer_id: Owner,
        paging: Paging,
        *conditions: Condition,
        by: str = "created_at",
        newest_first: bool = False,
        **columns: Value,
    ) -> Page[R]:
        """`by` is the column of times that gives the order."""
        where, args = _matching(customer_id, columns)
        for condition in conditions:
            where += f" AND {condition.text}"
            args += condition.args
        beyond, order = ("<", "DESC") if newest_first else (">", "ASC")
        if paging.page_token:
            where += f" AND ({by}, id) {beyond} (?, ?)"
            args += _position(paging.page_token)
        size = min(paging.page_size, MAX_PAGE_SIZE)
        query = f"SELECT {by}, id, body FROM {self._name} WHERE {where} ORDER BY {by} {order}, id {order} LIMIT ?"
        rows = await self._db.fetch(query, *args, size + 1)
        token = _token(rows[size - 1][by], rows[size - 1]["id"]) if len(rows) > size else ""
        return Page(data=[self._model.model_validate_json(row["body"]) for row in rows[:size]], next_page_token=token)

    async def _select(self, where: str, *args: Value) -> list[R]:
        rows = await self._db.fetch(f"SELECT body FROM {self._name} WHERE {where}", *args)
        return [self._model.model_validate_json(row["body"]) for row in rows]

    def _change(self, text: str, *args: Value) -> Statement:
        return Statement(text, (args,), invalidates_cache=self._cached)

    def _values(self, resource: R) -> tuple[Value, ...]:
        return int(resource.revision), resource.model_dump_json(), *(getattr(resource, name) for name in self._columns)

    def _missing(self) -> NotFound:
        return NotFound(f"no such {self._noun}")

    def _stale(self) -> Conflict:
        return Conflict(f"the {self._noun} has changed since that revision; read it again")


def _matching(customer_id: Owner, columns: Mapping[str, Value]) -> tuple[str, list[Value]]:
    wanted = columns if isinstance(customer_id, Everyone) else {**columns, "customer_id": customer_id}
    return " AND ".join(f"{name} = ?" for name in wanted) or "TRUE", list(wanted.values())


def _token(time: str, id: str) -> str:
    return base64.urlsafe_b64encode(json.dumps([time, id]).encode()).decode()


def _position(token: str) -> tuple[str, str]:
    try:
        return _POSITION.validate_json(base64.urlsafe_b64decode(token))
    except ValueError:
        raise Invalid("page_token: must be a next_page_token of this list") from None
