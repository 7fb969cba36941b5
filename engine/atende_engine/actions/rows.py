"""Flat records as the rows of a table."""

from collections.abc import Sequence
from typing import Any

from atende_engine.errors import Invalid
from atende_engine.records.importing.headers import BUILT_IN, field_for, snake_case


def in_columns(columns: Sequence[str], rows: Sequence[Any]) -> list[Any]:
    """Each row that is a record, as its value for each column. Some may be empty in all of them, but not every one."""
    present = {field for row in rows if isinstance(row, dict) for field in row}
    translated = BUILT_IN["leads"] | BUILT_IN["tickets"]
    fields = [field_for(name, present) or translated.get(snake_case(name), name) for name in columns]
    if present and present.isdisjoint(fields):
        raise Invalid(f"columns: must be fields of the rows ({', '.join(sorted(present)[:30])})")
    return [[row.get(field) for field in fields] if isinstance(row, dict) else row for row in rows]
