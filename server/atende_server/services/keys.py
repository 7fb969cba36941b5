"""`/ai/keys`."""

from dataclasses import dataclass

from atende_engine.storage.tables import Page
from atende_engine.tenancy.keys import IssuedKey, Key, Keys, NewKey
from atende_server.edge.call import Call


@dataclass(frozen=True)
class KeyService:
    keys: Keys

    async def CreateKey(self, call: Call) -> IssuedKey:
        return await self.keys.create(call.read(NewKey))

    async def ListKeys(self, call: Call) -> Page[Key]:
        return await self.keys.page(call.request.customer_id, call.paging)

    async def GetKey(self, call: Call) -> Key:
        return await self.keys.get(call.request.id)

    async def DeleteKey(self, call: Call) -> None:
        await self.keys.delete(call.request.id)
