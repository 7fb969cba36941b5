"""A child process that gives one JSON answer to each JSON order, and never outlives its parent."""

import asyncio
import json
import os
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass
from queue import SimpleQueue
from typing import TypeVar

from atende_engine.core.errors import AtendeError
from atende_engine.core.subprocess import kill, start_python
from atende_engine.core.types import Json
from atende_engine.models.chat import ModelError

Result = TypeVar("Result")

_MAX_THREADS = 8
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
    async def start(cls, module: str, order: Json, *, purpose: str, quiet: bool, **variables: str) -> "Child":
        """Run `module` until it answers. The order goes by stdin, which keeps a key out of the process list."""
        process = await start_python(["-P", "-m", module], _ENVIRONMENT | variables, quiet=quiet, own_session=True)
        return cls(process, await _exchange(process, order, purpose))

    async def ask(self, request: Json, *, purpose: str) -> str:
        """One at a time. A failure or a cancellation ends the process, or its late answer would go to the next."""
        return await _exchange(self.process, request, purpose)

    async def stop(self) -> None:
        await kill(self.process)


async def _exchange(process: asyncio.subprocess.Process, order: Json, purpose: str) -> str:
    assert process.stdin is not None
    assert process.stdout is not None
    try:
        if not process.stdin.is_closing():
            process.stdin.write(json.dumps(order).encode() + b"\n")
        line = await process.stdout.readline()
        reply = json.loads(line) if line else {"error": f"its process ended with status {await process.wait()}"}
        if "error" in reply:
            raise ModelError(f"could not {purpose}: {reply['error']}")
    except BaseException:
        await kill(process)
        raise
    return str(reply["answer"])


def obey(
    work: Callable[[Json], Result],
    answer: Callable[[Result], str],
    serve: Callable[[Result, Json], str] | None = None,
) -> None:
    """The child's side: do the work, answer, and keep the result alive until the parent goes, to `serve` requests."""
    # Only answers go to the parent; whatever a library prints goes to stderr.
    parent = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    orders: SimpleQueue[str] = SimpleQueue()
    watcher = threading.Thread(target=_read_until_parent_ends, args=[orders])
    watcher.start()
    try:
        result = work(json.loads(orders.get()))
        print(json.dumps({"answer": answer(result)}), file=parent, flush=True)
        while serve:
            print(json.dumps({"answer": serve(result, json.loads(orders.get()))}), file=parent, flush=True)
    except Exception as error:
        cause = error.message if isinstance(error, AtendeError) else f"{type(error).__name__}: {error}".splitlines()[0]
        print(json.dumps({"error": cause}), file=parent, flush=True)
    watcher.join()


def model_threads() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MAX_THREADS)


def _read_until_parent_ends(orders: SimpleQueue[str]) -> None:
    """However the parent ends, the system closes its end of the pipe."""
    for line in sys.stdin:
        orders.put(line)
    os._exit(0)
