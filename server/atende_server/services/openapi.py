"""`/openapi.json`."""

import asyncio
from collections.abc import Sequence

from pydantic_core import to_json

from atende_server.edge.call import Call
from atende_server.openapi.document import document


class OpenApiService:
    def __init__(self, others: Sequence[object]) -> None:
        self._servicers = [*others, self]
        self._written: asyncio.Task[bytes] | None = None

    async def GetOpenApi(self, call: Call) -> dict[str, str | bytes]:
        self._written = self._written or asyncio.create_task(asyncio.to_thread(self._write))
        return {"content_type": "application/json", "data": await asyncio.shield(self._written)}

    def _write(self) -> bytes:
        return to_json(document(self._servicers))
