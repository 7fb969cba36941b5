"""The interceptor that gives each call its metric and its span, under the caller's trace if it names one."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from atende_engine.telemetry.work import Telemetry
from atende_server.edge.call import Call


@dataclass(frozen=True)
class Watching:
    telemetry: Telemetry

    @asynccontextmanager
    async def __call__(self, call: Call) -> AsyncIterator[None]:
        method = f"{call.method.containing_service.full_name}/{call.method.name}"
        with self.telemetry.watch("call", method, call.headers) as work:
            try:
                yield
            finally:
                work.facts["customer"] = call.customer.id if hasattr(call, "customer") else None
