"""Lets several processes use the embedded models of one, so that each model is in memory once.

A call is one connection to a unix socket, and closing it cancels the work. Calls are pickled, so the socket must be
in a folder that only this user can enter.
"""

import asyncio
import pickle
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import structlog

from atende_engine.core.errors import AtendeError
from atende_engine.models.chat import ChatModel, Completion, Meter, ModelError, Prompt
from atende_engine.models.embedder import Vectors
from atende_engine.models.profile import EMBEDDED
from atende_engine.models.registry import Models
from atende_engine.models.speech.local import LocalTranscriber
from atende_engine.models.speech.transcriber import Recording

_SIZE_BYTES = 8
_BACKLOG = 4096


@asynccontextmanager
async def sharing(models: Models, socket: Path) -> AsyncIterator[None]:
    """Answer the calls of `borrowed` models during the block."""
    methods: dict[str, Callable[[Any], Awaitable[object]]] = {
        "embed": models.embedder.embed,
        "complete": models.local.complete,
    }
    if isinstance(models.transcriber, LocalTranscriber):
        methods["transcribe"] = models.transcriber.transcript

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, EOFError):
            method, argument = await _receive(reader)
            work = asyncio.create_task(_reply(writer, methods[method], argument))
            try:
                await reader.read()
            finally:
                work.cancel()

    with closing(await asyncio.start_unix_server(answer, socket, backlog=_BACKLOG)):
        yield


def borrowed(own: Models, socket: Path) -> Models:
    """`own`, with each embedded model replaced by that of the process that is `sharing` on the socket."""
    local = _Borrowed(own.local.name, socket)
    default: ChatModel = local if own.default is own.local else own.default
    shared = replace(own, default=default, local=local, embedder=_Borrowed("the embedding model", socket))
    if isinstance(own.transcriber, LocalTranscriber):
        return replace(shared, transcriber=_Borrowed(own.transcriber.name, socket))
    return shared


@dataclass(frozen=True)
class _Borrowed:
    """The timeouts are those of the model itself, in the other process."""

    name: str
    socket: Path
    profile = EMBEDDED

    async def embed(self, texts: Sequence[str]) -> Vectors:
        return cast(Vectors, await self._call("embed", list(texts)))

    async def complete(self, prompt: Prompt) -> Completion:
        return cast(Completion, await self._call("complete", prompt))

    async def transcribe(self, recording: Recording, meter: Meter) -> str:
        return cast(str, await self._call("transcribe", recording))

    async def _call(self, method: str, argument: object) -> object:
        try:
            reader, writer = await asyncio.open_unix_connection(self.socket)
            with closing(writer):
                _send(writer, (method, argument))
                failure, result = await _receive(reader)
        except (OSError, EOFError):
            raise ModelError(f"{self.name} cannot be reached") from None
        if failure:
            # Pickle would call the error's constructor, whose arguments differ from class to class.
            error: AtendeError = failure.__new__(failure, result["message"])
            vars(error).update(result)
            raise error
        return result


async def _reply(writer: asyncio.StreamWriter, method: Callable[[Any], Awaitable[object]], argument: object) -> None:
    with closing(writer):
        try:
            _send(writer, (None, await method(argument)))
        except AtendeError as error:
            _send(writer, (type(error), vars(error)))
        except Exception as error:
            structlog.get_logger().error("uncaught", error=type(error).__name__)


def _send(writer: asyncio.StreamWriter, value: object) -> None:
    data = pickle.dumps(value)
    writer.writelines([len(data).to_bytes(_SIZE_BYTES), data])


async def _receive(reader: asyncio.StreamReader) -> Any:
    return pickle.loads(await reader.readexactly(int.from_bytes(await reader.readexactly(_SIZE_BYTES))))
