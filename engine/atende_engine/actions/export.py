"""The action that turns a result into a spreadsheet."""

import asyncio
import re
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, JsonValue

from atende_engine.actions.action import Effect, Params, Result, action
from atende_engine.actions.context import RunContext
from atende_engine.actions.rows import in_columns
from atende_engine.delivery.files import File
from atende_engine.delivery.spreadsheets import as_csv, as_xlsx
from atende_engine.errors import Invalid

MAX_CELLS = 500_000

Format = Annotated[Literal["xlsx", "csv"], BeforeValidator(lambda word: str(word).lower())]


class Export(Params):
    for_callers = frozenset({"name"})

    columns: list[Annotated[str, Field(max_length=200)]] = Field(
        min_length=1, max_length=500, description="The headings; for records, the fields to take."
    )
    rows: list[list[JsonValue] | dict[str, JsonValue]] = Field(description="Lists of values, or flat records.")
    format: Format = Field(default="xlsx", description="The kind of file.")
    name: str | None = Field(default=None, max_length=100, description="The file's name.")


class Exported(Result):
    file_id: str
    url: str
    expires_at: str


@action("exportToSpreadsheet", effect=Effect.READ, end_user=False)
async def export_to_spreadsheet(params: Export, run: RunContext) -> Exported:
    """Save an earlier step's columns and rows as a spreadsheet to download."""
    if len(params.columns) * len(params.rows) > MAX_CELLS:
        raise Invalid(f"rows: a spreadsheet holds at most {MAX_CELLS:,} cells; export fewer rows or columns")
    link = await run.keep_file(await asyncio.to_thread(_spreadsheet, params, run.audience.customer.locale))
    return Exported(file_id=link.file_id, url=link.url, expires_at=link.expires_at)


def _spreadsheet(params: Export, locale: str) -> File:
    rows = in_columns(params.columns, params.rows)
    for index, row in enumerate(rows):
        if len(row) != len(params.columns):
            raise Invalid(f"rows[{index}]: has {len(row)} values for {len(params.columns)} columns")
    table: list[list[JsonValue]] = [list(params.columns), *rows]
    name = re.sub(r"(?i)\.(csv|xlsx)$", "", params.name or "").strip(" .-") or "export"
    return as_csv(name, table, locale) if params.format == "csv" else as_xlsx(name, table)
