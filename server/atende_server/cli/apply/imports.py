"""A collection's spreadsheet, in a business file."""

from typing import ClassVar

from atende_engine.core.errors import Invalid
from atende_engine.core.types import Json
from atende_server.cli.apply.entry import Entry, FileBeside
from atende_server.cli.client import Api
from atende_server.cli.importing import IMPORTS, Upload


class ImportEntry(Entry):
    """Compared with the last import of its file, not with the records, so what runs have changed since then stays."""

    noun: ClassVar = "import"
    route: ClassVar = IMPORTS
    named_by: ClassVar = "file"

    collection: str
    file: FileBeside
    key_column: str | None = None
    contact_column: str | None = None

    @property
    def label(self) -> str:
        return f"{self.collection}/{self.file.name}"

    @classmethod
    def label_of(cls, stored: Json) -> str | None:
        return f"{stored['collection']}/{stored['filename']}"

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
        return [field for field, is_same in same.items() if not is_same]

    def send(self, api: Api, stored: Json) -> str | None:
        warnings = api.call("POST", self._upload.route, self._upload.body())["warnings"]
        return f"Warning: {self.label}: {' '.join(warnings)}" if warnings else None

    @property
    def _upload(self) -> Upload:
        return Upload(self.file, self.collection, self.key_column, self.contact_column)
