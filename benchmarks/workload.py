"""The run that both sides do (plan, three empty steps, answer), and how its rate is taken."""

import asyncio
import gc
import json
import time
from collections.abc import Awaitable, Callable
from uuid import uuid4

INSTRUCTIONS = "Consulte as três fontes e responda."
MESSAGE = "As três fontes foram consultadas."
STEPS = 3

PLAN = json.dumps(
    {
        "language": "pt",
        "steps": [{"action": action, "params": "{}"} for action in ["emptyStep"] * STEPS + ["respondToUser"]],
        "issues": [],
    }
)
RESPONDING = {"action": "respondToUser", "params": json.dumps({"message": MESSAGE, "used": [1]})}
ANSWER = json.dumps({"language": "pt", "steps": [RESPONDING], "issues": []})

WARM_UP_SECONDS = 1.0


def scripted_reply(prompt: str) -> str:
    """An instant model: it answers when it is shown results, and plans otherwise."""
    return ANSWER if "Step 1: " in prompt else PLAN


def turn(conversation: int) -> dict[str, object]:
    """The same request as a new message in the conversation with this number."""
    return {
        "turnId": "trn_1",
        "inputId": uuid4().hex,
        "conversation": {"key": str(conversation), "channel": "web"},
        "user": {"ref": f"usr_{conversation}"},
        "input": {"parts": [{"type": "text", "text": INSTRUCTIONS}]},
        "deadlineMs": 120_000,
        "trace": {"executionId": "exec_1"},
        "interaction": "multi_turn",
    }


async def rate(call: Callable[[int], Awaitable[str]], callers: int, seconds: float) -> float:
    """Calls a second, each caller starting one as its last ends. Every call must give the scripted answer."""

    async def keep_calling(caller: int, until: float) -> int:
        calls = 0
        while time.perf_counter() < until:
            if (message := await call(caller)) != MESSAGE:
                raise RuntimeError(f"a call answered {message!r}")
            calls += 1
        return calls

    async def measure(span: float) -> float:
        began = time.perf_counter()
        counts = await asyncio.gather(*(keep_calling(caller, began + span) for caller in range(callers)))
        return sum(counts) / (time.perf_counter() - began)

    await measure(WARM_UP_SECONDS)
    # As `atende serve` sets its garbage collector, and the same for every side.
    gc.freeze()
    gc.set_threshold(20_000)
    return await measure(seconds)
