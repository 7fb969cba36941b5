"""Customers, their keys and their usage: `/ai/customers`, `/ai/keys` and `/ai/usage`."""

from dataclasses import dataclass
from typing import Any

from atende_engine.storage.tables import Page, Paging
from atende_engine.tenancy.customers import Customer, CustomerChange, Customers, NewCustomer
from atende_engine.tenancy.keys import IssuedKey, Key, Keys, NewKey
from atende_engine.tenancy.usage import Period, Spending
from atende_server.edge.call import Call


@dataclass(frozen=True)
class CustomerService:
    customers: Customers

    async def CreateCustomer(self, call: Call, new: NewCustomer) -> Customer:
        return await self.customers.create(new)

    async def ListCustomers(self, call: Call, paging: Paging) -> Page[Customer]:
        return await self.customers.page(paging)

    async def GetCustomer(self, call: Call) -> Customer:
        return await self.customers.get(call.request.id)

    async def GetCurrentCustomer(self, call: Call) -> dict[str, str]:
        return {"id": call.customer.id, "name": call.customer.name}

    async def ReplaceCustomer(self, call: Call, change: CustomerChange) -> Customer:
        return await self.customers.replace(call.request.id, change)

    async def DeleteCustomer(self, call: Call) -> None:
        await self.customers.delete(call.request.id)


@dataclass(frozen=True)
class KeyService:
    keys: Keys

    async def CreateKey(self, call: Call, new: NewKey) -> IssuedKey:
        return await self.keys.create(new)

    async def ListKeys(self, call: Call, paging: Paging) -> Page[Key]:
        return await self.keys.page(call.request.customer_id, paging)

    async def GetKey(self, call: Call) -> Key:
        return await self.keys.get(call.request.id)

    async def DeleteKey(self, call: Call) -> None:
        await self.keys.delete(call.request.id)


@dataclass(frozen=True)
class UsageService:
    spending: Spending

    async def GetUsage(self, call: Call, period: Period) -> dict[str, Any]:
        return await self.spending.report(call.customer, period)
