import asyncio
import gzip
import json

import pytest

from atende_engine.backup import archive
from atende_engine.backup.backups import back_up, restore
from atende_engine.core.errors import Conflict, Invalid, NotFound, Unavailable
from atende_engine.engine import open_engine
from atende_engine.storage.database import NO_CUSTOMER, sql
from atende_engine.storage.stores import open_store
from atende_engine.tenancy.keys import NewKey, Scope
from tests.stored import sample


@pytest.fixture
def file(tmp_path):
    return tmp_path / "atende.backup"


def contents(file):
    with archive.reading(file) as reader:
        return {
            heading.table: sorted((dict(zip(heading.columns, row, strict=True)) for row in rows), key=repr)
            for heading, rows in reader.tables()
        }


def lines():
    return [json.loads(line) for line in gzip.decompress(sample.NEWEST.read_bytes()).splitlines()]


def packed(lines):
    return gzip.compress("".join(f"{json.dumps(line)}\n" for line in lines).encode())


def written(file, tables, version):
    with archive.writing(file, archive.Header(**lines()[0] | {"version": version})) as writer:
        for table, rows in tables.items():
            writer.write_heading(archive.TableHeading(table=table, columns=list(rows[0])))
            for row in rows:
                writer.write_row(list(row.values()))
    return file


def test_every_row_moves_from_sqlite_to_the_store_and_back(new_folder, unused, file):
    tables = contents(sample.NEWEST)
    tables["messages"][0]["text"] = "nulo \0, \1\1, \u2028 e\n😀"
    tables["records"].sort(key=lambda record: not record["lead_id"])  # Each before its lead.
    tables["runs"][0]["lease_until"] = "2999"
    written(file, tables, lines()[0]["version"])
    expected = contents(file)
    expected["runs"] = contents(sample.NEWEST)["runs"]

    for settings in (new_folder(), unused(), new_folder()):
        assert restore(settings, file) == back_up(settings, file)
        assert contents(file) == expected
    assert file.stat().st_mode & 0o777 == (settings.data_dir / "atende.db").stat().st_mode & 0o777 == 0o600


async def test_a_key_made_while_serving_works_after_a_move(unused, new_folder, embedder, file):
    old, new = unused(), new_folder()
    await asyncio.to_thread(restore, old, sample.NEWEST)
    async with open_engine(old, {}, embedder=embedder, clock=sample.clock) as engine:
        key = await engine.tenancy.keys.create(NewKey(customer_id="loja", scopes=list(Scope)))
        await asyncio.to_thread(back_up, old, file)

    await asyncio.to_thread(restore, new, file)
    async with open_engine(new, {}, embedder=embedder, clock=sample.clock) as engine:
        assert (await engine.tenancy.keys.authenticate(key.token)).customer_id == "loja"


async def test_a_backup_is_of_one_moment_and_holds_up_no_writer(unused, file, monkeypatch):
    settings, loop, write_row = unused(), asyncio.get_running_loop(), archive.ArchiveWriter.write_row
    await asyncio.to_thread(restore, settings, sample.NEWEST)
    async with open_store(settings) as db:

        def write_after_a_change(writer, row):
            if not writer.rows:
                asyncio.run_coroutine_threadsafe(db.commit(NO_CUSTOMER, sql("DELETE FROM steps")), loop).result(5)
            write_row(writer, row)

        monkeypatch.setattr(archive.ArchiveWriter, "write_row", write_after_a_change)
        await asyncio.to_thread(back_up, settings, file)
        assert not await db.fetch("SELECT * FROM steps")
    assert contents(file) == contents(sample.NEWEST)


def test_a_damaged_file_is_refused_and_the_store_stays_new(unused, file):
    settings, sound = unused(), sample.NEWEST.read_bytes()
    middle = len(sound) // 2
    for damaged in (
        b"",
        b"name,phone\n",
        sound[:middle],
        sound[:-1],
        sound[:-8] + bytes(4) + sound[-4:],
        sound[:middle] + bytes([sound[middle] ^ 1]) + sound[middle + 1 :],
        packed(lines()[:-1]),
        packed(lines()[:-2] + lines()[-1:]),
    ):
        file.write_bytes(damaged)
        with pytest.raises(Invalid, match="cut short, damaged or not a backup"):
            restore(settings, file)
    assert restore(settings, sample.NEWEST)


def test_a_store_in_use_is_left_as_it_is(unused, file):
    settings = unused()
    restore(settings, sample.NEWEST)
    with pytest.raises(Conflict, match="restore into a new"):
        restore(settings, sample.NEWEST)
    back_up(settings, file)
    assert contents(file) == contents(sample.NEWEST)


def test_an_older_format_is_migrated_and_a_newer_one_refused(unused, file):
    settings, newest = unused(), lines()[0]["version"]
    old = {"customers": [{"id": "a", "customer_id": "a", "revision": 1, "created_at": "2026", "body": "{}"}]}
    with pytest.raises(Unavailable, match="upgrade atende"):
        restore(settings, written(file, old, newest + 1))

    restore(settings, written(file, old, 1))
    back_up(settings, file)
    assert contents(file).keys() == contents(sample.NEWEST).keys()
    assert [customer["id"] for customer in contents(file)["customers"]] == ["a"]


@pytest.mark.parametrize("key", [None, "another"])
def test_a_restore_names_the_key_that_it_needs(new_folder, key):
    settings = new_folder(secret_key=key)
    with pytest.raises(Invalid, match="set ATENDE_SECRET_KEY to that server's"):
        restore(settings, sample.NEWEST)
    assert restore(settings, sample.NEWEST, lost_key=True)
    assert sample.SECRET_KEY not in str(lines())


def test_a_backup_that_fails_leaves_what_was_there(unused, file, monkeypatch):
    settings = unused()
    with pytest.raises(NotFound):
        back_up(settings, file)
    restore(settings, sample.NEWEST)
    file.write_text("notes")
    with pytest.raises(Invalid, match="is not a backup"):
        back_up(settings, file)

    def full(*_):
        raise OSError(28, "No space left on device")

    file.write_bytes(sample.NEWEST.read_bytes())
    monkeypatch.setattr(gzip.GzipFile, "write", full)
    with pytest.raises(Unavailable, match="No space left"):
        back_up(settings, file)
    assert file.read_bytes() == sample.NEWEST.read_bytes()
    assert [path for path in file.parent.iterdir() if file.name in path.name] == [file]
