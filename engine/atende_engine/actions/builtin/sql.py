"""Actions that query the business's data with SQL."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from atende_engine.actions.action import Effect, Params, Result, action
from atende_engine.actions.context import RunContext
from atende_engine.core.types import Json, Name, NotBlank
from atende_engine.sql.query import Sql
from atende_engine.sql.worker import Cell


class QueryDatabase(Params):
    for_callers = frozenset({"sql"})

    question: Annotated[str, Field(max_length=2000), NotBlank] | None = Field(
        default=None, description="What to count, sum or list, in the asker's words."
    )
    sql: Sql | None = Field(default=None, description="One SQLite SELECT, run as it is, instead of a question.")

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if not (self.question or self.sql):
            raise ValueError("give question or sql")
        return self


class TagRows(Result):
    columns: list[str]
    rows: list[list[Cell]]
    truncated: bool


class QueryRows(TagRows):
    sql: str


@action("queryDatabase", effect=Effect.READ, end_user=False)
async def query_database(params: QueryDatabase, run: RunContext) -> QueryRows:
    """Count, sum, rank or list the business's leads, tickets and other records."""
    if params.sql:
        sql, rows = params.sql, await run.queries.run(params.sql)
    else:
        sql, rows = await run.queries.answer(params.question or "", run.model, run.now.date())
    return QueryRows(sql=sql, **dict(rows))


class QuerySmartTag(Params):
    tag: Name = Field(description="The smart tag's name.")
    arguments: Json = Field(default_factory=dict, description="A value for each of the tag's arguments, by name.")


@action("querySmartTags", effect=Effect.READ, end_user=True)
async def query_smart_tags(params: QuerySmartTag, run: RunContext) -> TagRows:
    """Run one of the listed smart tags, when it fits the request."""
    return TagRows(**dict(await run.queries.run_tag(params.tag, params.arguments)))
