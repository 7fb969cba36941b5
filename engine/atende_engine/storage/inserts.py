"""Inserting many rows in few statements: PostgreSQL plans each statement anew, while every other write waits."""

from collections.abc import Sequence
from itertools import chain

from atende_engine.storage.database import Statement, Value

ROWS_AT_ONCE = 200


def inserting(into: str, rows: Sequence[Sequence[Value]], refusal: Exception) -> list[Statement]:
    """`into` is a table with its list of columns."""
    statements = []
    for start in range(0, len(rows), ROWS_AT_ONCE):
        some = rows[start : start + ROWS_AT_ONCE]
        blanks = ", ".join([f"({', '.join('?' * len(some[0]))})"] * len(some))
        statements.append(Statement(f"INSERT INTO {into} VALUES {blanks}", [tuple(chain(*some))], refusal))
    return statements
