"""`/ai/collections`."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import BeforeValidator

from atende_engine.records.collections import Collection, CollectionChange, NewCollection
from atende_engine.records.records import Records
from atende_engine.shapes import Json
from atende_server.edge.call import Call

# The contract has a ListValue here, since a repeated field cannot tell "no field" from "not said".
_Names = Annotated[
    list[str] | None, BeforeValidator(lambda names: [each.get("string_value") for each in names.get("values", ())])
]


class _New(NewCollection):
    end_user_readable: _Names = None
    end_user_writable: _Names = None


class _Change(CollectionChange):
    end_user_readable: _Names = None
    end_user_writable: _Names = None


@dataclass(frozen=True)
class CollectionService:
    records: Records

    async def CreateCollection(self, call: Call) -> Json:
        return _shown(await self.records.collections.create(call.customer, call.read(_New)))

    async def ListCollections(self, call: Call) -> Json:
        page = await self.records.collections.page(call.customer, call.paging)
        return dict(page) | {"data": [_shown(collection) for collection in page.data]}

    async def GetCollection(self, call: Call) -> Json:
        return _shown(await self.records.collections.get(call.customer, call.request.id))

    async def ReplaceCollection(self, call: Call) -> Json:
        return _shown(await self.records.change_collection(call.customer, call.request.id, call.read(_Change)))

    async def DeleteCollection(self, call: Call) -> None:
        await self.records.delete_collection(call.customer, call.request.id)


def _shown(collection: Collection) -> Json:
    readable = None if collection.is_wholly_public else collection.readable
    lists = {"end_user_readable": readable, "end_user_writable": collection.writable}
    return collection.model_dump() | lists
