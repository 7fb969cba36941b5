"""Imports, and the links to exported files."""

from dataclasses import dataclass
from urllib.parse import quote

from atende_engine.outbound.files import Files
from atende_engine.records.importing.imports import Import, Imported, Imports, NewImport
from atende_engine.storage.tables import Page, Paging
from atende_server.edge.call import Call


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
        name = quote(file.name)
        headers = {
            "content-disposition": f"attachment; filename=\"{name}\"; filename*=UTF-8''{name}",
            "cache-control": "no-store",
            "x-content-type-options": "nosniff",
        }
        await call.context.send_initial_metadata(tuple(headers.items()))
        return {"content_type": file.content_type, "data": file.content}
