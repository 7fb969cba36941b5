"""A router's configuration, with its limits and defaults."""

from collections.abc import Iterable, Sequence
from typing import Annotated, Self
from unicodedata import normalize

from pydantic import AfterValidator, BaseModel, Field, model_validator

from atende_engine.core.errors import did_you_mean
from atende_engine.core.types import Id, Name, NotBlank
from atende_engine.models.choice import ModelChoice
from atende_engine.routing.local.classifier import Intent, Intents

NO_INTENT = "none"
SURE_CONFIDENCE = 0.85
MAX_MEMBERS = 30
MAX_TEXT = 10_000


def folded(name: str) -> str:
    return normalize("NFC", name).strip().casefold()


def _not_none(name: str) -> str:
    if folded(name) == NO_INTENT:
        raise ValueError(f'must not be "{NO_INTENT}", which means that no member fits')
    return name


class _Closed(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _has_no_unknown_field(cls, given: object) -> object:
        for name in given if isinstance(given, dict) else ():
            if name not in cls.model_fields:
                raise ValueError(f"unknown field {str(name)[:80]}{did_you_mean(str(name), cls.model_fields)}")
        return given


class ClassifierChoice(ModelChoice, _Closed):
    pass


class MemberIntent(_Closed):
    intent_name: Annotated[Name, AfterValidator(_not_none)]
    intent_description: Annotated[str, Field(max_length=2000), NotBlank]
    examples: list[Annotated[str, Field(max_length=500), NotBlank]] = Field(default_factory=list, max_length=20)
    position: int = Field(default=0, ge=0, le=99)


class Member(MemberIntent):
    agent_id: Id


class RouterSettings(_Closed):
    name: Name
    sticky: bool = True
    min_confidence: float = Field(default=0.6, ge=0, le=1, allow_inf_nan=False)
    local_first: bool = False


class RouterConfig(RouterSettings):
    channel_account_id: Id
    classifier: ClassifierChoice
    fallback_agent_id: Id | None = None
    members: list[Member] = Field(min_length=1, max_length=MAX_MEMBERS)

    @model_validator(mode="after")
    def _members_fit_together(self) -> Self:
        check_members(self.members, "agent_id", self.fallback_agent_id)
        return self

    @property
    def sure_confidence(self) -> float:
        """What it takes to move a conversation to another agent, or to spare the model a call."""
        return max(SURE_CONFIDENCE, self.min_confidence)

    @property
    def asks_locally(self) -> bool:
        return self.local_first or self.classifier.provider == "local"

    @property
    def intents(self) -> Intents:
        members = sorted(self.members, key=lambda member: member.position)
        return tuple(Intent(one.intent_name, one.intent_description, tuple(one.examples)) for one in members)


def check_members(members: Sequence[MemberIntent], agent_field: str, fallback: str | None) -> None:
    agents = [getattr(member, agent_field) for member in members]
    _refuse_repeats(agent_field, agents)
    _refuse_repeats("intent_name", (folded(member.intent_name) for member in members))
    if fallback and fallback not in agents:
        raise ValueError(f"fallback_{agent_field} must be the {agent_field} of a member")


def _refuse_repeats(field: str, values: Iterable[str]) -> None:
    first: dict[str, int] = {}
    for index, value in enumerate(values):
        if first.setdefault(value, index) != index:
            raise ValueError(f"members[{index}].{field} repeats that of members[{first[value]}]")
