"""Reads each file in a process of its own, so that no file can stall or crash the server.

The child gets a line of options and then the file. It answers with a line that is empty or holds an error, and then
with what it read.
"""

import asyncio
import json
import resource
import sys
from collections.abc import Callable, Collection
from pathlib import PurePath

from atende_engine.core.errors import AtendeError, Invalid, TooLarge
from atende_engine.core.subprocess import run_python

MAX_FILE_BYTES = 25 * 2**20
MAX_MEMORY_BYTES = 2**30
MAX_SECONDS = 60
AT_ONCE = 2

Read = Callable[[str, bytes, str], str]
"""From a file's extension, its content and the options, to what it holds."""


class ChildReader:
    def __init__(self, module: str, extensions: Collection[str]) -> None:
        """`module`, run as a program, calls `answer_parent`."""
        self._module = module
        self._extensions = extensions
        self._places = asyncio.Semaphore(AT_ONCE)

    async def read(self, filename: str, content: bytes, options: str = "") -> bytes:
        """The child's text, in UTF-8."""
        if len(content) > MAX_FILE_BYTES:
            raise TooLarge(f"content: a file is at most {MAX_FILE_BYTES // 2**20} MiB")
        extension = PurePath(filename.strip()).suffix.lower()
        if extension not in self._extensions:
            raise Invalid(f"filename: must end in one of {', '.join(self._extensions)}")
        async with self._places:
            failure, _, found = (await self._run(extension, options, content)).partition(b"\n")
        if failure:
            code, message = json.loads(failure)
            raise (TooLarge if code == TooLarge.code else Invalid)(f"content: {message}")
        return found

    async def _run(self, extension: str, options: str, content: bytes) -> bytes:
        # A parser may load numpy, whose threads reserve address space by the core.
        env, given = {"OPENBLAS_NUM_THREADS": "1"}, [f"{options}\n".encode(), content]
        try:
            status, output = await run_python(["-P", "-m", self._module, extension], env, given, MAX_SECONDS)
        except TimeoutError:
            raise TooLarge(f"content: the file takes more than {MAX_SECONDS} s to read; split it") from None
        if status:
            raise Invalid("content: the file is damaged, or too complex to read")
        return output


def limit_this_process(seconds: int, memory_bytes: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))  # Ends it even if the server has died.
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, memory_bytes))


def answer_parent(read: Read) -> None:
    limit_this_process(MAX_SECONDS, MAX_MEMORY_BYTES)
    try:
        answer = "\n" + _attempt(read, sys.argv[1])
    except AtendeError as error:
        answer = json.dumps([error.code, error.message])
    sys.stdout.buffer.write(answer.encode(errors="replace"))


def _attempt(read: Read, extension: str) -> str:
    options = sys.stdin.buffer.readline().decode()
    try:
        return read(extension, sys.stdin.buffer.read(), options)
    except AtendeError:
        raise
    except RecursionError:
        raise Invalid("the file is nested too deeply") from None
    except MemoryError:
        raise TooLarge("the file takes too much memory to read; split it") from None
    except Exception:  # Parsers raise whatever a broken file leads them to.
        raise Invalid(f"the file is damaged, protected by a password, or not really {extension}") from None
