"""`/ai/documents`."""

from dataclasses import dataclass

from atende_engine.knowledge.documents import Document, DocumentChange, Documents, NewDocument
from atende_engine.storage.tables import Page
from atende_server.edge.call import Call


@dataclass(frozen=True)
class DocumentService:
    documents: Documents

    async def CreateDocument(self, call: Call) -> Document:
        return await self.documents.create(call.customer.id, call.read(NewDocument))

    async def ListDocuments(self, call: Call) -> Page[Document]:
        return await self.documents.page(call.customer.id, call.paging)

    async def GetDocument(self, call: Call) -> Document:
        return await self.documents.get(call.customer.id, call.request.id)

    async def ReplaceDocument(self, call: Call) -> Document:
        return await self.documents.replace(call.customer.id, call.request.id, call.read(DocumentChange))

    async def DeleteDocument(self, call: Call) -> None:
        await self.documents.delete(call.customer.id, call.request.id)
