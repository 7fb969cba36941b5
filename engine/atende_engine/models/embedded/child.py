"""A child process that takes one JSON order, gives one JSON answer, and never outlives its parent."""

import asyncio
import json
import os
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from atende_engine.core.errors import AtendeError
from atende_engine.core.subprocess import kill, start_python
from atende_engine.core.types import Json
from atende_engine.models.chat import ModelError

Result = TypeVar("Result")

_ENVIRONMENT = {
    # Threads that spin while they wait make llama.cpp six times slower when a core is busy elsewhere.
    "OMP_WAIT_POLICY": "PASSIVE",
    # On a crash it would otherwise attach a debugger, which delays the restart by seconds.
    "GGML_NO_BACKTRACE": "1",
}


@dataclass(frozen=True)
class Child:
    process: asyncio.subprocess.Process
    answer: str

    @classmethod
    async def start(cls, module: str, order: Json, *, purpose: str, quiet: bool) -> "Child":
        """Run `module` until it answers. The order goes by stdin, which keeps a key out of the process list."""
        process = await start_python(["-P", "-m", module], _ENVIRONMENT, quiet=quiet, own_session=True)
        assert process.stdin is not None
        assert process.stdout is not None
        try:
            process.stdin.write(json.dumps(order).encode() + b"\n")
            line = await process.stdout.readline()
            reply = json.loads(line) if line else {"error": f"its process ended with status {await process.wait()}"}
            if "error" in reply:
                raise ModelError(f"could not {purpose}: {reply['error']}")
        except BaseException:
            await kill(process)
            raise
        return cls(process, reply["answer"])

    async def stop(self) -> None:
        await kill(self.process)


def obey(work: Callable[[Json], Result], answer: Callable[[Result], str]) -> None:
    """The child's side: do the work, answer, and keep the result alive until the parent goes."""
    order = json.loads(sys.stdin.readline())
    # Only the answer goes to the parent; whatever a library prints goes to stderr.
    parent = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    watcher = threading.Thread(target=_exit_with_parent)
    watcher.start()
    try:
        result = work(order)
        reply = {"answer": answer(result)}
    except AtendeError as error:
        reply = {"error": error.message}
    except Exception as error:
        reply = {"error": f"{type(error).__name__}: {error}".splitlines()[0]}
    print(json.dumps(reply), file=parent, flush=True)
    watcher.join()


def _exit_with_parent() -> None:
    """However the parent ends, the system closes its end of the pipe."""
    sys.stdin.read()
    os._exit(0)
