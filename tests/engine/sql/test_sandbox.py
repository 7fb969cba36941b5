import asyncio
import json
from types import SimpleNamespace

import pytest

from atende_engine.core.errors import Invalid, TooLarge
from atende_engine.sql.copies import Copies, History, SourceTable, SqlColumn
from atende_engine.sql.query import Query
from atende_engine.sql.sandbox import AT_ONCE, Sandbox

COUNTING = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"
PEOPLE = [{"name": "JOÃO", "tags": ["a", "b"]}, {"name": "Conceição", "Tags": ["c"]}, {"name": "100%"}]


def audience(customer="a", end_user=None):
    return SimpleNamespace(customer=SimpleNamespace(id=customer), end_user=end_user)


class People:
    def __init__(self, name="people"):
        self.scans = 0
        self.revision = 1
        history = History(self.version, self.changes)
        self.source = SourceTable(name, "", [SqlColumn("name")], self.pages, history, takes_further_fields=True)

    async def version(self):
        return self.revision

    async def changes(self, old, new):
        return None

    async def pages(self):
        self.scans += 1
        yield PEOPLE


async def run(sql, seconds=5, tables=("people",)):
    images = [(await Copies().of(audience(), People(name).source)).image for name in tables]
    return await Sandbox(seconds).run(Query.read(sql), {}, images, "America/Sao_Paulo")


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("DELETE FROM people", "must be a SELECT"),
        ("/* SELECT */ ATTACH ':memory:' AS other", "must be a SELECT"),
        ("PRAGMA query_only = OFF", "must be a SELECT"),
        ("-- nothing", "must be a SELECT"),
        ("SELECT 1; DROP TABLE people", "single statement"),
        ("WITH x AS (SELECT 1) DELETE FROM people", "may only read"),
        ("WITH x AS (SELECT 1) INSERT INTO people (name) SELECT * FROM x", "may only read"),
        ("SELECT load_extension('nothing')", "may only read"),
        ("SELECT * FROM pragma_database_list", "may only read"),
        ("SELECT * FROM customers", "no such table"),
        ('SELECT "nome" FROM people', "no such column: nome"),
        ("SELECT ?", ":name"),
        ("SELECT 1\0", "null character"),
    ],
)
async def test_what_is_not_one_sound_select_is_refused_with_its_cause(sql, cause):
    with pytest.raises(Invalid, match=cause):
        await run(sql)


@pytest.mark.parametrize(
    "sql",
    [
        f"{COUNTING} SELECT count(*) FROM n",
        "SELECT instr(printf('%.*c', 2000000, 'a'), printf('%.*c', 1000000, 'a') || 'b')",
        "SELECT printf('%.*c', 2000000, 'a') LIKE '%' || printf('%.*c', 40000, 'a') || 'b'",
    ],
)
async def test_a_slow_query_is_stopped_even_inside_one_function_call(sql):
    with pytest.raises(TooLarge, match="time limit"):
        await run(sql, seconds=0.2)


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELECT zeroblob(1000000000)", "a value of over"),
        ("SELECT printf('%10000000d', 1)", "a value of over"),
        (f"{COUNTING} SELECT group_concat(hex(zeroblob(500))) FROM (SELECT i FROM n LIMIT 9000)", "a value of over"),
        ("WITH RECURSIVE s(t) AS (SELECT 'a' UNION ALL SELECT t || t FROM s) SELECT max(t) FROM s", "a value of over"),
        ("SELECT zeroblob(2000000), zeroblob(2000000), zeroblob(2000000)", "a row of over"),
        (f"{COUNTING} SELECT i, zeroblob(100000) FROM n ORDER BY -i", "too much memory"),
    ],
)
async def test_a_query_that_builds_something_huge_is_stopped(sql, cause):
    with pytest.raises(TooLarge, match=cause):
        await run(sql)


@pytest.mark.parametrize(
    ("selection", "count", "truncated"),
    [("i FROM n LIMIT 10000", 10_000, False), ("i FROM n", 10_000, True), ("zeroblob(500000) FROM n", 4, True)],
)
async def test_a_long_result_is_cut_and_says_so(selection, count, truncated):
    result = await run(f"{COUNTING} SELECT {selection}")
    assert (len(result.rows), result.truncated) == (count, truncated)


async def test_every_value_is_one_that_json_carries_exactly():
    result = await run("SELECT x'00ff', 1e999, -1e999, 9007199254740993, CAST(x'61ff' AS TEXT), 1.5, NULL")
    assert json.loads(result.model_dump_json())["rows"] == [
        ["00ff", "inf", "-inf", "9007199254740993", "a\ufffd", 1.5, None]
    ]


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT lower(name) FROM people WHERE name LIKE '%joao%'", [["joão"]]),
        ("SELECT upper(name) FROM people WHERE name LIKE 'CONCEI_ÃO'", [["CONCEIÇÃO"]]),
        ("SELECT name FROM people WHERE name LIKE '%!%' ESCAPE '!'", [["100%"]]),
        ("SELECT value FROM people, json_each(tags)", [["a"], ["b"], ["c"]]),
        ("SELECT ';:x\"', printf('%s', ''), printf('%.2f', 1), lower(NULL); -- ;", [[';:x"', "", "1.00", None]]),
        ("SELECT date('2026-03-02T01:00:00.000Z', 'localtime')", [["2026-03-01"]]),
    ],
)
async def test_text_lists_and_dates_behave_as_people_expect(sql, rows):
    assert (await run(sql)).rows == rows


async def test_a_query_may_name_more_tables_than_sqlite_attaches():
    names = [f"t{number}" for number in range(12)]
    result = await run(" UNION ALL ".join(f"SELECT count(*) FROM {name}" for name in names), tables=names)
    assert result.rows == [[3]] * 12


async def test_one_customers_endless_queries_leave_room_for_anothers():
    sandbox = Sandbox(seconds=60)

    async def query(customer, sql):
        async with sandbox.turn(customer):
            return await sandbox.run(Query.read(sql), {}, [], "UTC")

    endless = [asyncio.create_task(query("a", f"{COUNTING} SELECT count(*) FROM n")) for _ in range(2 * AT_ONCE)]
    try:
        await asyncio.sleep(0)
        assert (await query("b", "SELECT 1")).rows == [[1]]
        assert not any(task.done() for task in endless)
    finally:
        for task in endless:
            task.cancel()
        await asyncio.wait(endless)


async def test_a_copy_is_reused_only_by_the_same_kind_of_audience_and_while_it_is_current():
    copies, people = Copies(), People()
    scans = []
    for asker in (audience(), audience(), audience("b"), audience(end_user="x"), audience(end_user="x"), audience()):
        await copies.of(asker, people.source)
        scans.append(people.scans)
    people.revision += 1
    await copies.of(audience(), people.source)
    assert [*scans, people.scans] == [1, 1, 2, 3, 3, 3, 4]


async def test_the_least_recently_used_copy_makes_room():
    size = len((await Copies().of(audience(), People().source)).image)
    copies, people = Copies(capacity=2 * size), People()
    for customer in "abacab":
        await copies.of(audience(customer), people.source)
    assert people.scans == 4
