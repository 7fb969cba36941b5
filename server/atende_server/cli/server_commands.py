"""`atende serve` and `atende envoy-config`. They import the server only when run, so other commands start fast."""

from pathlib import Path
from typing import Annotated

import typer

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The one port, for JSON and gRPC.")]

_LONE_REPLICA = "127.0.0.1:50051"


def serve(
    data_dir: Annotated[
        Path | None, typer.Option(help="Where data is kept.", show_default="ATENDE_DATA_DIR, or .atende")
    ] = None,
    host: Host = "127.0.0.1",
    port: Port = 8080,
    local: Annotated[
        bool, typer.Option("--local", help="Calls with no token act as the admin; loopback only.")
    ] = False,
    grpc_only: Annotated[bool, typer.Option("--grpc-only", help="Leave Envoy out, to run your own.")] = False,
    workers: Annotated[int, typer.Option(min=1, max=64, help="Processes behind the one Envoy. Needs PostgreSQL.")] = 1,
) -> None:
    """Start the gRPC server, and Envoy in front of it."""
    from atende_engine.core.settings import Settings
    from atende_server import serving

    settings = Settings(data_dir=data_dir) if data_dir else Settings()
    serving.serve(settings, host=host, port=port, local=local, grpc_only=grpc_only, workers=workers)


def envoy_config(
    folder: Annotated[Path, typer.Argument(help="Where to write envoy.yaml and atende.pb.")],
    host: Host = "127.0.0.1",
    port: Port = 8080,
    replica: Annotated[
        list[str] | None,
        typer.Option(
            help="HOST:PORT of an `atende serve --grpc-only`. Repeat it, or give a name with several addresses.",
            show_default=_LONE_REPLICA,
        ),
    ] = None,
) -> None:
    """Write the configuration for your own Envoy."""
    from atende_server.address import Address
    from atende_server.envoy import write_config

    replicas = replica or [_LONE_REPLICA]
    config = write_config(folder, listener=Address.resolve(host, port), upstream=replicas)
    typer.echo(f"Wrote {config}. In that folder, run `envoy -c {config.name}`,")
    typer.echo(f"with `atende serve --grpc-only` at {', '.join(replicas)}.")
