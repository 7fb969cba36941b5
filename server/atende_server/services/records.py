"""`/ai/collections/{name}/records`."""

from dataclasses import dataclass

from atende_engine.records.records import ManagedRecord, NewRecord, RecordChange, RecordFilter, Records
from atende_engine.storage.tables import Page, Paging
from atende_server.edge.call import Call


@dataclass(frozen=True)
class RecordService:
    records: Records

    async def CreateRecord(self, call: Call, new: NewRecord) -> ManagedRecord:
        return await self.records.create(call.customer, call.request.collection, new)

    async def ListRecords(self, call: Call, paging: Paging, wanted: RecordFilter) -> Page[ManagedRecord]:
        return await self.records.page(call.customer, call.request.collection, paging, wanted)

    async def GetRecord(self, call: Call) -> ManagedRecord:
        return await self.records.get(call.customer, call.request.collection, call.request.id)

    async def ReplaceRecord(self, call: Call, change: RecordChange) -> ManagedRecord:
        return await self.records.replace(call.customer, call.request.collection, call.request.id, change)

    async def DeleteRecord(self, call: Call) -> None:
        await self.records.delete(call.customer, call.request.collection, call.request.id)
