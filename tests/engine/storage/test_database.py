import asyncio

import pytest

from atende_engine.core.errors import Conflict
from atende_engine.storage.database import NO_CUSTOMER, Statement, sql


def add(id, body="{}", revision=1):
    return sql(
        "INSERT INTO customers (id, customer_id, revision, created_at, body) VALUES (?, ?, ?, '', ?)",
        id,
        id,
        revision,
        body,
    )


async def ids(db):
    return [row["id"] for row in await db.fetch("SELECT id FROM customers ORDER BY id")]


async def test_a_refused_transaction_is_undone_alone_with_its_own_refusal(db):
    taken, missing = Conflict("taken"), Conflict("missing")

    outcomes = await asyncio.gather(
        db.commit(NO_CUSTOMER, add("a")),
        db.commit(NO_CUSTOMER, add("b").or_raise(missing), add("a").or_raise(taken)),
        db.commit(NO_CUSTOMER, add("c"), sql("DELETE FROM customers WHERE id = ?", "b").or_raise(missing)),
        db.commit(NO_CUSTOMER, add("d"), Statement("DELETE FROM customers WHERE id = ?", [("a",), ("b",)], missing)),
        db.commit(NO_CUSTOMER, add("e"), Statement("DELETE FROM customers WHERE id = ?", [], missing)),
        return_exceptions=True,
    )

    assert outcomes == [None, taken, missing, None, missing]
    assert await ids(db) == ["d"]


@pytest.mark.parametrize("text", ["a\0b\1\1\2\1\0", "'; DROP TABLE keys; --", "\\' %L %s ? $1 \\u0000 ação 🙂"])
async def test_any_text_comes_back_as_it_went(db, text):
    await db.commit(NO_CUSTOMER, add(text, text))

    rows = await db.fetch("SELECT body, '?%' AS mark FROM customers WHERE id = ?", text)
    assert [(row["body"], row["mark"]) for row in rows] == [(text, "?%")]


async def test_text_sorts_by_code_point_and_numbers_have_64_bits(db):
    names = ["b", "a\0", "a\1", "a", "B", "á", "a-b", "ab"]
    await db.commit(NO_CUSTOMER, *(add(name, revision=2**40) for name in names))

    assert await ids(db) == sorted(names)
    [row] = await db.fetch("SELECT SUM(revision) AS total FROM customers")
    assert repr(row["total"]) == repr(2**43)
