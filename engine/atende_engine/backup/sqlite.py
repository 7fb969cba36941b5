"""Backing up and restoring a data folder's database."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from atende_engine.backup.archive import DROP_LEASES, ArchiveReader, Begin, TableHeading, in_order, replacing
from atende_engine.core.errors import Conflict, Invalid, NotFound, Unavailable
from atende_engine.storage.sqlite import FILE_NAME
from atende_engine.storage.versions import migrations_after


def dump(folder: Path, begin: Begin) -> int:
    if not (folder / FILE_NAME).exists():
        raise NotFound(f"there is no database in {folder}")
    with _connected(folder / FILE_NAME) as connection:
        connection.execute("BEGIN")  # In WAL mode, all that follows reads one moment and holds up no writer.
        tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        referred = 'SELECT "table" FROM pragma_foreign_key_list(?)'
        parents = {table: [parent for (parent,) in connection.execute(referred, [table])] for (table,) in tables}
        with begin(connection.execute("PRAGMA user_version").fetchone()[0]) as writer:
            for table in in_order(parents):
                rows = connection.execute(f'SELECT * FROM "{table}"')
                writer.write_heading(TableHeading(table=table, columns=[column[0] for column in rows.description]))
                for row in rows:
                    writer.write_row(row)
            return writer.rows


def load(folder: Path, reader: ArchiveReader) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with FileLock(folder / "server.lock", blocking=False):
            if any(folder.glob(f"{FILE_NAME}*")):  # A log left without its database would be played onto the new one.
                raise Conflict(f"{folder} already has a database; restore into a new data folder")
            for leftover in folder.glob(f".{FILE_NAME}.*"):  # A killed restore's draft, which no erasure would reach.
                shutil.rmtree(leftover)
            with replacing(folder / FILE_NAME) as draft, _connected(draft) as connection:
                _fill(connection, reader)
    except Timeout:
        raise Conflict(f"a server is using {folder}; restore into a new data folder") from None


def _fill(connection: sqlite3.Connection, reader: ArchiveReader) -> None:
    connection.executescript("PRAGMA synchronous = OFF; PRAGMA secure_delete = ON")  # The draft is synced as a whole.
    for version, script in migrations_after(0):
        connection.executescript(f"{script}; PRAGMA user_version = {version}")
        if version == reader.header.version:
            _insert(connection, reader)
    connection.execute(DROP_LEASES)


def _insert(connection: sqlite3.Connection, reader: ArchiveReader) -> None:
    # A record may come before its lead, so references are checked at the end.
    connection.execute("BEGIN")
    for heading, rows in reader.tables():
        blanks = ", ".join("?" for _ in heading.columns)
        connection.executemany(f'INSERT INTO "{heading.table}" ({heading.listed}) VALUES ({blanks})', rows)
    if broken := connection.execute("PRAGMA foreign_key_check").fetchone():
        raise Invalid(f"a row of {broken[0]} refers to one of {broken[2]} that is missing; nothing was restored")
    connection.commit()
    connection.execute("PRAGMA foreign_keys = ON")


@contextmanager
def _connected(file: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(file, isolation_level=None)) as connection:
            yield connection
    except sqlite3.Error as error:
        raise Unavailable(f"the database failed: {error}") from error
