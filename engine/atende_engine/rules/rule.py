"""What a rule is."""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from atende_engine.core.cel import Condition, condition
from atende_engine.core.types import Key, Name, NotBlank
from atende_engine.rules.messages import placeholders
from atende_engine.storage.tables import Resource, Revision

Then = Literal["refuse", "approval", "confirm", "allow"]
"""Strongest first."""

_OF_A_STEP = ("params", "user", "now", "is_open", "done")
_OF_A_WRITE = ("operation", "before", "after")


class NewRule(BaseModel):
    name: Name = Field(examples=["chamado-fechado"])
    action: Key | None = None
    collection: Key | None = Field(default=None, examples=["tickets"])
    when: Annotated[str, NotBlank] | None = Field(
        default=None, examples=['operation == "update" && before.status == "fechado"']
    )
    then: Then = Field(examples=["refuse"])
    message: Annotated[str, Field(max_length=1000), NotBlank] | None = None
    summary: Annotated[str, Field(max_length=1000), NotBlank] | None = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.action is None) == (self.collection is None):
            raise ValueError("give either action or collection")
        try:
            self.condition()
        except ValueError as error:
            raise ValueError(f"when: {error}") from None
        roots = ("params", "before", "after") if self.collection else ("params",)
        for key, (root, *fields) in self.placeholders():
            if root not in roots or not fields or not all(fields):
                allowed = " or ".join(f"{{{each}.NAME}}" for each in roots)
                raise ValueError(f"{key}: {{{'.'.join([root, *fields])}}} cannot be filled in; write {allowed}")
        return self

    def placeholders(self) -> list[tuple[str, list[str]]]:
        """Each with the name of the field that has it."""
        return [(key, path) for key in ("message", "summary") for path in placeholders(getattr(self, key) or "")]

    def condition(self) -> Condition:
        return condition(self.when or "true", _OF_A_STEP + _OF_A_WRITE if self.collection else _OF_A_STEP)


class RuleChange(NewRule, Revision):
    pass


class Rule(NewRule, Resource):
    pass
