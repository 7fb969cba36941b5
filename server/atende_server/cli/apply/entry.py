"""What every kind of resource in a business file has in common."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, ClassVar, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo

from atende_engine.core.types import Json
from atende_engine.uploads.child import MAX_FILE_BYTES
from atende_server.cli.apply.source import Place
from atende_server.cli.client import Api


def _in_folder(name: Path, info: ValidationInfo) -> Path:
    folder = Path(str(info.context)).resolve()
    file = folder / name
    try:
        # Somebody else's folder must not be able to upload the rest of this machine.
        if not file.resolve().is_relative_to(folder):
            raise ValueError(f"{name} is outside the folder")
        if not file.is_file():
            raise ValueError(f"there is no file {name} in the folder")
        if file.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"{name} is over {MAX_FILE_BYTES >> 20} MiB")
    except OSError as error:
        raise ValueError(f"{name}: {error.strerror}") from None
    return file


FileBeside = Annotated[Path, AfterValidator(_in_folder)]


class Entry(BaseModel):
    """One resource as the file describes it. A kind is a subclass, and a list in `Business`."""

    model_config = ConfigDict(extra="forbid")

    noun: ClassVar[str]
    route: ClassVar[str]
    named_by: ClassVar[str] = "name"
    """The field that tells entries apart, and that is printed."""
    is_deleted_when_left_out: ClassVar[bool] = False
    """Whether `is_ours` can hold."""

    @property
    def label(self) -> str:
        return str(getattr(self, self.named_by))

    @classmethod
    def stored(cls, api: Api, entries: Sequence[Self]) -> Iterator[Json]:
        """The server's resources of this kind that these entries may describe.

        The server never shows secrets, but says whether they are the file's. Only then does a resource have them here.
        """
        secrets = {entry.label: entry.secrets() for entry in entries}
        for stored in api.listed(cls.route):
            given = secrets.get(cls.label_of(stored) or "")
            if given and api.call("POST", f"{cls.route}/{stored['id']}/compare", given)["same"]:
                yield stored | given
            else:
                yield stored

    @classmethod
    def label_of(cls, stored: Json) -> str | None:
        """The label of the entry that would describe this stored resource, or None if no entry may touch it."""
        return str(stored[cls.named_by])

    @classmethod
    def is_ours(cls, stored: Json) -> bool:
        """Whether `apply` is known to have made it. Only then does leaving the file delete it."""
        return False

    def references(self) -> Iterator[tuple[Place, type["Entry"], str]]:
        """The other resources that it names: where, of which kind, and by what name."""
        return iter(())

    def secrets(self) -> Json:
        """The write-only fields of `body`."""
        return {}

    def body(self) -> Json:
        """What the API takes. A field that the file leaves out keeps its default, or its stored value."""
        return self.model_dump(mode="json", exclude_unset=True)

    def look_ahead(self, api: Api | None, stored: Json | None, others: Sequence["Entry"]) -> None:
        """Find out what depends on the server or on the folder's other entries, before it is compared."""

    def deletions(self) -> list[str]:
        """What sending it deletes."""
        return []

    def differences(self, stored: Json) -> list[str]:
        return [field for field, value in self.body().items() if stored.get(field) != value]

    def replacement(self, stored: Json) -> Json:
        kept = {field: stored[field] for field in type(self).model_fields if field in stored}
        return kept | self.body()

    def send(self, api: Api, stored: Json) -> str | None:
        """Create it, or replace `stored` if there is one. Gives what must be told of the reply, if anything."""
        if stored:
            body = self.replacement(stored) | {"expected_revision": stored["revision"]}
            return self.remark(api.call("PUT", f"{self.route}/{stored['id']}", body))
        return self.remark(api.call("POST", self.route, self.body()))

    def remark(self, saved: Json) -> str | None:
        return None

    def check(self) -> None:
        """Raise what the server would, where that is too slow to find out for an entry that has not changed."""
