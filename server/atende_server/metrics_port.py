"""A port for the metrics alone, since behind a balancer `/metrics` answers for any one replica."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from prometheus_client import start_http_server

from atende_engine.core.errors import Unavailable
from atende_engine.telemetry.work import Metrics


@asynccontextmanager
async def serving_metrics(metrics: Metrics, host: str, port: int) -> AsyncIterator[None]:
    try:
        server, _ = start_http_server(port, host, metrics.registry)
    except OSError:
        raise Unavailable(f"ATENDE_METRICS_PORT: cannot listen on port {port}") from None
    with server:
        try:
            yield
        finally:
            await asyncio.to_thread(server.shutdown)
