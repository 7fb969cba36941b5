"""One process of `atende serve --workers`: a replica on a unix socket, which uses its parent's embedded models."""

import asyncio
import os
import sys
import threading
from contextlib import suppress

import uvloop

from atende_engine.core.settings import Settings
from atende_engine.engine import open_engine
from atende_engine.models.registry import open_models
from atende_engine.models.shared import borrowed
from atende_engine.telemetry.work import open_telemetry
from atende_server.cli.terminal import report_failure
from atende_server.grpc_server import running_grpc
from atende_server.logs import log_to_stderr
from atende_server.serving import freeze_heap, serving_metrics, stop_signal
from atende_server.workers import Order

_BEAT_SECONDS = 1


async def work(order: Order) -> None:
    settings = Settings(data_dir=order.data_dir)
    log_to_stderr(settings.log_level)
    stop = stop_signal()
    metrics_port = settings.metrics_port and settings.metrics_port + order.number
    async with open_telemetry(os.environ) as telemetry, open_models(settings, os.environ) as own:
        models = borrowed(own, order.models)
        async with open_engine(
            settings,
            os.environ,
            model=models.default,
            local=models.local,
            embedder=models.embedder,
            transcriber=models.transcriber,
            telemetry=telemetry,
        ) as engine:
            engine.outbound.files.listening_url = order.listening_url
            async with (
                serving_metrics(telemetry.metrics, order.host, metrics_port),
                running_grpc(engine, settings, f"unix:{order.socket}", local=order.local),
            ):
                freeze_heap()
                while not stop.is_set():
                    with suppress(BlockingIOError):
                        os.write(sys.stdout.fileno(), b"\n")
                    with suppress(TimeoutError):
                        await asyncio.wait_for(stop.wait(), _BEAT_SECONDS)


def _end_with_parent() -> None:
    """However the parent ends, the system closes its end of the pipe."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    given = Order.model_validate_json(sys.stdin.readline())
    threading.Thread(target=_end_with_parent, daemon=True).start()
    os.set_blocking(sys.stdout.fileno(), False)  # A parent that does not read must not stop the event loop.
    try:
        uvloop.run(work(given))
    except Exception as error:
        report_failure(error)
        sys.exit(1)
