"""A turn's reply: in its caller's form, and by its deadline even if the database is silent."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from pydantic_core import to_json

from atende_engine.channels.jelou import MIN_DEADLINE_MS, TurnReply, TurnRequest
from atende_engine.core.errors import AtendeError
from atende_engine.turns.turns import TIMED_OUT, margin_of
from atende_server.edge.call import Call
from atende_server.edge.convert import with_exact_integers


def as_http_body(reply: TurnReply) -> dict[str, str | bytes]:
    return {"content_type": "application/json", "data": to_json(with_exact_integers(reply.wire()))}


async def by_its_deadline(
    call: Call, serving: Coroutine[Any, Any, bytes | None], encode: Callable[[object, Call], bytes]
) -> bytes | None:
    """Around the interceptors, which read the database too. In a task, since a cancelled query can take long to end."""
    task = asyncio.create_task(serving)
    task.add_done_callback(lambda _: task.cancelled() or task.exception())  # Seen, in case the reply has gone.
    try:
        await _wait(task, call, MIN_DEADLINE_MS)  # First, so that a stranger is turned away with the body unread.
        if not task.done():
            try:
                deadline_ms = call.read(TurnRequest).deadline_ms
            except AtendeError:  # It has no deadline, and is refused once its caller is known.
                return await task
            await _wait(task, call, deadline_ms)
        if task.done():
            return task.result()
        return encode(TIMED_OUT if call.json_body is None else as_http_body(TIMED_OUT), call)
    finally:
        task.cancel()


async def _wait(task: asyncio.Task[bytes | None], call: Call, deadline_ms: int) -> None:
    """A little longer than the engine waits for a turn that it has in hand."""
    seconds = deadline_ms / 1000
    await asyncio.wait([task], timeout=seconds - margin_of(seconds) * 0.3 - call.age)
