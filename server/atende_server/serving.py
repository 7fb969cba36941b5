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
from atende_engine.models.registry import open_models
from atende_engine.models.shared import sharing
from atende_engine.storage.stores import open_store
from atende_engine.telemetry.work import Metrics, open_telemetry
from atende_engine.tenancy.secrets import ADMIN_TOKEN_FILE, given_or_kept
from atende_server.address import Address
from atende_server.envoy import running_envoy, wait_until_healthy, write_config
from atende_server.grpc_server import running_grpc
from atende_server.logs import log_to_stderr
from atende_server.workers import Order, running_workers


def serve(settings: Settings, *, host: str, port: int, local: bool, grpc_only: bool, workers: int = 1) -> None:
    """Serve until SIGINT or SIGTERM."""
    if workers > 1 and not settings.database_url:
        raise Invalid("--workers needs PostgreSQL, since only one process can use SQLite; set ATENDE_DATABASE_URL")
    if workers > 1 and grpc_only:
        raise Invalid("--workers needs the Envoy that --grpc-only leaves out; start one replica for each core instead")

    async def until_signalled() -> None:
        stop = stop_signal()
        async with AsyncExitStack() as stack:
            if workers > 1:
                server = _serving_workers(settings, workers, host=host, port=port, local=local)
            else:
                telemetry = await stack.enter_async_context(open_telemetry(os.environ))
                engine = await stack.enter_async_context(open_engine(settings, os.environ, telemetry=telemetry))
                server = serving(engine, settings, host=host, port=port, local=local, grpc_only=grpc_only)
            address = await stack.enter_async_context(server)
            token = "ATENDE_ADMIN_TOKEN" if settings.admin_token else str(settings.data_dir / ADMIN_TOKEN_FILE)
            where = f"{address} (gRPC only)" if grpc_only else f"http://{address}"
            structlog.get_logger().info(f"serving on {where}", admin_token_is_in=token, local=local)
            await stop.wait()

    log_to_stderr(settings.log_level)
    _allow_more_open_files()
    uvloop.run(until_signalled())


def stop_signal() -> asyncio.Event:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop


def freeze_heap() -> None:
    """What exists by now stays for good, and need not be searched for garbage again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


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
    address = _free_address(host, port, local=local)
    engine.outbound.files.listening_url = f"http://{address}"
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(
            serving_metrics(engine.lifecycle.telemetry.metrics, host, settings.metrics_port)
        )
        if grpc_only:
            await stack.enter_async_context(running_grpc(engine, settings, str(address), local=local))
        else:
            # Only this user can enter the folder, so nobody else reaches the server past Envoy.
            folder = Path(stack.enter_context(TemporaryDirectory(prefix="atende-")))
            socket = folder / "grpc"
            # Envoy starts first and stops last, so that it delivers the replies of the last calls.
            await stack.enter_async_context(running_envoy(write_config(folder, listener=address, upstream=[socket])))
            await stack.enter_async_context(running_grpc(engine, settings, f"unix:{socket}", local=local))
            await wait_until_healthy(address)
        freeze_heap()
        yield address


@asynccontextmanager
async def _serving_workers(
    settings: Settings, count: int, *, host: str, port: int, local: bool
) -> AsyncIterator[Address]:
    """This process answers no call. It holds Envoy, the workers and the embedded models."""
    address = _free_address(host, port, local=local)
    # Done once here, so that the workers do not race to make a token, and a fault is named only once.
    given_or_kept(settings.admin_token, settings.data_dir / ADMIN_TOKEN_FILE)
    async with open_store(settings):
        pass
    with TemporaryDirectory(prefix="atende-") as name:
        folder = Path(name)
        orders = [
            Order(
                number=number,
                socket=folder / f"grpc{number}",
                models=folder / "models",
                data_dir=settings.data_dir,
                listening_url=f"http://{address}",
                host=host,
                local=local,
            )
            for number in range(count)
        ]
        async with (
            open_models(settings, os.environ) as models,
            sharing(models, folder / "models"),
            running_envoy(write_config(folder, listener=address, upstream=[order.socket for order in orders])),
            running_workers(settings, orders),
        ):
            await wait_until_healthy(address)
            yield address


def _free_address(host: str, port: int, *, local: bool) -> Address:
    address = Address.resolve(host, port)
    if local and not address.is_loopback:
        raise Invalid("--local lets any caller act as the admin, so --host must be a loopback address")
    return address.checked_free()


@asynccontextmanager
async def serving_metrics(metrics: Metrics, host: str, port: int | None) -> AsyncIterator[None]:
    """A port for the metrics alone, since behind a balancer `/metrics` answers for any one replica."""
    if not port:
        yield
        return
    try:
        server, _ = start_http_server(port, host, metrics.registry)
    except (OSError, OverflowError):
        raise Unavailable(f"ATENDE_METRICS_PORT: cannot listen on port {port}") from None
    with server:
        try:
            yield
        finally:
            await asyncio.to_thread(server.shutdown)
