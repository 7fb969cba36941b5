"""What an action is. The catalogue, the planner's prompt, validation and permissions all derive from it."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from functools import cached_property
from typing import Any, ClassVar, Protocol, get_type_hints

from pydantic import ConfigDict, Field

from atende_engine.actions.context import RunContext, Services
from atende_engine.core.errors import AtendeError
from atende_engine.core.types import CamelModel, Json
from atende_engine.runs.task import Speech, Step
from atende_engine.tenancy.audience import Audience
from atende_engine.tenancy.customers import Customer


class Effect(StrEnum):
    READ = "read"
    """Changes nothing, so it may run beside other reads, and again after a crash."""
    WRITE = "write"
    """May change our own database. It stages statements, which commit with its journal entry: exactly once."""
    OUTSIDE = "outside"
    """Changes something elsewhere, so it is never sent twice. An `AtendeError` from it means that nothing happened."""
    REPLY = "reply"
    """Speaks to the asker, once all the steps before it have run."""


class Origin(Enum):
    """Who wrote the text in an action's result. It decides which later writes need the asker's confirmation."""

    ASKER = auto()
    BUSINESS = auto()
    WORLD = auto()


class Params(CamelModel):
    model_config = ConfigDict(extra="forbid")

    for_callers: ClassVar[frozenset[str]] = frozenset()
    """The params that the planner is not told of, since each one costs it tokens and attention."""


class ParamRules(Protocol):
    """A class of `Params`, or what stands in for one where the schema comes from elsewhere."""

    @property
    def for_callers(self) -> frozenset[str]: ...
    def model_json_schema(self) -> Json: ...
    def model_validate(self, params: Json, /) -> object: ...


class Result(CamelModel):
    pass


class Question(CamelModel):
    question: str
    context: str | None = None
    options: list[str] = Field(default_factory=list)


class Pause(Exception):
    """Raised by an action that cannot go on without the asker. What is missing is then planned for anew."""

    def __init__(self, question: Question) -> None:
        self.question = question


class EffectUnknown(AtendeError):
    """Raised by an outside effect that may or may not have happened."""

    code = "effect_unknown"


class EffectFailed(AtendeError):
    """Raised by an outside effect that ran and reported a failure. It may have done a part, so it is not resent."""

    code = "effect_failed"


Perform = Callable[[Any, RunContext], Awaitable[CamelModel]]
Lacks = Callable[[Services, Customer], Awaitable[str | None]]
"""What must be set up before an action can work, or None. Every run asks, so it must cost no query."""
IsListed = Callable[[Services, Audience], Awaitable[bool]]
"""For an action that means nothing to most customers, and is then left out of their catalogue. It costs no query."""


@dataclass(frozen=True, eq=False)
class Action:
    name: str
    description: str
    params: ParamRules
    result: type[CamelModel]
    effect: Effect
    end_user: bool
    origin: Origin
    lacks: Lacks | None
    perform: Perform
    knows_its_repeats: bool = False
    """Whether it finds out by itself what a replanned step would repeat. Otherwise equal params are an equal effect."""
    speech: Speech | None = None
    is_listed: IsListed | None = None
    inner_results: tuple[str, ...] = ()
    """Paths into a free-form part of the result, for the planner to refer to."""

    def step(self, number: int, params: Json, result: Json | None = None) -> Step:
        return Step(step_number=number, action=self.name, speech=self.speech, params=params, result=result)

    @cached_property
    def parameters(self) -> Json:
        return self.params.model_json_schema()

    @cached_property
    def planned_parameters(self) -> dict[str, Json]:
        hidden = self.params.for_callers
        return {name: schema for name, schema in self.parameters["properties"].items() if name not in hidden}


def is_tool(name: str) -> bool:
    """Whether the action is one of the business's own tools, named `server.tool`."""
    return "." in name


def action(
    name: str,
    *,
    effect: Effect,
    end_user: bool,
    origin: Origin = Origin.BUSINESS,
    lacks: Lacks | None = None,
    knows_its_repeats: bool = False,
    speech: Speech | None = None,
    is_listed: IsListed | None = None,
) -> Callable[[Perform], Action]:
    """Declare an action. Its docstring is what the planner and the catalogue say of it."""

    def declare(perform: Perform) -> Action:
        description, types = " ".join((inspect.getdoc(perform) or "").split()), get_type_hints(perform)
        params, result = types["params"], types["return"]
        return Action(
            name,
            description,
            params,
            result,
            effect,
            end_user,
            origin,
            lacks,
            perform,
            knows_its_repeats,
            speech,
            is_listed,
        )

    return declare
