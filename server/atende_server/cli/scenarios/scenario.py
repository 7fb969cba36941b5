"""A scenario's file: what it may hold, and reading it."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, ValidationError, model_validator

from atende_engine.conversations.conversations import Role
from atende_engine.core.errors import Invalid
from atende_engine.core.types import Json, Key, NotBlank
from atende_engine.runs.requests import Text
from atende_server.cli.apply.folder import mistakes_in
from atende_server.cli.apply.source import YamlSource

USER = "user"
"""As a `lead`: the scenario's own person."""


def _moment(written: object) -> datetime:
    with suppress(TypeError, ValueError):
        if 1970 < (moment := datetime.fromisoformat(written)).year < 9000:  # type: ignore[arg-type]
            return moment
    raise ValueError("must be a date and time, such as 2027-01-04T10:00")


Fact = Annotated[str, NotBlank]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Person(Strict):
    name: Key | None = None
    phone: Key | None = None
    email: Key | None = None
    legal_id: Key | None = None


class GivenRecord(Strict):
    collection: str
    lead: Key | None = None
    external_id: Key | None = None
    data: Json


class EarlierMessage(Strict):
    role: Role
    text: Text


class Expect(Strict):
    contains: list[Fact] = Field(default_factory=list)
    not_contains: list[Fact] = Field(default_factory=list)
    not_read: list[Fact] = Field(default_factory=list)
    actions: list[str] = Field(default_factory=list)
    no_actions: list[str] = Field(default_factory=list)
    agent: str | None = None
    handoff: bool | None = None
    approval: bool | None = None
    asks: bool | None = None
    dont_know: bool | None = None
    may_fail: bool = False
    judge: Text | None = None


class Turn(Strict):
    say: Text
    answers: list[Text] = Field(default_factory=list)
    """For the questions that may follow, in order."""
    confirm: bool = False
    """Whether to say yes to each confirmation that follows."""
    expect: Expect = Field(default_factory=Expect)


class ExpectedRecords(Strict):
    collection: str
    lead: Key | None = None
    where: Json = Field(default_factory=dict)
    count: int | None = Field(default=None, ge=0)
    """None: at least one."""


class ExpectedChange(Strict):
    to: str
    """A collection, or `mail`, `followups` or `files`."""
    of: Json | None = None
    """Fields of the record that changes, as it was. None: something new."""
    lead: Key | None = None
    values: dict[str, Annotated[list[Fact], BeforeValidator(lambda one: [one] if isinstance(one, str) else one)]]
    never: list[Fact] = Field(default_factory=list)


class Scenario(Strict):
    channel: str | None = None
    direct: bool = False
    """Whether it goes to `/runWithAgents` and to no agent. With no `user`, the operator then asks."""
    user: Person | None = None
    now: Annotated[datetime, BeforeValidator(_moment)] | None = None
    records: list[GivenRecord] = Field(default_factory=list)
    tools: dict[str, JsonValue] = Field(default_factory=dict)
    history: list[EarlierMessage] = Field(default_factory=list, max_length=1000)
    turns: list[Turn] = Field(min_length=1)
    expect_records: list[ExpectedRecords] = Field(default_factory=list)
    expect_changes: list[ExpectedChange] | None = None
    """All that may change."""

    @model_validator(mode="after")
    def _goes_one_way(self) -> Self:
        if self.direct and self.channel:
            raise ValueError("give either channel or direct")
        if self.history and not self.direct:
            raise ValueError("history needs `direct: true`; on a channel, write it as turns")
        return self


@dataclass(frozen=True)
class ScenarioFile:
    source: YamlSource
    scenario: Scenario


def read_scenario(file: Path) -> ScenarioFile:
    source = YamlSource(file, None, {})
    if not source.value:
        raise source.mistake((), "the file is empty")
    try:
        return ScenarioFile(source, _validated(source))
    except ValidationError as error:
        raise Invalid("\n".join(mistake.message for mistake in mistakes_in(source, error, Scenario))) from None


def _validated(source: YamlSource) -> Scenario:
    """A number where text belongs, such as a phone or a price, is that text as it was written."""
    try:
        return Scenario.model_validate(source.value)
    except ValidationError as error:
        for fault in error.errors():
            if fault["type"] in ("string_type", "list_type") and isinstance(fault["input"], int | float):
                around: Any = reduce(getitem, fault["loc"][:-1], source.value)  # type: ignore[arg-type]
                around[fault["loc"][-1]] = source.written(fault["loc"])
    return Scenario.model_validate(source.value)
