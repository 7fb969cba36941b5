"""Actions that present results: visual blocks that a client draws, and spreadsheets."""

import asyncio
import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    ValidationInfo,
    field_validator,
    model_validator,
)

from atende_engine.actions.action import Effect, Params, Result, action
from atende_engine.actions.context import RunContext
from atende_engine.core.errors import Invalid
from atende_engine.core.types import CamelModel, Json, NotBlank
from atende_engine.outbound.files import File, as_csv, as_xlsx
from atende_engine.records.importing.headers import BUILT_IN, field_for, snake_case
from atende_engine.runs.task import Step

MAX_ROWS = 10_000

MAX_CELLS = 500_000

Format = Annotated[Literal["xlsx", "csv"], BeforeValidator(lambda word: str(word).lower())]


def in_columns(columns: Sequence[str], rows: Sequence[Any]) -> list[Any]:
    """Each row that is a record, as its value for each column. Some may be empty in all of them, but not every one."""
    present = {field for row in rows if isinstance(row, dict) for field in row}
    translated = BUILT_IN["leads"] | BUILT_IN["tickets"]
    fields = [field_for(name, present) or translated.get(snake_case(name), name) for name in columns]
    if present and present.isdisjoint(fields):
        raise Invalid(f"columns: must be fields of the rows ({', '.join(sorted(present)[:30])})")
    return [[row.get(field) for field in fields] if isinstance(row, dict) else row for row in rows]


def _https(url: str) -> str:
    parts = urlsplit(url)
    is_plain = url.isprintable() and not {" ", "\\"} & set(url) and "@" not in parts.netloc
    if not (is_plain and parts.scheme == "https" and parts.hostname):
        raise ValueError("must be an https URL with no user name or spaces")
    return url


Label = Annotated[str, Field(max_length=200), NotBlank]
Text = Annotated[str, Field(max_length=2000)]
Number = Annotated[float, Field(allow_inf_nan=False)]
Cell = str | bool | int | Number | None


class BlockPart(CamelModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Fact(BlockPart):
    label: Label
    value: Text


class CardLink(BlockPart):
    label: Label
    url: Annotated[str, Field(max_length=2000), AfterValidator(_https)]


class Card(BlockPart):
    type: Literal["card"]
    title: Label
    text: Text | None = None
    fields: list[Fact] = Field(default_factory=list, max_length=20)
    links: list[CardLink] = Field(default_factory=list, max_length=5)


class Kpi(BlockPart):
    type: Literal["kpi"]
    label: Label
    value: int | Number | Label
    unit: Label | None = None


class GridBlock(BlockPart):
    """The shape of a query's result, so that references can fill it."""

    title: Label | None = None
    columns: list[Text] = Field(min_length=1, max_length=200)
    rows: list[list[Cell]] = Field(max_length=MAX_ROWS)

    @field_validator("rows", mode="before", json_schema_input_type=list[list[Cell] | Json])
    @classmethod
    def _takes_records(cls, rows: object, info: ValidationInfo) -> object:
        if isinstance(rows, list) and len(rows) <= MAX_ROWS and "columns" in info.data:
            return in_columns(info.data["columns"], rows)
        return rows

    @model_validator(mode="after")
    def _is_rectangular(self) -> Self:
        for index, row in enumerate(self.rows):
            if len(row) != len(self.columns):
                raise ValueError(f"rows[{index}] has {len(row)} cells for {len(self.columns)} columns")
        return self


class TableBlock(GridBlock):
    type: Literal["table"]


class Chart(GridBlock):
    """The first column holds the labels, and each of the others a series."""

    type: Literal["chart"]
    kind: Literal["bar", "line", "pie"] = "bar"
    columns: list[Text] = Field(min_length=2, max_length=13)
    rows: list[list[Cell]] = Field(max_length=1000)

    @model_validator(mode="after")
    def _has_numeric_series(self) -> Self:
        if self.kind == "pie" and len(self.columns) != 2:
            raise ValueError("a pie has two columns: labels and values")
        for index, row in enumerate(self.rows):
            if any(isinstance(cell, str | bool) for cell in row[1:]):
                raise ValueError(f"rows[{index}] must hold a label and then only numbers")
        return self


Block = Annotated[Card | Kpi | TableBlock | Chart, Field(discriminator="type")]


class Present(Params):
    blocks: list[Block] = Field(min_length=1, max_length=20, description="Cards, KPIs, tables and charts.")


class Presented(Result):
    blocks: list[Block]


@action("presentVisualBlocksV2", effect=Effect.READ, end_user=True)
async def present_visual_blocks(params: Present, run: RunContext) -> Presented:
    """Show blocks: {type: table or chart, columns, rows}, {type: kpi, label, value}, {type: card, title, text}."""
    return Presented(blocks=params.blocks)


def presented(steps: Sequence[Step]) -> list[Json]:
    """The blocks of the finished steps, in the plan's order."""
    results = (step.result for step in steps if step.action == present_visual_blocks.name)
    return [block for result in results if result for block in result["blocks"]]


class ExportParams(Params):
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
async def export_to_spreadsheet(params: ExportParams, run: RunContext) -> Exported:
    """Save an earlier step's columns and rows as a spreadsheet to download."""
    if len(params.columns) * len(params.rows) > MAX_CELLS:
        raise Invalid(f"rows: a spreadsheet holds at most {MAX_CELLS:,} cells; export fewer rows or columns")
    link = await run.keep_file(await asyncio.to_thread(_spreadsheet, params, run.audience.customer.locale))
    return Exported(file_id=link.file_id, url=link.url, expires_at=link.expires_at)


def _spreadsheet(params: ExportParams, locale: str) -> File:
    rows = in_columns(params.columns, params.rows)
    for index, row in enumerate(rows):
        if len(row) != len(params.columns):
            raise Invalid(f"rows[{index}]: has {len(row)} values for {len(params.columns)} columns")
    table: list[list[JsonValue]] = [list(params.columns), *rows]
    name = re.sub(r"(?i)\.(csv|xlsx)$", "", params.name or "").strip(" .-") or "export"
    return as_csv(name, table, locale) if params.format == "csv" else as_xlsx(name, table)
