"""A spreadsheet as typed rows. It runs as a child process, and prints a `Heading` and then a line for each row."""

import json
from collections.abc import Iterator

from pydantic import BaseModel

from atende_engine.core.errors import Invalid, TooLarge
from atende_engine.core.types import Json
from atende_engine.records.importing.body import records_in
from atende_engine.records.importing.columns import Column, Habits
from atende_engine.records.importing.formats import unformatted
from atende_engine.records.importing.grid import SheetRow, read_grid
from atende_engine.records.importing.headers import BUILT_IN, field_for, snake_case
from atende_engine.records.importing.layout import find_table
from atende_engine.records.importing.spellings import Convention, plain
from atende_engine.records.importing.wording import shown
from atende_engine.uploads.child import answer_parent

READER_VERSION = 1
"""Raise it when a file that was imported before would now give other records."""
MAX_COLUMNS = 200
MAX_FIELD_CHARACTERS = 60

_RESERVED = ("id", "lead_id", "created_at")
"""Every record has these already."""


class Target(BaseModel):
    """Where the rows are going."""

    collection: str
    properties: dict[str, Json] = {}
    key_column: str | None = None
    contact_column: str | None = None
    month_first: bool = False
    decimal_mark: str = "."
    time_zone: str = "UTC"
    this_year: int


class Heading(BaseModel):
    properties: dict[str, Json]
    """The schema of each column's field."""
    key_field: str | None
    contact_field: str | None
    bare_keys: dict[int, str]
    """By row, each key that is not what its cell holds underneath, such as 000077 for 77."""
    warnings: list[str]


Record = tuple[int, Json]
"""A row's number, and its fields."""


def read_sheet(extension: str, content: bytes, target: Target) -> tuple[Heading, Iterator[Record]]:
    grid = read_grid(extension, content, target.collection, target.decimal_mark)
    header, body, about_headings = find_table(grid.rows)
    body, about_body = records_in(header, body, grid.hidden_columns)
    fields = _fields(header, target)
    headings = {field: plain(header.cells[x]) for x, field in fields.items()}
    key = _named("key_column", target.key_column, headings)
    contact = _named("contact_column", target.contact_column, headings)
    declared = ({contact: {"type": "string"}} if contact else {}) | target.properties
    columns = {
        field: Column(
            headings[field],
            {row.number: row.cells[x] for row in body if x in row.cells},
            declared.get(field),
            target.this_year,
        )
        for x, field in fields.items()
    }
    in_the_file = set[Convention]().union(*(column.conventions for column in columns.values()))
    # A spreadsheet separates with semicolons where the comma is decimal.
    usual = {Convention.DECIMAL_COMMA} if grid.separator == ";" else set()
    usual.add(Convention.MONTH_FIRST if target.month_first else Convention.DAY_FIRST)
    habits = Habits(in_the_file, usual, target.time_zone)
    values = {field: column.values(habits) for field, column in columns.items()}
    properties = {field: column.schema for field, column in columns.items() if values[field]}
    records = (
        (row.number, {field: column[row.number] for field, column in values.items() if row.number in column})
        for row in body
    )
    bare_keys = {
        row.number: bare
        for x, field in fields.items()
        if field == key
        for row in body
        if row.number in values[field] and (bare := plain(unformatted(row.cells[x]))) != str(values[field][row.number])
    }
    about_cells = [warning for column in columns.values() for warning in column.warnings]
    warnings = [*grid.warnings, *about_headings, *about_body, *about_cells]
    heading = Heading(
        properties=properties, key_field=key, contact_field=contact, bare_keys=bare_keys, warnings=warnings
    )
    return heading, records


def _fields(header: SheetRow, target: Target) -> dict[int, str]:
    if len(header.cells) > MAX_COLUMNS:
        raise TooLarge(f"the file has more than {MAX_COLUMNS} columns")
    fields = {
        x: field_for(plain(cell), target.properties) or _new_field(plain(cell), x) for x, cell in header.cells.items()
    }
    translated = BUILT_IN.get(target.collection, {})
    for x, field in fields.items():
        # Of Telefone and Celular, the first is the phone, and the other keeps its own name.
        if field in translated and translated[field] not in fields.values():
            fields[x] = translated[field]
    first: dict[str, int] = {}
    for x, field in fields.items():
        if first.setdefault(field, x) != x:
            raise Invalid(f"row {header.number}: columns {first[field] + 1} and {x + 1} are both {field}; rename one")
    return fields


def _new_field(heading: str, x: int) -> str:
    name = snake_case(heading)[:MAX_FIELD_CHARACTERS].strip("_")
    if name in _RESERVED:
        return f"source_{name}"
    return name if name[:1].isalpha() else f"column_{name or x + 1}"


def _named(option: str, name: str | None, headings: dict[str, str]) -> str | None:
    """The field of the column that an option names, by its heading or by that field."""
    if not name:
        return None
    fields = {field: field for field in headings} | {heading: field for field, heading in headings.items()}
    if found := field_for(name, fields):
        return fields[found]
    raise Invalid(f"{option} {shown(name)} is none of the columns: {', '.join(map(shown, headings.values()))}")


def _lines(extension: str, content: bytes, options: str) -> str:
    heading, records = read_sheet(extension, content, Target.model_validate_json(options))
    return "\n".join((heading.model_dump_json(), *(json.dumps(record) for record in records)))


if __name__ == "__main__":
    answer_parent(_lines)
