"""Visual blocks: typed data that a client draws beside the answer."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from atende_engine.actions.action import Effect, Params, Result, action
from atende_engine.actions.context import RunContext
from atende_engine.actions.rows import in_columns
from atende_engine.actions.task import Step
from atende_engine.shapes import CamelModel, Json, NotBlank

MAX_ROWS = 10_000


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


class Part(CamelModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Fact(Part):
    label: Label
    value: Text


class Link(Part):
    label: Label
    url: Annotated[str, Field(max_length=2000), AfterValidator(_https)]


class Card(Part):
    type: Literal["card"]
    title: Label
    text: Text | None = None
    fields: list[Fact] = Field(default_factory=list, max_length=20)
    links: list[Link] = Field(default_factory=list, max_length=5)


class Kpi(Part):
    type: Literal["kpi"]
    label: Label
    value: int | Number | Label
    unit: Label | None = None


class Grid(Part):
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


class Table(Grid):
    type: Literal["table"]


class Chart(Grid):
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


Block = Annotated[Card | Kpi | Table | Chart, Field(discriminator="type")]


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
