"""`atende backup` and `atende restore`. They work on the store itself, so they take the server's settings."""

from pathlib import Path
from typing import Annotated

import typer

DataDir = Annotated[Path | None, typer.Option(help="The data folder.", show_default="ATENDE_DATA_DIR, or .atende")]


def backup(file: Annotated[Path, typer.Argument(help="Where to write it.")], data_dir: DataDir = None) -> None:
    """Copy the whole installation to a file, even while it serves."""
    from atende_engine.backup import backups
    from atende_engine.core.settings import Settings
    from atende_engine.tenancy.secrets import SECRET_KEY_FILE

    settings = Settings(data_dir=data_dir) if data_dir else Settings()
    typer.echo(f"Wrote {backups.back_up(settings, file):,} rows to {file}.")
    key = "ATENDE_SECRET_KEY" if settings.secret_key else settings.data_dir / SECRET_KEY_FILE
    typer.echo(f"Keep a copy of {key} too: the backup does not hold it, and a restore needs it.")


def restore(
    file: Annotated[Path, typer.Argument(help="What `atende backup` wrote.")],
    data_dir: DataDir = None,
    lost_key: Annotated[
        bool, typer.Option("--lost-key", help="Go on without the secret key; stored secrets will be unreadable.")
    ] = False,
) -> None:
    """Fill a new data folder, or a new PostgreSQL database, from a backup."""
    from atende_engine.backup import backups
    from atende_engine.core.settings import Settings

    settings = Settings(data_dir=data_dir) if data_dir else Settings()
    typer.echo(f"Restored {backups.restore(settings, file, lost_key=lost_key):,} rows.")
    if lost_key:
        typer.echo("Give credentials and external agents their secrets again, and make webhooks anew.")
    elif settings.secret_key:
        typer.echo("Serve it with this same ATENDE_SECRET_KEY.")
