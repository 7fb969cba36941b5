"""Starting and stopping the whole service."""

import asyncio
import gc
import os
import resource
import signal
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import structlog
import uvloop
from prometheus_client import start_http_server

from atende_engine.core.errors import Invalid, Unavailable
from atende_engine.core.settings import Settings
from atende_engine.engine import Engine, open_engine
from atende_engine.telemetry.work import Metrics, open_telemetry
from atende_engine.tenancy.secrets import ADMIN_TOKEN_FILE
from atende_server.address import Address
from atende_server.envoy import running_envoy, wait_until_healthy, write_config
from atende_server.grpc_server import running_grpc
from atende_server.logs import log_to_stderr


def serve(settings: Settings, *, host: str, port: int, local: bool, grpc_only: bool) -> None:
    """Serve until SIGINT or SIGTERM."""

    async def until_signalled() -> None:
        stop = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        async with (
            open_telemetry(os.environ) as telemetry,
            open_engine(settings, os.environ, telemetry=telemetry) as engine,
            serving(engine, settings, host=host, port=port, local=local, grpc_only=grpc_only) as address,
        ):
            token = "ATENDE_ADMIN_TOKEN" if settings.admin_token else str(settings.data_dir / ADMIN_TOKEN_FILE)
            where = f"{address} (gRPC only)" if grpc_only else f"http://{address}"
            structlog.get_logger().info(f"serving on {where}", admin_token_is_in=token, local=local)
            await stop.wait()

    log_to_stderr(settings.log_level)
    _allow_more_open_files()
    uvloop.run(until_signalled())


def _allow_more_open_files() -> None:
    """Each call holds a connection, here and in Envoy, which inherits the limit. It often starts at 256 or 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in (10_240, 65_536):  # macOS may refuse more than the first, whatever its hard limit says.
        allowed = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        if 0 <= soft < allowed:
            with suppress(ValueError, OSError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))


@asynccontextmanager
async def serving(
    engine: Engine,
    settings: Settings,
    *,
    host: str = "127.0.0.1",
    port: int = 0,
    local: bool = False,
    grpc_only: bool = False,
) -> AsyncIterator[Address]:
    """Serve an open engine during the block, which starts once calls are answered. Port 0 picks a free one."""
    address = Address.resolve(host, port)
    if local and not address.is_loopback:
        raise Invalid("--local lets any caller act as the admin, so --host must be a loopback address")
    address = address.checked_free()
    engine.outbound.files.listening_url = f"http://{address}"
    async with AsyncExitStack() as stack:
        if settings.metrics_port:
            await stack.enter_async_context(
                _serving_metrics(engine.lifecycle.telemetry.metrics, host, settings.metrics_port)
            )
        if grpc_only:
            await stack.enter_async_context(running_grpc(engine, settings, str(address), local=local))
        else:
            # Only this user can enter the folder, so nobody else reaches the server past Envoy.
            folder = Path(stack.enter_context(TemporaryDirectory(prefix="atende-")))
            socket = folder / "grpc"
            # Envoy starts first and stops last, so that it delivers the replies of the last calls.
            await stack.enter_async_context(running_envoy(write_config(folder, listener=address, upstream=socket)))
            await stack.enter_async_context(running_grpc(engine, settings, f"unix:{socket}", local=local))
            await wait_until_healthy(address)
        # What exists by now stays for good, and need not be searched for garbage again and again.
        gc.freeze()
        gc.set_threshold(20_000)
        yield address


@asynccontextmanager
async def _serving_metrics(metrics: Metrics, host: str, port: int) -> AsyncIterator[None]:
    """A port for the metrics alone, since behind a balancer `/metrics` answers for any one replica."""
    try:
        server, _ = start_http_server(port, host, metrics.registry)
    except OSError:
        raise Unavailable(f"ATENDE_METRICS_PORT: cannot listen on port {port}") from None
    with server:
        try:
            yield
        finally:
            await asyncio.to_thread(server.shutdown)
