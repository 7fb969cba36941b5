"""Reads uploaded files, each in a process of its own, so that no file can stall or crash the server."""

import asyncio
import json
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE
from pathlib import PurePath

from atende_engine.errors import Invalid, TooLarge
from atende_engine.knowledge import formats

MAX_FILE_BYTES = 25 * 2**20
AT_ONCE = 2


class FileReader:
    def __init__(self) -> None:
        self._places = asyncio.Semaphore(AT_ONCE)

    async def text(self, filename: str, content: bytes) -> str:
        if len(content) > MAX_FILE_BYTES:
            raise TooLarge(f"content: a file is at most {MAX_FILE_BYTES // 2**20} MiB")
        extension = PurePath(filename.strip()).suffix.lower()
        if extension not in formats.READERS:
            raise Invalid(f"filename: must end in one of {', '.join(formats.READERS)}")
        async with self._places:
            answer: dict[str, str] = json.loads(await _convert(extension, content))
        if "text" in answer:
            return answer["text"]
        raise (TooLarge if answer["code"] == TooLarge.code else Invalid)(f"content: {answer['message']}")


async def _convert(extension: str, content: bytes) -> bytes:
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", formats.__name__, extension),
        stdin=PIPE,
        stdout=PIPE,
        stderr=DEVNULL,
        # pypdfium2 may load numpy, whose threads reserve address space by the core.
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
    )
    try:
        output, _ = await asyncio.wait_for(child.communicate(content), formats.MAX_SECONDS)
    except TimeoutError:
        raise TooLarge(f"content: the file takes more than {formats.MAX_SECONDS} s to read; split it") from None
    finally:
        if child.returncode is None:
            child.kill()
            await child.wait()
    if child.returncode:
        raise Invalid("content: the file is damaged, or too complex to read")
    return output
