"""What an action is. The catalogue, the planner's prompt, validation and permissions all derive from it."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any, ClassVar, get_type_hints

from pydantic import ConfigDict, Field

from atende_engine.actions.context import RunContext
from atende_engine.shapes import CamelModel, Json


class Effect(StrEnum):
    READ = "read"
    """Changes nothing, so it may run beside other reads, and again after a crash."""
    REPLY = "reply"
    """Speaks to the asker, once all the steps before it have run."""


class Params(CamelModel):
    model_config = ConfigDict(extra="forbid")

    for_callers: ClassVar[frozenset[str]] = frozenset()
    """The params that the planner is not told of, since each one costs it tokens and attention."""


class Result(CamelModel):
    pass


class Question(CamelModel):
    question: str
    context: str | None = None
    options: list[str] = Field(default_factory=list)


class Pause(Exception):
    """Raised by an action that cannot go on without the asker."""

    def __init__(self, question: Question) -> None:
        self.question = question


Perform = Callable[[Any, RunContext], Awaitable[Result]]


@dataclass(frozen=True, eq=False)
class Action:
    name: str
    description: str
    params: type[Params]
    effect: Effect
    end_user: bool
    perform: Perform

    @cached_property
    def parameters(self) -> Json:
        return self.params.model_json_schema()

    @cached_property
    def planned_parameters(self) -> dict[str, Json]:
        return {
            name: kind for name, kind in self.parameters["properties"].items() if name not in self.params.for_callers
        }


def action(name: str, *, effect: Effect, end_user: bool) -> Callable[[Perform], Action]:
    """Declare an action. Its docstring is what the planner and the catalogue say of it."""

    def declare(perform: Perform) -> Action:
        description = " ".join((inspect.getdoc(perform) or "").split())
        return Action(name, description, get_type_hints(perform)["params"], effect, end_user, perform)

    return declare
