"""`/ai/collections/{name}/records`."""

from dataclasses import dataclass

from atende_engine.records.records import ManagedRecord, NewRecord, RecordChange, RecordFilter, Records
from atende_engine.storage.tables import Page
from atende_server.edge.call import Call


@dataclass(frozen=True)
class RecordService:
    records: Records

    async def CreateRecord(self, call: Call) -> ManagedRecord:
        return await self.records.create(call.customer, call.request.collection, call.read(NewRecord))

    async def ListRecords(self, call: Call) -> Page[ManagedRecord]:
        return await self.records.page(call.customer, call.request.collection, call.paging, call.read(RecordFilter))

    async def GetRecord(self, call: Call) -> ManagedRecord:
        return await self.records.get(call.customer, call.request.collection, call.request.id)

    async def ReplaceRecord(self, call: Call) -> ManagedRecord:
        change = call.read(RecordChange)
        return await self.records.replace(call.customer, call.request.collection, call.request.id, change)

    async def DeleteRecord(self, call: Call) -> None:
        await self.records.delete(call.customer, call.request.collection, call.request.id)
