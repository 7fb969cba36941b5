"""The text of an uploaded document."""

import json
from pathlib import PurePath

from atende_engine.knowledge import formats
from atende_engine.knowledge.formats.reading import Reading
from atende_engine.uploads.child import ChildReader


class FileReader:
    def __init__(self) -> None:
        self._child = ChildReader(formats.__name__, formats.FORMATS)

    async def read(self, filename: str, content: bytes) -> Reading:
        return Reading(*json.loads(await self._child.read(filename, content)))


def reader_version(filename: str | None) -> int:
    format = formats.FORMATS.get(PurePath((filename or "").strip()).suffix.lower())
    return format.version if format else 0
