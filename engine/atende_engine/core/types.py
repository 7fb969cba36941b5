"""Value types that every package shares."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

Json = dict[str, Any]
"""A JSON object that is truly free-form."""

MAX_DEPTH = 32


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


NotBlank = AfterValidator(_not_blank)

Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
Name = Annotated[str, Field(max_length=80), NotBlank]
Key = Annotated[str, Field(max_length=256), NotBlank]
"""A caller's own name for something: a request key, a user's ref, an external id."""


class CamelModel(BaseModel):
    """A value of the engine's API, whose JSON is camelCase."""

    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)


class Changing(BaseModel):
    """State that a run changes at every step. It is validated when read, so setting a field needs no bookkeeping."""

    __setattr__ = object.__setattr__


def depth(value: object) -> int:
    """How many objects and arrays deep a JSON value goes."""
    levels, level = 0, [value]
    while containers := [
        item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list)
    ]:
        levels += 1
        level = [child for container in containers for child in container]
    return levels
