import asyncio
import sqlite3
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
