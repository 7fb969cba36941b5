"""A collection's spreadsheet, in a business file."""

from collections.abc import Sequence
from typing import ClassVar, Self

from pydantic import PrivateAttr, model_validator

from atende_engine.core.errors import AtendeError, Invalid
from atende_engine.core.types import Json
from atende_server.cli.apply.entry import Entry, FileBeside
from atende_server.cli.apply.records import CollectionEntry
from atende_server.cli.client import Api
from atende_server.cli.importing import IMPORTS, Upload, deleted_records


class ImportEntry(Entry):
    """Compared with the last import of its file, not with the records, so what runs have changed since then stays."""

    noun: ClassVar = "import"
    route: ClassVar = IMPORTS
    named_by: ClassVar = "file"

    collection: str
    file: FileBeside
    key_column: str | None = None
    contact_column: str | None = None
    remove_missing: bool | None = None
    """None: only in a public collection."""
    _preview: Json = PrivateAttr(default={"deleted": 0, "deleted_keys": []})
    _keep_ids: list[str] = PrivateAttr(default=[])
    _shared_ids: list[str] | None = PrivateAttr(default=None)

    @model_validator(mode="after")
    def _has_a_key_to_remove_by(self) -> Self:
        if self.remove_missing and not self.key_column:
            raise ValueError("remove_missing needs a key_column")
        return self

    @property
    def label(self) -> str:
        return f"{self.collection}/{self.file.name}"

    @classmethod
    def label_of(cls, stored: Json) -> str | None:
        return f"{stored['collection']}/{stored['filename']}"

    def look_ahead(self, api: Api | None, stored: Json | None, others: Sequence[Entry]) -> None:
        described = (each for each in others if isinstance(each, CollectionEntry) and each.name == self.collection)
        collection: Json = next((each.body() for each in described), {})
        if self.remove_missing is None and self.key_column:
            listed = api.listed(CollectionEntry.route) if api else ()
            current = next((each for each in listed if each["name"] == self.collection), {})
            self.remove_missing = (current | collection).get("end_user_access") == "public"
        if not (api and stored and self.remove_missing):
            return
        files = (each for each in others if isinstance(each, ImportEntry) and each.collection == self.collection)
        siblings = [each for each in files if each is not self and each.key_column]
        # A row that it gave up to a sibling may have left that one too.
        if self.differences(stored) or siblings or not stored["remove_missing"]:
            preview = {"preview": True, "preview_schema": collection.get("schema")}
            self._keep_ids = [id for each in siblings for id in each.shared_ids(api, preview)]
            self._preview = api.call("POST", self._upload.route, self._body() | preview)

    def shared_ids(self, api: Api, preview: Json) -> list[str]:
        """The records that other files added and that this one has a row for."""
        if self._shared_ids is None:
            try:
                body = self._upload.body() | preview | {"remove_missing": False}
                self._shared_ids = api.call("POST", self._upload.route, body)["shared_ids"]
            except AtendeError as error:  # It is reported at the line of the file that asked.
                raise type(error)(f"{self.file.name}: {error.message}", code=error.code) from None
        return self._shared_ids

    def deletions(self) -> list[str]:
        return deleted_records(self._preview)

    def differences(self, stored: Json) -> list[str]:
        same = {
            "content": stored["checksum"] == self._upload.checksum(),
            "key_column": stored.get("key_column") == self.key_column,
            "contact_column": stored.get("contact_column") == self.contact_column,
        }
        if not all(same.values()) and not (self.key_column and same["key_column"]):
            raise Invalid(
                "was imported before, and only the same key_column both times keeps its rows from being added twice;"
                " put the new rows in a file of their own, or delete the collection first"
            )
        # With no key, a record that a run has changed since could not be told from a new row.
        same["outdated"] = not (stored.get("outdated") and self.key_column)
        same["remove_missing"] = not self.deletions()
        return [field for field, is_same in same.items() if not is_same]

    def send(self, api: Api, stored: Json) -> str | None:
        # The file may have been saved again while the question waited.
        body = self._body() | {"max_deleted": self._preview["deleted"]}
        warnings = api.call("POST", self._upload.route, body)["warnings"]
        return f"Warning: {self.label}: {' '.join(warnings)}" if warnings else None

    def _body(self) -> Json:
        return self._upload.body() | {"keep_ids": self._keep_ids}

    @property
    def _upload(self) -> Upload:
        return Upload(self.file, self.collection, self.key_column, self.contact_column, bool(self.remove_missing))
