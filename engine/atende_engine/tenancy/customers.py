"""Customers: the tenants of an installation."""

from collections.abc import Awaitable, Callable, Sequence
from datetime import date
from typing import Annotated
from uuid import uuid4
from zoneinfo import ZoneInfo

from babel import Locale, UnknownLocaleError
from pydantic import AfterValidator, BaseModel, Field

from atende_engine.core.clock import Clock
from atende_engine.core.errors import NotFound
from atende_engine.core.language import Language, say
from atende_engine.core.types import Id, Key, Name, NotBlank
from atende_engine.models.choice import ModelChoice
from atende_engine.storage.database import Database, sql
from atende_engine.storage.tables import ANY_CUSTOMER, Page, Paging, Resource, Revision, Table
from atende_engine.tenancy.deletions import Deletions
from atende_engine.tenancy.hours import Hours, Schedule
from atende_engine.tenancy.mailboxes import Mailbox

_STOP_RUNS = "DELETE FROM runs WHERE lease_until <> '' AND customer_id || '' = ?"
"""A run stops at its next save. The `||` keeps the search to the small index of leased runs."""
_NOTE_AGAIN = (
    "UPDATE runs SET noted_revision = 0 WHERE customer_id = ? AND ref IS NOT NULL",
    "UPDATE conversations SET contacts_revision = 0 WHERE customer_id = ? AND ref IS NOT NULL",
)
"""An erasure finds people by their noted phones, and one with no country is read by the locale."""


def _known_time_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError("must be an IANA time zone, such as America/Sao_Paulo") from None
    return name


def _known_locale(tag: str) -> str:
    try:
        return str(Locale.parse(tag.replace("-", "_"))).replace("_", "-")
    except (UnknownLocaleError, ValueError):
        raise ValueError("must be a language tag, such as pt-BR") from None


TimeZone = Annotated[str, Field(max_length=64), AfterValidator(_known_time_zone)]
LocaleTag = Annotated[str, Field(max_length=35), AfterValidator(_known_locale)]
Text = Annotated[str, Field(max_length=1000), NotBlank]


CheckActions = Callable[[str, str, Sequence[str], Sequence[str]], Awaitable[None]]
"""Refuses an unknown name of an action, given the customer's id, the field, its names and those that it had."""


class Texts(BaseModel):
    """A customer's own wording, in place of atende's in every language."""

    dont_know: Text | None = None
    failure: Text | None = None
    handing_off: Text | None = None
    closed: Text | None = None


class CustomerFields(BaseModel):
    name: Name
    locale: LocaleTag = "pt-BR"
    time_zone: TimeZone = "America/Sao_Paulo"
    disabled_actions: list[Key] = Field(default_factory=list, max_length=500)
    mail_from: Mailbox | None = None
    model: ModelChoice | None = None
    monthly_budget_usd: float | None = Field(default=None, ge=0, le=1e9)
    retention_days: int | None = Field(default=None, ge=1, le=36_500)
    texts: Texts = Field(default_factory=Texts)
    hours: Hours | None = None
    closed_on: list[date] = Field(default_factory=list, max_length=366)


class NewCustomer(CustomerFields):
    id: Id | None = None


class CustomerChange(CustomerFields, Revision):
    pass


class Customer(CustomerFields, Resource):
    # Checked on the way in; every call reads its customer, and need not check them again.
    locale: str
    time_zone: str
    mail_from: str | None = None

    @property
    def schedule(self) -> Schedule:
        return Schedule(self.hours, frozenset(self.closed_on), ZoneInfo(self.time_zone))

    def say(self, name: str, language: Language, /, **values: object) -> str:
        """Its own wording exactly as it is written, if it has one for that text; or else atende's."""
        return dict(self.texts).get(name) or say(name, language, **values)


class Customers:
    def __init__(
        self,
        db: Database,
        clock: Clock,
        check_actions: CheckActions | None = None,
        check_model: Callable[[str, ModelChoice], Awaitable[None]] | None = None,
    ) -> None:
        self._check_model = check_model
        self._db = db
        self._check_actions = check_actions
        self._table = Table(db, clock, "customers", Customer, cached=True)

    async def create(self, new: NewCustomer) -> Customer:
        id = new.id or str(uuid4())
        if self._check_actions:
            await self._check_actions(id, "disabled_actions", new.disabled_actions, ())
        customer = self._table.new(id, {**dict(new), "id": id})
        await self._db.commit(id, self._table.insert(customer))
        return customer

    async def get(self, id: str) -> Customer:
        if customer := await self._table.find(id, id=id, is_deleted=0):
            return customer
        raise NotFound("no such customer")

    async def page(self, paging: Paging) -> Page[Customer]:
        return await self._table.page(ANY_CUSTOMER, paging, is_deleted=0)

    async def replace(self, id: str, change: CustomerChange) -> Customer:
        current = await self.get(id)
        if self._check_actions:
            await self._check_actions(id, "disabled_actions", change.disabled_actions, current.disabled_actions)
        customer = self._table.revised(current, change)
        if self._check_model and change.model and change.model != current.model:
            await self._check_model(id, change.model)
        noting = [sql(each, id) for each in _NOTE_AGAIN if customer.locale != current.locale]
        await self._db.commit(id, self._table.update(customer), *noting)
        return customer

    async def delete(self, id: str) -> None:
        """It is gone for every caller with the first commit, and its id is free once this returns."""
        mark = sql("UPDATE customers SET is_deleted = 1 WHERE id = ?", id)._replace(invalidates_cache=True)
        await self._db.commit(
            id,
            mark.or_raise(NotFound("no such customer")),
            sql("DELETE FROM keys WHERE customer_id = ?", id),
            sql("DELETE FROM channels WHERE customer_id = ?", id),
            sql(_STOP_RUNS, id),
        )
        await Deletions(self._db).finish_customer(id)
