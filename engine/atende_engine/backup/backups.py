"""Backing up and restoring the store that the settings name. Both block, and are for a process of their own."""

from contextlib import AbstractContextManager
from pathlib import Path

from atende_engine.backup import postgres, sqlite
from atende_engine.backup.archive import ArchiveWriter, Header, reading, writing
from atende_engine.core.clock import Clock, system_clock, timestamp
from atende_engine.core.errors import Invalid, NotFound
from atende_engine.core.settings import Settings
from atende_engine.storage.versions import migrations_after
from atende_engine.tenancy.secrets import SECRET_KEY_FILE, Vault


def back_up(settings: Settings, file: Path, clock: Clock = system_clock) -> int:
    """Write the store as it is at one moment, whether or not it is being served. Gives the number of rows."""
    if file.exists():
        _check_replaceable(file)

    def begin(version: int) -> AbstractContextManager[ArchiveWriter]:
        if not version:
            raise NotFound("the database holds no installation of atende")
        migrations_after(version)  # Refuses a newer format, of which we cannot know what to leave out.
        if not (key_check := _key_check(settings)):
            raise Invalid("set ATENDE_SECRET_KEY as the server has it, so that a restore can tell the right key")
        header = Header(kind="atende backup", version=version, created_at=timestamp(clock()), key_check=key_check)
        return writing(file, header)

    if settings.database_url:
        return postgres.dump(settings.database_url.get_secret_value(), begin)
    return sqlite.dump(settings.data_dir, begin)


def restore(settings: Settings, file: Path, *, lost_key: bool = False) -> int:
    """Fill a store that was never used, and bring it to the newest format: all of it, or none. Gives the rows."""
    with reading(file) as reader:
        migrations_after(reader.header.version)  # Refuses a newer format.
        if not lost_key and _key_check(settings) != reader.header.key_check:
            raise Invalid(
                "this backup needs the secret key of the server that it came from: set ATENDE_SECRET_KEY to that "
                f"server's, or to the text of the file {SECRET_KEY_FILE} in its data folder. If the key is gone, "
                "--lost-key restores all but the stored secrets"
            )
        if settings.database_url:
            postgres.load(settings.database_url.get_secret_value(), reader)
        else:
            sqlite.load(settings.data_dir, reader)
        return reader.rows


def _check_replaceable(file: Path) -> None:
    try:
        with reading(file):
            pass
    except Invalid:
        raise Invalid(f"{file} exists and is not a backup; choose another name") from None


def _key_check(settings: Settings) -> str | None:
    kept = settings.data_dir / SECRET_KEY_FILE
    if settings.secret_key:
        return Vault(settings.secret_key.get_secret_value()).sign("backup")
    return Vault(kept.read_text(encoding="utf-8").strip()).sign("backup") if kept.exists() else None
