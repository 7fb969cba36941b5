"""The `atende` command."""

import typer

from atende_server.cli.server_commands import envoy_config, serve

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(serve)
app.command()(envoy_config)
