"""`/ai/customers`."""

from dataclasses import dataclass

from atende_engine.storage.tables import Page
from atende_engine.tenancy.customers import Customer, CustomerChange, Customers, NewCustomer
from atende_server.edge.call import Call


@dataclass(frozen=True)
class CustomerService:
    customers: Customers

    async def CreateCustomer(self, call: Call) -> Customer:
        return await self.customers.create(call.read(NewCustomer))

    async def ListCustomers(self, call: Call) -> Page[Customer]:
        return await self.customers.page(call.paging)

    async def GetCustomer(self, call: Call) -> Customer:
        return await self.customers.get(call.request.id)

    async def ReplaceCustomer(self, call: Call) -> Customer:
        return await self.customers.replace(call.request.id, call.read(CustomerChange))

    async def DeleteCustomer(self, call: Call) -> None:
        await self.customers.delete(call.request.id)
