"""Imports, and the links to exported files."""

from dataclasses import dataclass
from urllib.parse import quote

from atende_engine.outbound.files import Files
from atende_engine.records.importing.imports import Import, Imported, Imports, NewImport
from atende_engine.storage.tables import Page
from atende_server.edge.call import Call


@dataclass(frozen=True)
class SpreadsheetService:
    imports: Imports
    files: Files

    async def ImportSpreadsheet(self, call: Call) -> Imported:
        return await self.imports.run(call.customer, call.read(NewImport))

    async def ListImports(self, call: Call) -> Page[Import]:
        return await self.imports.page(call.customer.id, call.paging)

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
