"""`/console`."""

import asyncio
from pathlib import Path

import atende_server
from atende_engine.core.errors import NotFound
from atende_server.edge.call import Call

FOLDER = Path(atende_server.__file__).with_name("console")

# Not from `mimetypes`, which takes the machine's word for them: a browser refuses a module of the wrong type.
_CONTENT_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".svg": "image/svg+xml",
}


class ConsoleService:
    def __init__(self) -> None:
        # A caller's name is only ever a key here, so it cannot lead out of the folder.
        self._files = {file.name: file for file in FOLDER.iterdir() if file.suffix in _CONTENT_TYPES}

    async def GetConsoleFile(self, call: Call) -> dict[str, str | bytes]:
        if not (file := self._files.get(call.request.name or "index.html")):
            raise NotFound("the console has no such file")
        return {"content_type": _CONTENT_TYPES[file.suffix], "data": await asyncio.to_thread(file.read_bytes)}
