"""API keys, and who a token says is calling."""

import hashlib
import hmac
import secrets
from dataclasses import dataclass
from enum import StrEnum

from pydantic import BaseModel, Field

from atende_engine.core.clock import Clock
from atende_engine.core.errors import Unauthenticated
from atende_engine.core.types import Id, Name
from atende_engine.storage.database import Database
from atende_engine.storage.tables import ANY_CUSTOMER, Page, Paging, Resource, Table
from atende_engine.tenancy.customers import Customers


class Scope(StrEnum):
    RUNS_WRITE = "runs:write"
    RUNS_END_USER = "runs:end_user"
    TURNS_WRITE = "turns:write"
    AGENTS_READ = "agents:read"
    AGENTS_WRITE = "agents:write"
    DATA_READ = "data:read"
    DATA_WRITE = "data:write"


@dataclass(frozen=True)
class Caller:
    customer_id: str | None
    """None for the admin, who may act for any customer."""
    scopes: frozenset[Scope]


ADMIN = Caller(None, frozenset(Scope))


class NewKey(BaseModel):
    customer_id: Id
    scopes: list[Scope] = Field(min_length=1)
    name: Name | None = None


class Key(NewKey, Resource):
    token_hash: str


class IssuedKey(Key):
    token: str


class Keys:
    def __init__(self, db: Database, clock: Clock, customers: Customers, admin_token: str) -> None:
        self._db = db
        self._customers = customers
        self._admin_hash = _hash(admin_token)
        self._table = Table(db, clock, "keys", Key, columns=["token_hash"], cached=True)

    async def create(self, new: NewKey) -> IssuedKey:
        customer = await self._customers.get(new.customer_id)
        token = f"atende_{secrets.token_urlsafe(32)}"
        key = self._table.new(customer.id, {**dict(new), "token_hash": _hash(token)})
        await self._db.commit(customer.id, self._table.insert(key))
        return IssuedKey(**dict(key), token=token)

    async def get(self, id: str) -> Key:
        return await self._table.get(ANY_CUSTOMER, id)

    async def page(self, customer_id: str | None, paging: Paging) -> Page[Key]:
        return await self._table.page(customer_id or ANY_CUSTOMER, paging)

    async def delete(self, id: str) -> None:
        key = await self.get(id)
        await self._db.commit(key.customer_id, self._table.delete(key.customer_id, id))

    async def authenticate(self, token: str) -> Caller:
        token_hash = _hash(token)
        if hmac.compare_digest(token_hash, self._admin_hash):
            return ADMIN
        if key := await self._table.find(ANY_CUSTOMER, token_hash=token_hash):
            return Caller(key.customer_id, frozenset(key.scopes))
        raise Unauthenticated("the token is not valid")


def _hash(token: str) -> str:
    # A token has 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(token.encode()).hexdigest()
