"""Inserting any number of rows, under a guard."""

from collections.abc import Sequence

from atende_engine.storage.database import Statement, Value, places


def inserting(into: str, rows: Sequence[Sequence[Value]], refusal: Exception) -> list[Statement]:
    """`into` is a table with its list of columns. No rows give no statement, which the guard would refuse."""
    return [Statement(f"INSERT INTO {into} VALUES ({places(rows[0])})", rows, refusal)] if rows else []
