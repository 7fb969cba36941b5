"""What the server says about itself: `/healthz`, `/livez`, `/metrics` and `/openapi.json`."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from pydantic_core import to_json

from atende_engine.telemetry.work import Metrics
from atende_server.edge.call import Call
from atende_server.edge.servicers import Servicer
from atende_server.health import Refresh, check_ready
from atende_server.openapi.document import document


@dataclass(frozen=True)
class HealthService:
    refresh: Refresh

    async def CheckHealth(self, call: Call) -> dict[str, str]:
        await check_ready(self.refresh)
        return {"status": "serving"}

    async def CheckAlive(self, call: Call) -> dict[str, str]:
        return {"status": "alive"}


@dataclass(frozen=True)
class MetricsService:
    metrics: Metrics

    async def GetMetrics(self, call: Call) -> dict[str, str | bytes]:
        return {"content_type": CONTENT_TYPE_PLAIN_0_0_4, "data": generate_latest(self.metrics.registry)}


class OpenApiService:
    def __init__(self, others: Sequence[Servicer]) -> None:
        self.servicers = [*others, Servicer.of(self)]
        self._written: asyncio.Task[bytes] | None = None

    async def GetOpenApi(self, call: Call) -> dict[str, str | bytes]:
        self._written = self._written or asyncio.create_task(asyncio.to_thread(self._write))
        return {"content_type": "application/json", "data": await asyncio.shield(self._written)}

    def _write(self) -> bytes:
        return to_json(document(self.servicers))
