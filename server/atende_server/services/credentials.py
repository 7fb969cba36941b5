"""`/ai/credentials`."""

from dataclasses import dataclass

from atende_engine.storage.tables import Page
from atende_engine.tenancy.credentials import Credential, CredentialChange, Credentials, GivenKey, NewCredential
from atende_server.edge.call import Call


@dataclass(frozen=True)
class CredentialService:
    credentials: Credentials

    async def CreateCredential(self, call: Call) -> Credential:
        return await self.credentials.create(call.customer.id, call.read(NewCredential))

    async def ListCredentials(self, call: Call) -> Page[Credential]:
        return await self.credentials.page(call.customer.id, call.paging)

    async def GetCredential(self, call: Call) -> Credential:
        return await self.credentials.get(call.customer.id, call.request.id)

    async def ReplaceCredential(self, call: Call) -> Credential:
        return await self.credentials.replace(call.customer.id, call.request.id, call.read(CredentialChange))

    async def DeleteCredential(self, call: Call) -> None:
        await self.credentials.delete(call.customer.id, call.request.id)

    async def CompareCredential(self, call: Call) -> dict[str, bool]:
        return {"same": await self.credentials.holds(call.customer.id, call.request.id, call.read(GivenKey))}
