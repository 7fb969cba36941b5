"""Whether a message answers the question that was last asked."""

import asyncio
from contextlib import suppress

from atende_engine.models.asking import Reply, ask, clipped, prompt_text, quoted
from atende_engine.models.chat import ChatModel, ModelError
from atende_engine.models.hosted.retries import retries_until
from atende_engine.runs.consent import verdict
from atende_engine.runs.run import Run
from atende_engine.turns.rendering import chosen

SYSTEM = prompt_text(__package__, "pauses")


class Judgement(Reply):
    answers: bool


async def reply_to(run: Run, text: str, judge: ChatModel | None, until: float) -> str | None:
    """What the paused run is told, or None if the message is about something else."""
    if not run.question:
        return None
    if option := chosen(text, run.question.options):
        return option
    if not judge or (run.round.confirmation and verdict(text, run.round.confirmation.summaries) != "other"):
        return text
    # With no judgement it counts as an answer: the run then plans anew, and sees what the message really says.
    with suppress(ModelError, TimeoutError), retries_until(until):
        async with asyncio.timeout_at(until):
            exchange = f"Question: {quoted(run.question.question)}\nMessage: {quoted(clipped(text, 1000))}"
            return text if (await ask(judge, Judgement, SYSTEM, exchange, max_tokens=20)).answers else None
    return text
