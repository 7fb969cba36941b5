"""`/ai/privacy`."""

from dataclasses import dataclass

from atende_engine.privacy.erasure import Erased, Erasure
from atende_engine.privacy.export import Export, PersonalData
from atende_engine.privacy.people import Subject
from atende_server.edge.call import Call


@dataclass(frozen=True)
class PrivacyService:
    export: Export
    erasure: Erasure

    async def ExportPerson(self, call: Call, subject: Subject) -> PersonalData:
        return await self.export.of(call.customer, subject)

    async def ErasePerson(self, call: Call, subject: Subject) -> Erased:
        return await self.erasure.erase(call.customer, subject)
