"""Opening the store that the settings choose."""

from contextlib import AbstractAsyncContextManager

from atende_engine.core.errors import Invalid
from atende_engine.core.settings import Settings
from atende_engine.storage.database import Database
from atende_engine.storage.sqlite import open_sqlite


def open_store(settings: Settings) -> AbstractAsyncContextManager[Database]:
    if not settings.database_url:
        return open_sqlite(settings.data_dir)
    if not settings.secret_key:
        raise Invalid("ATENDE_SECRET_KEY: is required with ATENDE_DATABASE_URL, and must be the same on every replica")
    from atende_engine.storage.postgres import open_postgres

    return open_postgres(settings.database_url.get_secret_value(), settings.database_writers)
