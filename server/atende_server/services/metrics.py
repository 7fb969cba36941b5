"""`/metrics`."""

from dataclasses import dataclass

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from atende_engine.telemetry.work import Metrics
from atende_server.edge.call import Call


@dataclass(frozen=True)
class MetricsService:
    metrics: Metrics

    async def GetMetrics(self, call: Call) -> dict[str, str | bytes]:
        return {"content_type": CONTENT_TYPE_PLAIN_0_0_4, "data": generate_latest(self.metrics.registry)}
