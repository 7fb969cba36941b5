"""Starting and stopping child processes of Python."""

import asyncio
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Mapping, Sequence
from contextlib import suppress

_PIPE_BYTES = 2**20


async def start_python(
    arguments: Sequence[str], env: Mapping[str, str], *, quiet: bool = True, own_session: bool = False
) -> Process:
    return await asyncio.create_subprocess_exec(
        *(sys.executable, *arguments),
        stdin=PIPE,
        stdout=PIPE,
        stderr=DEVNULL if quiet else None,
        env={**os.environ, **env},
        start_new_session=own_session,
    )


async def kill(child: Process) -> int:
    with suppress(ProcessLookupError):
        child.kill()
    return await child.wait()


async def run_python(
    arguments: Sequence[str], env: Mapping[str, str], given: Sequence[bytes], seconds: float
) -> tuple[int, bytes]:
    """The status and the output of a child that reads its input and then answers, or `TimeoutError`."""
    child = await start_python(arguments, env)
    assert child.stdin is not None
    try:
        async with asyncio.timeout(seconds):
            with suppress(ConnectionError):  # If it stops reading, its status or its output says why.
                for piece in (part[at : at + _PIPE_BYTES] for part in given for at in range(0, len(part), _PIPE_BYTES)):
                    if child.stdin.is_closing():
                        break
                    child.stdin.write(piece)
                    await child.stdin.drain()
            child.stdin.close()
            output, _ = await child.communicate()
    finally:
        child.stdin.close()
        status = await kill(child)
    return status, output
