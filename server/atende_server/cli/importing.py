"""`atende import`: sends a spreadsheet, and shows how far it has got."""

from base64 import b64encode
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote

from atende_engine.core.errors import AtendeError, Invalid, TooLarge
from atende_engine.core.types import Json
from atende_engine.records.collections import LEADS
from atende_engine.uploads.child import MAX_FILE_BYTES
from atende_server.cli.client import Api
from atende_server.cli.terminal import Terminal, one_line

IMPORTS = "/ai/imports"


@dataclass(frozen=True)
class Upload:
    file: Path
    collection: str
    key_column: str | None
    contact_column: str | None
    remove_missing: bool = False

    @property
    def route(self) -> str:
        return f"/ai/collections/{quote(self.collection, safe='')}/import"

    def body(self) -> Json:
        options = {"key_column": self.key_column, "contact_column": self.contact_column}
        return {
            "filename": self.file.name,
            "content": b64encode(self._content()).decode(),
            **options,
            "remove_missing": self.remove_missing,
        }

    def checksum(self) -> str:
        return sha256(self._content()).hexdigest()

    def _content(self) -> bytes:
        try:
            with self.file.open("rb") as stream:
                content = stream.read(MAX_FILE_BYTES + 1)
        except OSError as error:
            raise Invalid(f"{self.file}: {error.strerror}") from None
        if len(content) > MAX_FILE_BYTES:
            raise TooLarge(f"{self.file}: is over {MAX_FILE_BYTES >> 20} MiB; split it")
        return content


def import_file(upload: Upload, api: Api, terminal: Terminal, *, confirmed: bool) -> None:
    body, name = upload.body(), one_line(upload.file.name)
    finds_rows = upload.key_column or (upload.contact_column and upload.collection == LEADS)
    if not (confirmed or finds_rows or upload.remove_missing) and _was_imported(upload, api):
        rows = "a row whose record has changed may be" if upload.contact_column else "its rows are"
        terminal.note(f"This file is already in {upload.collection}. With no --key-column, {rows} added again.")
        if not terminal.confirms("Import it?"):
            raise AtendeError("nothing was imported; answer y, or pass --yes")
    terminal.note(f"Importing {name} into {upload.collection}")
    with terminal.progress("Sending", then="Checking and storing the rows") as show:
        counts = api.upload(upload.route, body, show)
    terminal.say(f"Created {counts['created']:,} and updated {counts['updated']:,} in {upload.collection}.")
    for record in deleted_records(counts):
        terminal.say(f"Deleted {one_line(record)}.")
    for warning in counts["warnings"]:
        terminal.note(f"Warning: {one_line(warning)}")


def deleted_records(imported: Json) -> list[str]:
    more = imported["deleted"] - len(imported["deleted_keys"])
    return [f'record "{key}"' for key in imported["deleted_keys"]] + ([f"{more:,} more records"] if more else [])


def _was_imported(upload: Upload, api: Api) -> bool:
    same = (upload.collection, upload.checksum())
    return any((stored["collection"], stored["checksum"]) == same for stored in api.listed(IMPORTS))
