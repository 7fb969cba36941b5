"""The backup file: gzipped JSON lines. A header, then each table's heading and its rows, then a count of them all.

It holds every table, so that a new one is covered, but for those that are named here."""

import gzip
import json
import os
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from graphlib import TopologicalSorter
from io import BufferedIOBase, BufferedWriter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from atende_engine.core.errors import Invalid, Unavailable
from atende_engine.storage.database import Value

LEFT_OUT = ("leases", "spotlight", "sqlite_")
"""How the names start of tables that belong to one store. Triggers rebuild the search index as rows come in."""

DROP_LEASES = "UPDATE runs SET lease_until = '' WHERE lease_until <> ''"

Identifier = Annotated[str, Field(pattern=r"^[a-z_][a-z0-9_]*$")]
Rows = Iterator[Sequence[Value]]


def in_order(parents: Mapping[str, Sequence[str]]) -> list[str]:
    """The tables to copy, each after those that it refers to."""
    graph = {table: sorted(set(parents[table]) - {table}) for table in sorted(parents)}
    return [table for table in TopologicalSorter(graph).static_order() if not table.startswith(LEFT_OUT)]


class Header(BaseModel):
    kind: Literal["atende backup"]
    version: int = Field(ge=1)
    """The stored format's: the number of the last migration."""
    created_at: str
    key_check: str
    """Tells whether a secret key is the installation's, and does not give it away."""


class TableHeading(BaseModel):
    table: Identifier
    columns: list[Identifier]

    @property
    def listed(self) -> str:
        """The columns as SQL."""
        return ", ".join(f'"{column}"' for column in self.columns)


class ArchiveWriter:
    def __init__(self, stream: BufferedIOBase) -> None:
        self._stream = stream
        self.rows = 0

    def write(self, line: object) -> None:
        self._stream.write(json.dumps(line, ensure_ascii=False, default=_packed).encode() + b"\n")

    def write_heading(self, heading: TableHeading) -> None:
        self.write(heading.model_dump())

    def write_row(self, row: Sequence[Value]) -> None:
        self.write(list(row))
        self.rows += 1


Begin = Callable[[int], AbstractContextManager[ArchiveWriter]]
"""Starts the backup of a store that has this format."""


class ArchiveReader:
    def __init__(self, stream: BufferedIOBase, file: Path) -> None:
        self._stream = stream
        self._file = file
        self._ahead: Any = None
        self.rows = 0
        with self._checked():
            self.header = Header.model_validate_json(stream.readline(4096))

    def tables(self) -> Iterator[tuple[TableHeading, Rows]]:
        """Each table after those that it refers to. Only the end tells that all of it was sound."""
        with self._checked():
            self._advance()
            while self._ahead != {"rows": self.rows}:
                heading = TableHeading.model_validate(self._ahead)
                yield heading, self._rows()
            if self._stream.read(1):  # Reading past the end is also what makes gzip check its sum.
                raise ValueError

    def _rows(self) -> Rows:
        with self._checked():
            while isinstance(self._advance(), list):
                self.rows += 1
                yield [b64decode(value["base64"]) if isinstance(value, dict) else value for value in self._ahead]

    def _advance(self) -> object:
        self._ahead = json.loads(self._stream.readline())
        return self._ahead

    @contextmanager
    def _checked(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, KeyError, EOFError, zlib.error, gzip.BadGzipFile):
            raise Invalid(f"{self._file} is cut short, damaged or not a backup; nothing was restored") from None


def _packed(value: bytes) -> dict[str, str]:
    return {"base64": b64encode(value).decode()}


@contextmanager
def reading(file: Path) -> Iterator[ArchiveReader]:
    with gzip.open(file) as stream:
        yield ArchiveReader(stream, file)


@contextmanager
def writing(file: Path, header: Header) -> Iterator[ArchiveWriter]:
    try:
        with (
            replacing(file) as draft,
            draft.open("wb") as plain,
            BufferedWriter(gzip.GzipFile("", "wb", compresslevel=6, fileobj=plain)) as stream,
        ):
            writer = ArchiveWriter(stream)
            writer.write(header.model_dump())
            yield writer
            writer.write({"rows": writer.rows})
    except OSError as error:
        raise Unavailable(f"cannot write {file}: {error.strerror}") from None


@contextmanager
def replacing(file: Path) -> Iterator[Path]:
    """A private, empty draft, which takes the place of `file` once the block has ended well and it is on disk."""
    with TemporaryDirectory(prefix=f".{file.name}.", dir=file.parent) as folder:
        draft = Path(folder) / "draft"
        draft.touch(mode=0o600)
        yield draft
        _sync(draft)
        draft.replace(file)
    _sync(file.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
