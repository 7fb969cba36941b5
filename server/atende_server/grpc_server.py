"""The gRPC server: every servicer behind the interceptors, with health and reflection."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import grpc
from google.protobuf.descriptor_pool import DescriptorPool
from google.rpc import error_details_pb2
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2

from atende_engine.core.errors import Unavailable
from atende_engine.core.settings import Settings
from atende_engine.engine import Engine
from atende_server.edge import contracts
from atende_server.edge.auth import Auth
from atende_server.edge.call import MAX_BODY, MAX_UPLOAD
from atende_server.edge.errors import report_errors
from atende_server.edge.handlers import Interceptor, method_handlers
from atende_server.edge.limits import Draining, Limits
from atende_server.edge.watching import Watching
from atende_server.health import ALIVE, report_readiness
from atende_server.services import servicers

_LAST_REPLIES_SECONDS = 1
_OPTIONS = (
    # Or a second server would take half of this one's calls.
    ("grpc.so_reuseport", 0),
    # Above our own limit, so that a body just past it gets our error.
    ("grpc.max_receive_message_length", MAX_UPLOAD + 2 * MAX_BODY),
    # By default gRPC starts to cancel calls when a burst of 1,000 is waiting.
    ("grpc.server.max_pending_requests", 100_000),
    ("grpc.server.max_pending_requests_hard_limit", 100_000),
    # What Envoy lets through.
    ("grpc.max_metadata_size", 2**17),
)


@asynccontextmanager
async def running_grpc(engine: Engine, settings: Settings, address: str, *, local: bool) -> AsyncIterator[None]:
    draining = Draining()
    interceptors: list[Interceptor] = [
        report_errors,
        Watching(engine.lifecycle.telemetry),
        draining,
        Auth(engine.tenancy.keys, engine.tenancy.customers, engine.lifecycle.refresh, local),
        Limits(settings),
    ]

    server = grpc.aio.server(options=_OPTIONS)
    for servicer in servicers(engine):
        handlers = method_handlers(servicer, interceptors)
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(servicer.service.full_name, handlers)])

    names = [service.full_name for service in contracts.services().values()]
    statuses = health.aio.HealthServicer()
    for name in (*names, ALIVE):
        await statuses.set(name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(statuses, server)

    pool = DescriptorPool()
    for file in contracts.descriptor_set(health_pb2, reflection_pb2, error_details_pb2).file:
        pool.Add(file)
    reflection.enable_server_reflection([*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server, pool)

    try:
        server.add_insecure_port(address)
    except RuntimeError:
        raise Unavailable(f"cannot listen on {address}") from None
    await server.start()
    readiness = asyncio.create_task(report_readiness(engine.lifecycle.refresh, statuses, ["", *names]))
    try:
        yield
    finally:
        readiness.cancel()
        await statuses.enter_graceful_shutdown()
        draining.has_begun = True
        now = asyncio.get_running_loop().time
        deadline = now() + settings.drain_seconds
        with suppress(TimeoutError):
            await asyncio.wait_for(engine.lifecycle.drain(), settings.drain_seconds)
        await server.stop(max(deadline - now(), _LAST_REPLIES_SECONDS))
