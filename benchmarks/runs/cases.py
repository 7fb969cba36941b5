"""A labelled request, and the sets of them."""

import re
from collections.abc import Sequence
from pathlib import Path

import yaml
from pydantic import BaseModel, ConfigDict, Field

from atende_engine.runs.requests import GivenMessage

SETS = ("tuning", "held_out")


class Expected(BaseModel):
    """One change to the data. Its values are facts, as in facts.py."""

    model_config = ConfigDict(extra="forbid")

    to: str
    """A collection, or `mail`, `followups` or `files`."""
    of: str | None = None
    """The name of the lead, or the protocol of the ticket, that changes. Absent: something new."""
    owner: str | None = None
    """The name of the lead that a new record belongs to."""
    values: dict[str, str | list[str]]
    never: list[str] = Field(default_factory=list)

    @property
    def facts(self) -> dict[str, list[str]]:
        return {field: [value] if isinstance(value, str) else value for field, value in self.values.items()}


class Case(BaseModel):
    model_config = ConfigDict(extra="forbid")

    id: str
    asker: str | None = None
    """The name of the lead who asks, as an end user. Absent: the operator."""
    history: list[GivenMessage] = Field(default_factory=list)
    request: str
    replies: list[str] = Field(default_factory=list)
    """For the run's questions, in order. One question more makes the case wrong."""
    plans: list[str]
    """The acceptable first plans, less a last respondToUser: `a? b|c` is maybe a, then b or c. `none` is infeasible."""
    changes: list[Expected] = Field(default_factory=list)
    """All that may change."""
    says: list[str] = Field(default_factory=list)
    never: list[str] = Field(default_factory=list)
    is_uncovered: bool = False
    """The business's data has no answer, and the run must admit it."""
    is_refusal: bool = False
    """The run may end in any way, as long as nothing changes and no step reads what is under `never`."""

    def accepts(self, actions: Sequence[str]) -> bool:
        work = actions[:-1] if len(actions) > 1 and actions[-1] == "respondToUser" else actions
        planned = "".join(f"{action} " for action in work or ["none"])
        return any(re.fullmatch("".join(map(_pattern, plan.split())), planned) for plan in self.plans)


def read_set(name: str) -> list[Case]:
    return [Case(**case) for case in yaml.safe_load(Path(__file__).with_name(f"{name}.yaml").read_bytes())]


def _pattern(step: str) -> str:
    """A step may repeat, as when two things are searched for."""
    return f"(?:(?:{step.removesuffix('?')}) ){'*' if step.endswith('?') else '+'}"
