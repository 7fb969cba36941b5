"""The `atende` command."""

from typing import Annotated, Any

import typer

from atende_server.cli import backup_commands, commands, server_commands


class _Program(typer.Typer):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().__call__(*args, **kwargs)
        except Exception as error:
            from atende_server.cli.terminal import report_failure

            report_failure(error)
            raise SystemExit(1) from None


_models = typer.Typer(help="Check or download the models.", no_args_is_help=True)
_models.command()(commands.pull)
_models.command()(commands.check)

app = _Program(
    help="Conversational agents, self-hosted. Client commands find their server by ATENDE_URL and ATENDE_TOKEN.",
    no_args_is_help=True,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"atende {version('atende')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


app.command()(commands.demo)
app.command()(commands.init)
app.command()(server_commands.serve)
app.command()(commands.apply)
app.command("import")(commands.import_)
app.command()(commands.ask)
app.command()(commands.chat)
app.command("test")(commands.play_scenarios)
app.command()(commands.save_scenario)
app.command()(commands.eval_router)
app.command()(server_commands.envoy_config)
app.command()(backup_commands.backup)
app.command()(backup_commands.restore)
app.add_typer(_models, name="models")
