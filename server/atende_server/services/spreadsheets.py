"""Imports, and the links to exported files."""

from dataclasses import dataclass

from atende_engine.outbound.files import Files
from atende_engine.records.importing.imports import Import, Imported, Imports, NewImport
from atende_engine.storage.tables import Page, Paging
from atende_server.edge.call import Call
from atende_server.services.downloads import send_as_download


@dataclass(frozen=True)
class SpreadsheetService:
    imports: Imports
    files: Files

    async def ImportSpreadsheet(self, call: Call, new: NewImport) -> Imported:
        return await self.imports.run(call.customer, new)

    async def ListImports(self, call: Call, paging: Paging) -> Page[Import]:
        return await self.imports.page(call.customer.id, paging)

    async def DownloadFile(self, call: Call) -> dict[str, str | bytes]:
        file = await self.files.linked(call.request.id, call.request.signature)
        await send_as_download(call, file.name)
        return {"content_type": file.content_type, "data": file.content}
