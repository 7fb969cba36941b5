"""`/ai/collections`."""

from dataclasses import dataclass

from atende_engine.core.types import Json
from atende_engine.records.collections import Collection, CollectionChange, NewCollection
from atende_engine.records.records import Records
from atende_engine.storage.tables import Paging
from atende_server.edge.call import Call


@dataclass(frozen=True)
class CollectionService:
    records: Records

    async def CreateCollection(self, call: Call, new: NewCollection) -> Json:
        return await self._shown(await self.records.collections.create(call.customer, new))

    async def ListCollections(self, call: Call, paging: Paging) -> Json:
        page = await self.records.collections.page(call.customer, paging)
        return dict(page) | {"data": [await self._shown(collection) for collection in page.data]}

    async def GetCollection(self, call: Call) -> Json:
        return await self._shown(await self.records.collections.get(call.customer, call.request.id))

    async def ReplaceCollection(self, call: Call, change: CollectionChange) -> Json:
        return await self._shown(await self.records.change_collection(call.customer, call.request.id, change))

    async def DeleteCollection(self, call: Call) -> None:
        await self.records.delete_collection(call.customer, call.request.id)

    async def _shown(self, collection: Collection) -> Json:
        readable = None if collection.is_wholly_public else collection.readable
        lists = {"end_user_readable": readable, "end_user_writable": collection.writable}
        return collection.model_dump() | lists | {"indexing": await self.records.is_indexing(collection)}
