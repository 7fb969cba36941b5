"""Storing a customer's rules, once what they name is found to exist."""

from atende_engine.actions.action import Effect
from atende_engine.actions.catalogue import ActionNames, Catalogue
from atende_engine.core.clock import Clock
from atende_engine.core.errors import Conflict, Invalid, TooLarge, did_you_mean
from atende_engine.records.collections import Collections
from atende_engine.rules.rule import NewRule, Rule, RuleChange
from atende_engine.storage.database import Database
from atende_engine.storage.tables import Page, Paging, Table
from atende_engine.tenancy.audience import Audience
from atende_engine.tenancy.customers import Customer

MAX_RULES = 200


class Rules:
    def __init__(
        self, db: Database, clock: Clock, catalogue: Catalogue, action_names: ActionNames, collections: Collections
    ) -> None:
        self._db = db
        self._table = Table(db, clock, "rules", Rule, ["name"], cached=True)
        self._catalogue = catalogue
        self._action_names = action_names
        self._collections = collections

    async def all(self, customer_id: str) -> list[Rule]:
        """Oldest first. It costs no query."""
        return await self._table.all(customer_id)

    async def create(self, customer: Customer, new: NewRule) -> Rule:
        if len(await self.all(customer.id)) >= MAX_RULES:
            raise TooLarge(f"a customer has at most {MAX_RULES} rules")
        rule = self._table.new(customer.id, dict(new))
        await self._check(customer, rule)
        await self._db.commit(customer.id, self._table.insert(rule))
        return rule

    async def get(self, customer_id: str, id: str) -> Rule:
        return await self._table.get(customer_id, id)

    async def page(self, customer_id: str, paging: Paging) -> Page[Rule]:
        return await self._table.page(customer_id, paging)

    async def replace(self, customer: Customer, id: str, change: RuleChange) -> Rule:
        rule = self._table.revised(await self.get(customer.id, id), change)
        await self._check(customer, rule)
        await self._db.commit(customer.id, self._table.update(rule))
        return rule

    async def delete(self, customer_id: str, id: str) -> None:
        await self._db.commit(customer_id, self._table.delete(customer_id, id))

    async def _check(self, customer: Customer, rule: Rule) -> None:
        if any(other.name == rule.name and other.id != rule.id for other in await self.all(customer.id)):
            raise Conflict("name: another rule has it", code="already_exists")
        if rule.action:
            declared = {"params": await self._params(customer, rule.action)}
        else:
            declared = dict.fromkeys(("before", "after"), await self._fields(customer, rule.collection or ""))
        for key, (root, name, *_) in rule.placeholders():
            if (known := declared.get(root)) and name not in known:
                raise Invalid(f"{key}: {{{root}.{name}}} is unknown; {root} has {', '.join(known)}")

    async def _params(self, customer: Customer, name: str) -> list[str]:
        try:
            await self._action_names.check(customer.id, "action", [name])
        except Invalid as error:
            raise Invalid(error.message.replace("action[0]", "action", 1)) from None
        action = (await self._catalogue.offer(Audience(customer))).actions.get(name)
        if action and action.effect is Effect.REPLY:
            raise Invalid(f"action: {name} only speaks to the asker, so no rule can name it")
        return list(action.parameters.get("properties", ())) if action else []

    async def _fields(self, customer: Customer, name: str) -> list[str]:
        collections = await self._collections.all(customer)
        if name not in collections:
            raise Invalid(f"collection: unknown collection {name!r}{did_you_mean(name, collections)}")
        return [*fields, "id"] if (fields := collections[name].rules.fields) else []
