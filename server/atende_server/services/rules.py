"""`/ai/rules`."""

from dataclasses import dataclass

from atende_engine.rules.rule import NewRule, Rule, RuleChange
from atende_engine.rules.rules import Rules
from atende_engine.storage.tables import Page, Paging
from atende_server.edge.call import Call


@dataclass(frozen=True)
class RuleService:
    rules: Rules

    async def CreateRule(self, call: Call, new: NewRule) -> Rule:
        return await self.rules.create(call.customer, new)

    async def ListRules(self, call: Call, paging: Paging) -> Page[Rule]:
        return await self.rules.page(call.customer.id, paging)

    async def GetRule(self, call: Call) -> Rule:
        return await self.rules.get(call.customer.id, call.request.id)

    async def ReplaceRule(self, call: Call, change: RuleChange) -> Rule:
        return await self.rules.replace(call.customer, call.request.id, change)

    async def DeleteRule(self, call: Call) -> None:
        await self.rules.delete(call.customer.id, call.request.id)
