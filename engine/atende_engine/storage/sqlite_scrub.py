"""Ridding SQLite's files of deleted data, in steps that each hold the writer for a moment.

`secure_delete` zeroes a row where it lies. It misses the copies that the row left when it moved between pages, which
are in the unallocated middle of a b-tree page (sqlite.org/fileformat2.html, section 1.6). No SQL reaches those bytes
but VACUUM, which holds the writer for the whole file, so they are zeroed in the file itself. SQLite never reads them,
so a reader or a crash may find anything there. No other byte is written, and SQLite itself counts on a power cut to
damage only the bytes that were being written (SQLITE_IOCAP_POWERSAFE_OVERWRITE).
"""

import os
import sqlite3
import struct
import time
from pathlib import Path

STEP_SECONDS = 0.05

_MARK = 0x61746E64
"""The `application_id` of a file that has had `secure_delete` since it was last rewritten."""
_HEADER_SIZES = {2: 12, 5: 12, 10: 8, 13: 8}
"""By the first byte of a b-tree page."""
_MOST_PAGES = 2**25
"""Other pages start with a page's number, whose first byte is 0 or 1 in a file with fewer pages than this."""
_PAGES_AT_ONCE = 64
_LOG_HEADER_BYTES, _FRAME_HEADER_BYTES = 32, 24
_CHECKPOINT_PAGES = 1000
"""SQLite's default."""


def rewrite_once(connection: sqlite3.Connection) -> None:
    """A file that was restored or written without `secure_delete` may have deleted bytes anywhere."""
    if _setting(connection, "application_id") != _MARK:
        connection.executescript(f"VACUUM; PRAGMA application_id = {_MARK}; PRAGMA wal_checkpoint(TRUNCATE)").close()


def begin_merge(connection: sqlite3.Connection) -> None:
    """The search index keeps a deleted word until all its segments are merged into one."""
    # With a higher `usermerge`, a few new segments would pass for the end of the merge.
    connection.execute("INSERT INTO spotlight (spotlight, rank) VALUES ('usermerge', 2)")
    connection.execute("INSERT INTO spotlight (spotlight, rank) VALUES ('merge', -1)")


def merge_some(connection: sqlite3.Connection) -> bool:
    """Whether more may be left."""
    until = time.monotonic() + STEP_SECONDS
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        while True:
            before = connection.total_changes
            connection.execute("INSERT INTO spotlight (spotlight, rank) VALUES ('merge', 32)")
            is_done = connection.total_changes - before < 2
            if is_done or time.monotonic() >= until:
                return not is_done


class LogInUse(Exception):
    """A read keeps the log from being emptied."""


class DatabaseFile:
    """Close it only after the connections: closing any descriptor of a file drops the process's locks on it."""

    def __init__(self, path: Path) -> None:
        self._descriptor = os.open(path, os.O_RDWR)
        self._log = Path(f"{path.resolve()}-wal")  # SQLite follows links.
        self._rewritten: set[int] = set()
        """The offsets of the pages that commits have written since the last step.

        SQLite swaps the numbers of neighbouring pages, so one that is yet to be zeroed can move to where that is done.
        """

    def close(self) -> None:
        os.close(self._descriptor)

    def sync(self) -> None:
        """SQLite does not sync the log when it empties it, so a power cut could bring its pages back."""
        os.fsync(self._descriptor)
        with self._log.open("rb") as log:  # SQLite holds no lock on this file.
            os.fsync(log.fileno())

    def zero_some(self, writer: sqlite3.Connection, start: int) -> int | None:
        """Goes on from the offset `start`, and gives the next one, or None at the end. Then `end_zeroing`."""
        page_size = _setting(writer, "page_size")
        writer.execute("PRAGMA wal_autocheckpoint = 0").close()  # The log must show every page written between steps.
        self._rewritten |= self._offsets_in_log(page_size, before=start)
        if _setting(writer, "auto_vacuum") or _setting(writer, "page_count") >= _MOST_PAGES:
            writer.execute("VACUUM")  # Its b-tree pages cannot be told from the others.
            if _empty_log(writer):
                return None
        elif _empty_log(writer):
            try:
                with writer:
                    # With this lock and an empty log, the file is the whole database, and nobody else changes it.
                    writer.execute("BEGIN IMMEDIATE")
                    if not self._log.stat().st_size:
                        return self._zero_from(start, page_size)
            finally:
                writer.execute("PRAGMA shrink_memory")  # Or it would write its cached copy of a page back.
        raise LogInUse

    def end_zeroing(self, writer: sqlite3.Connection) -> None:
        self._rewritten.clear()
        writer.execute(f"PRAGMA wal_autocheckpoint = {_CHECKPOINT_PAGES}").close()

    def _offsets_in_log(self, page_size: int, before: int) -> set[int]:
        """Each frame of the log starts with its page's number, from 1."""
        with self._log.open("rb") as log:
            frames = range(_LOG_HEADER_BYTES, os.fstat(log.fileno()).st_size, _FRAME_HEADER_BYTES + page_size)
            offsets = ((int.from_bytes(os.pread(log.fileno(), 4, frame)) - 1) * page_size for frame in frames)
            return {offset for offset in offsets if 0 <= offset < before}

    def _zero_from(self, start: int, page_size: int) -> int | None:
        until = time.monotonic() + STEP_SECONDS
        while self._rewritten:
            self._zero_pages(self._rewritten.pop(), 1, page_size)
        while size := self._zero_pages(start, _PAGES_AT_ONCE, page_size):
            start += size
            if time.monotonic() >= until:
                return start
        return None

    def _zero_pages(self, offset: int, count: int, page_size: int) -> int:
        """Gives how many bytes it went through. The first page, which has only the schema, starts with a letter."""
        pages = os.pread(self._descriptor, count * page_size, offset)
        for page in range(0, len(pages), page_size):
            if header_size := _HEADER_SIZES.get(pages[page]):
                cells, content_start = struct.unpack_from(">HH", pages, page + 3)
                start, end = page + header_size + 2 * cells, page + (content_start or 65536)
                if start < end <= page + page_size and pages[start:end] != (zeros := bytes(end - start)):
                    self._write(zeros, offset + start)
        return len(pages)

    def _write(self, data: bytes, offset: int) -> None:
        if os.pwrite(self._descriptor, data, offset) < len(data):
            raise OSError("a write was cut short")


def _empty_log(writer: sqlite3.Connection) -> bool:
    usual = _setting(writer, "busy_timeout")
    writer.execute(f"PRAGMA busy_timeout = {int(2 * STEP_SECONDS * 1000)}").close()
    try:
        return not writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0]["busy"]
    finally:
        writer.execute(f"PRAGMA busy_timeout = {usual}").close()


def _setting(connection: sqlite3.Connection, name: str) -> int:
    return int(connection.execute(f"PRAGMA {name}").fetchall()[0][0])
