"""Whether the server is ready: alive, and with a database that answers."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

import structlog
from grpc_health.v1.health import aio
from grpc_health.v1.health_pb2 import HealthCheckResponse

from atende_engine.core.errors import AtendeError, Unavailable

ALIVE = "alive"
"""The name that gRPC's health service gives as serving whatever the database does."""

_ANSWER_SECONDS = 3
_INTERVAL_SECONDS = 1
_FAILURES_IN_A_ROW = 2
"""Envoy drops a replica at its first `NOT_SERVING`, so one lost connection or slow read must not be reported."""

Refresh = Callable[[], Awaitable[None]]


async def check_ready(refresh: Refresh) -> None:
    """Make the read that every call starts with. Calls share it, so a busy server does no more work."""
    try:
        async with asyncio.timeout(_ANSWER_SECONDS):
            await refresh()
    except TimeoutError:
        raise Unavailable(f"the database did not answer within {_ANSWER_SECONDS} s") from None


async def report_readiness(refresh: Refresh, statuses: aio.HealthServicer, names: Sequence[str]) -> None:
    log, failures = structlog.get_logger(), 0
    while True:
        await asyncio.sleep(_INTERVAL_SECONDS)
        try:
            await check_ready(refresh)
        except AtendeError as error:
            failures += 1
            if failures != _FAILURES_IN_A_ROW:
                continue
            log.error("not_ready", cause=error.message)
        else:
            was_ready, failures = failures < _FAILURES_IN_A_ROW, 0
            if was_ready:
                continue
            log.info("ready")
        status = HealthCheckResponse.NOT_SERVING if failures else HealthCheckResponse.SERVING
        for name in names:
            await statuses.set(name, status)
