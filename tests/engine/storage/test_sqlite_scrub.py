import asyncio
import os
import sqlite3
import struct
import sys
from contextlib import closing
from random import Random

import pytest

from atende_engine.core.errors import Unavailable
from atende_engine.storage import sqlite_scrub
from atende_engine.storage.database import Statement, sql
from atende_engine.storage.sqlite import FILE_NAME, open_sqlite

PUT = "INSERT INTO notes (key, text) VALUES (?, ?)"
NOTES = "CREATE TABLE notes (key TEXT PRIMARY KEY, text TEXT)"
INDEX = "INSERT INTO spotlight (rowid, text) VALUES (?, ?)"
FORGET = "INSERT INTO spotlight (spotlight, rowid, text) VALUES ('delete', ?, ?)"


@pytest.fixture(autouse=True)
def smallest_steps(monkeypatch):
    monkeypatch.setattr(sqlite_scrub, "STEP_SECONDS", 0)


def copies(folder, word=b"uiabofrito"):
    return sum(file.read_bytes().count(word) for file in folder.glob(f"{FILE_NAME}*"))


def notes(random, count, *words):
    """Of all sizes, so that pages split and overflow. The bytes 2, 5, 10 and 13 start some of the overflow pages."""
    for _ in range(count):
        word = random.choice(words)
        size = random.choice([1, 5, 20, 20, 20, 700])
        yield f"{random.random()}{word}{'x' * random.randrange(200)}", f"{word}\2\5\n\r" * size


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
async def test_a_scrub_between_other_commits_leaves_no_deleted_byte_and_every_other_row(tmp_path, seed):
    random = Random(seed)
    rows = list(notes(random, 4000, "quiabofrito", "fica", "fica"))
    kept = {key: text for key, text in rows if "fica" in key}
    async with open_sqlite(tmp_path) as db:
        await db.commit("loja", sql(NOTES), Statement(PUT, rows))
        await db.commit("loja", sql("DELETE FROM notes WHERE key LIKE '%quiabofrito%'"))

        scrub, commits = asyncio.create_task(db.scrub()), 0
        while not scrub.done():
            more, gone = dict(notes(random, 20, "fica")), random.sample(list(kept), 10)
            delete = Statement("DELETE FROM notes WHERE key = ?", [(key,) for key in gone])
            await db.commit("loja", Statement(PUT, list(more.items())), delete)
            kept = {key: text for key, text in (kept | more).items() if key not in gone}
            commits += 1
        await scrub
        await db.commit("loja", sql("UPDATE notes SET key = key || '', text = replace(text, 'x', 'y')"))

        assert commits > 10
        assert dict(map(tuple, await db.fetch("SELECT * FROM notes"))) == kept
        assert [tuple(row) for row in await db.fetch("PRAGMA integrity_check")] == [("ok",)]
        assert copies(tmp_path) == 0


async def test_a_page_that_the_writer_has_cached_does_not_bring_deleted_bytes_back(tmp_path):
    rows = [(f"{n * 7919 % 4001:04}{'fica' if n % 4 else 'quiabofrito'}{'x' * (n % 300)}", "a") for n in range(2000)]
    async with open_sqlite(tmp_path) as db:
        await db.commit("loja", sql(f"{NOTES} WITHOUT ROWID"), Statement(PUT, rows))
        await db.commit("loja", sql("DELETE FROM notes WHERE key LIKE '%quiabofrito%'"))
        await db.scrub()
        await db.commit("loja", sql("UPDATE notes SET text = 'b'"))
        assert copies(tmp_path) == 0


@pytest.mark.slow
@pytest.mark.parametrize("size", [1, 30, 3000])
async def test_the_search_index_keeps_no_deleted_word_however_often_it_is_scrubbed(tmp_path, size):
    random, numbers = Random(size), iter(range(10**9))

    def entries(count, word):
        return [(next(numbers), f"{word} {random.getrandbits(60):x}") for _ in range(count)]

    async with open_sqlite(tmp_path) as db:
        for _ in range(12):
            hers = entries(random.randint(1, size), "quiabofrito")
            for rows in random.sample([hers, *(entries(size, "fica") for _ in range(3))], 4):
                await db.commit("loja", Statement(INDEX, rows if rows is hers or random.random() < 0.3 else []))
            await db.commit("loja", Statement(FORGET, hers))
            scrub = asyncio.create_task(db.scrub())
            for _ in range(random.choice([0, 9])):
                await db.commit("loja", Statement(INDEX, entries(1, "fica")))
            await scrub
            assert copies(tmp_path) == 0


async def test_a_scrub_says_so_while_another_program_reads_and_works_after_it(tmp_path):
    async with open_sqlite(tmp_path) as db:
        await db.commit("loja", sql(NOTES), sql(PUT, "a", "quiabofrito"))
        with closing(sqlite3.connect(tmp_path / FILE_NAME, isolation_level=None)) as backup:
            backup.executescript("BEGIN; SELECT * FROM notes")
            await db.commit("loja", sql("DELETE FROM notes"))
            with pytest.raises(Unavailable, match="backup"):
                await db.scrub()
            assert backup.execute("SELECT text FROM notes").fetchall() == [("quiabofrito",)]
        await db.scrub()
        assert copies(tmp_path) == 0


async def test_a_file_that_was_written_without_secure_delete_is_rewritten_when_it_is_opened(tmp_path):
    with closing(sqlite3.connect(tmp_path / FILE_NAME, isolation_level=None)) as old:
        old.executescript(f"PRAGMA secure_delete = OFF; {NOTES}")
        old.execute(PUT, ("a", "quiabofrito" * 5000))
        old.execute("DELETE FROM notes")
    assert copies(tmp_path)

    async with open_sqlite(tmp_path):
        assert copies(tmp_path) == 0


