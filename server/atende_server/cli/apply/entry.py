"""What every kind of resource in a business file has in common."""

from typing import ClassVar

from pydantic import BaseModel, ConfigDict

from atende_engine.shapes import Json


class Entry(BaseModel):
    """One resource as the file describes it. A kind is a subclass, and a list in `Business`."""

    model_config = ConfigDict(extra="forbid")

    noun: ClassVar[str]
    route: ClassVar[str]
    named_by: ClassVar[str] = "name"
    """The field that tells entries apart, and that is printed."""

    @property
    def label(self) -> str:
        return str(getattr(self, self.named_by))

    @classmethod
    def label_of(cls, stored: Json) -> str | None:
        """The label of the entry that would describe this stored resource, or None if no entry may touch it."""
        return str(stored[cls.named_by])

    @classmethod
    def is_ours(cls, stored: Json) -> bool:
        """Whether `apply` is known to have made it. Only then does leaving the file delete it."""
        return False

    def body(self) -> Json:
        """What the API takes. A field that the file leaves out keeps its default, or its stored value."""
        return self.model_dump(mode="json", exclude_unset=True)

    def differences(self, stored: Json) -> list[str]:
        return [field for field, value in self.body().items() if stored.get(field) != value]

    def replacement(self, stored: Json) -> Json:
        kept = {field: stored[field] for field in type(self).model_fields if field in stored}
        return kept | self.body()

    def check(self) -> None:
        """Raise what the server would, where that is too slow to find out for an entry that has not changed."""
