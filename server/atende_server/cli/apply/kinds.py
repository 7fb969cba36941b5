"""The kinds of resource that a business file can hold."""

import asyncio
from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, model_validator

from atende_engine.knowledge.files import FileReader
from atende_engine.knowledge.formats import within_limit
from atende_engine.shapes import Json, NotBlank
from atende_engine.tenancy.customers import NewCustomer
from atende_engine.uploads.child import MAX_FILE_BYTES
from atende_server.cli.apply.entry import Entry

_OUR_MARK = "apply:"
"""How the `external_id` of a document made here starts."""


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
AnyCase = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)


class CustomerEntry(NewCustomer, Entry):
    noun: ClassVar = "customer"
    route: ClassVar = "/ai/customers"


class DocumentEntry(Entry):
    noun: ClassVar = "document"
    route: ClassVar = "/ai/documents"
    named_by: ClassVar = "title"

    title: Annotated[str, Field(max_length=250), NotBlank]
    visibility: Annotated[Literal["public", "internal"], AnyCase]
    file: FileBeside | None = None
    text: Annotated[str, NotBlank] | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.file is None) == (self.text is None):
            raise ValueError("give either file or text")
        return self

    @classmethod
    def label_of(cls, stored: Json) -> str | None:
        return str(stored["external_id"]).removeprefix(_OUR_MARK) if cls.is_ours(stored) else None

    @classmethod
    def is_ours(cls, stored: Json) -> bool:
        return str(stored.get("external_id")).startswith(_OUR_MARK)

    def body(self) -> Json:
        fields = {"title": self.title, "visibility": self.visibility, "external_id": _OUR_MARK + self.title}
        if self.file:
            return fields | {"filename": self.file.name, "content": b64encode(self._content()).decode()}
        return fields | {"text": self.text}

    def differences(self, stored: Json) -> list[str]:
        same = {
            "title": stored["title"] == self.title,
            "visibility": stored["visibility"] == self.visibility,
            "filename": (stored.get("filename") or None) == (self.file and self.file.name),
            "content": stored["checksum"] == sha256(self._content()).hexdigest(),
        }
        return [field for field, is_same in same.items() if not is_same]

    def replacement(self, stored: Json) -> Json:
        return self.body()

    def check(self) -> None:
        if self.file:
            asyncio.run(FileReader().text(self.file.name, self._content()))
        within_limit(len(self.text or ""))

    def _content(self) -> bytes:
        return self.file.read_bytes() if self.file else (self.text or "").encode()


class Business(BaseModel):
    """The whole file. Its lists are applied in this order, so an entry may refer to one above it."""

    model_config = ConfigDict(extra="forbid")

    customer: CustomerEntry | None = None
    documents: list[DocumentEntry] = Field(default_factory=list)
