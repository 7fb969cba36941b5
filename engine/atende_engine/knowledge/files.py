"""The text of an uploaded document."""

from atende_engine.knowledge import formats
from atende_engine.uploads.child import ChildReader


class FileReader:
    def __init__(self) -> None:
        self._child = ChildReader(formats.__name__, formats.READERS)

    async def text(self, filename: str, content: bytes) -> str:
        return (await self._child.read(filename, content)).decode()
