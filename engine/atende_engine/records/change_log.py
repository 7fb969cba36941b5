"""Which records changed between two versions of a collection, as long as they changed one at a time."""

from atende_engine.records.collections import Collection
from atende_engine.storage.database import Database, Statement, sql

LENGTH = 1000

_OF_COLLECTION = "customer_id = ? AND collection = ?"
_LAST = f"COALESCE((SELECT MAX(number) FROM record_changes WHERE {_OF_COLLECTION}), 0)"
_VERSION = f"COALESCE((SELECT version FROM collection_versions WHERE {_OF_COLLECTION}), '')"


def appending(collection: Collection, record_id: str, new_version: str) -> list[Statement]:
    """To commit just before the collection takes `new_version`."""
    key = (collection.customer_id, collection.name)
    return [
        sql(
            f"""INSERT INTO record_changes (customer_id, collection, number, old_version, new_version, record_id)
            VALUES (?, ?, {_LAST} + 1, {_VERSION}, ?, ?)""",
            *(*key, *key, *key, new_version, record_id),
        ),
        sql(f"DELETE FROM record_changes WHERE {_OF_COLLECTION} AND number <= {_LAST} - {LENGTH}", *key, *key),
    ]


def clearing(collection: Collection) -> Statement:
    return sql(f"DELETE FROM record_changes WHERE {_OF_COLLECTION}", collection.customer_id, collection.name)


def restarting(customer_id: str, new_version: str) -> list[Statement]:
    """Make every server read all of the customer's collections again."""
    return [
        sql("DELETE FROM record_changes WHERE customer_id = ?", customer_id),
        sql("UPDATE collection_versions SET version = ? WHERE customer_id = ?", new_version, customer_id),
    ]


async def changed_between(db: Database, collection: Collection, old: str, new: str) -> set[str] | None:
    """The ids of the records, or None unless the log has every step from one version to the other."""
    key = (collection.customer_id, collection.name)
    query = f"""SELECT old_version, new_version, record_id FROM record_changes WHERE {_OF_COLLECTION} AND number >=
        (SELECT number FROM record_changes WHERE {_OF_COLLECTION} AND old_version = ? ORDER BY number DESC LIMIT 1)
        ORDER BY number"""
    ids: set[str] = set()
    for row in await db.fetch(query, *key, *key, old):
        if row["old_version"] != old:
            break
        old = row["new_version"]
        ids.add(row["record_id"])
        if old == new:
            return ids
    return None