async def test_a_database_that_is_a_link_to_another_folder_is_scrubbed(tmp_path):
    async with open_sqlite(tmp_path / "disk") as db:
        await db.commit("loja", sql(NOTES), sql(PUT, "a", "quiabofrito"))
    (tmp_path / FILE_NAME).symlink_to(tmp_path / "disk" / FILE_NAME)

    async with open_sqlite(tmp_path) as db:
        await db.commit("loja", sql("DELETE FROM notes"))
        await db.scrub()

        assert copies(tmp_path / "disk") == 0


async def littered(folder, rows):
    """Stores the rows that stay, after free pages, with an erased word in the unallocated middle of every leaf."""
    async with open_sqlite(folder) as db:
        await db.commit("loja", sql("CREATE TABLE early AS SELECT zeroblob(1000000)"))
        await db.commit("loja", sql(NOTES), Statement(PUT, rows), sql("DROP TABLE early"))
    pages = bytearray((folder / FILE_NAME).read_bytes())
    for page in range(0, len(pages), 4096):
        cells, content_start = struct.unpack_from(">HH", pages, page + 3)
        if pages[page] in (10, 13) and content_start - 8 - 2 * cells > 100:
            middle = page + 8 + 2 * cells + 50
            pages[middle : middle + 11] = b"quiabofrito"
    (folder / FILE_NAME).write_bytes(pages)
    assert copies(folder) > 100


async def test_a_page_that_moves_to_where_the_scrub_has_been_is_scrubbed_too(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite_scrub, "_PAGES_AT_ONCE", 450)
    random = Random(1)
    await littered(tmp_path, [(f"{random.random()}{'x' * 300}", "a" * 300) for _ in range(3000)])
    grow = "UPDATE notes SET text = text || text || text || text WHERE rowid % 40 = ?"

    async with open_sqlite(tmp_path) as db:
        scrub, commits = asyncio.create_task(db.scrub()), 0
        while not scrub.done():
            await db.commit("loja", sql(grow, commits))
            commits += 1
        await scrub

        assert copies(tmp_path) == 0


async def test_a_scrub_writes_no_byte_in_use_and_ends_with_both_files_on_disk(tmp_path, monkeypatch):
    """A power cut may leave anything in the bytes that were being written, and undo what was not synced."""
    rows = [(f"{n * 7919 % 4001:04}{'x' * 300}", "a" * 300) for n in range(1000)]
    await littered(tmp_path, rows)
    pwrite, fsync, synced = os.pwrite, os.fsync, set()

    def garbled(descriptor, data, offset):
        synced.clear()
        return pwrite(descriptor, b"\xa5" * len(data), offset)

    monkeypatch.setattr(os, "pwrite", garbled)
    monkeypatch.setattr(os, "fsync", lambda descriptor: (fsync(descriptor), synced.add(os.fstat(descriptor).st_ino)))
    async with open_sqlite(tmp_path) as db:
        await db.scrub()
        assert synced == {(tmp_path / f"{FILE_NAME}{end}").stat().st_ino for end in ("", "-wal")}

    async with open_sqlite(tmp_path) as db:
        assert [tuple(row) for row in await db.fetch("PRAGMA integrity_check")] == [("ok",)]
        assert [tuple(row) for row in await db.fetch("SELECT * FROM notes")] == rows


SCRUB_AND_DIE = f"""
import asyncio, itertools, os, pathlib, signal, sys
from atende_engine.storage import sqlite_scrub
from atende_engine.storage.database import sql
from atende_engine.storage.sqlite import open_sqlite

sqlite_scrub.STEP_SECONDS, pwrite, writes = 0, os.pwrite, itertools.count(1)

def dying(descriptor, data, offset):
    if next(writes) < int(sys.argv[2]):
        return pwrite(descriptor, data, offset)
    pwrite(descriptor, data[: len(data) // 2], offset)
    os.kill(os.getpid(), signal.SIGKILL)

async def main():
    async with open_sqlite(pathlib.Path(sys.argv[1])) as db:
        os.pwrite = dying
        scrub = asyncio.create_task(db.scrub())
        while not scrub.done():
            await db.commit("loja", sql({PUT!r}, key := os.urandom(150).hex(), "b"))
            print(key, flush=True)

asyncio.run(main())
"""


@pytest.mark.slow
async def test_a_kill_in_the_middle_of_a_scrub_loses_nothing_and_the_next_scrub_finishes(tmp_path):
    random = Random(2)
    kept = {f"{random.random()}{'x' * 300}": "a" * 300 for _ in range(3000)}
    await littered(tmp_path, list(kept.items()))

    for last_write in (1, 7, 60, 150, 200):
        arguments = sys.executable, "-c", SCRUB_AND_DIE, tmp_path, str(last_write)
        child = await asyncio.create_subprocess_exec(*arguments, stdout=asyncio.subprocess.PIPE)
        kept |= dict.fromkeys((await child.communicate())[0].decode().split(), "b")
        assert child.returncode == -9
    assert copies(tmp_path)

    async with open_sqlite(tmp_path) as db:
        assert [tuple(row) for row in await db.fetch("PRAGMA integrity_check")] == [("ok",)]
        assert kept.items() <= dict(map(tuple, await db.fetch("SELECT * FROM notes"))).items()
        await db.scrub()
        assert copies(tmp_path) == 0
