"""What came before a run in its conversation: the messages, and what earlier runs found and did."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import NamedTuple

from atende_engine.actions.action import Action, Effect, Origin, is_tool
from atende_engine.actions.builtin.presentation import present_visual_blocks
from atende_engine.actions.builtin.search import rag_search, recursive_search
from atende_engine.actions.catalogue import AvailableActions
from atende_engine.actions.context import RunContext
from atende_engine.conversations.conversations import Message
from atende_engine.core.clock import timestamp
from atende_engine.models.asking import quoted
from atende_engine.runs.task import Step
from atende_engine.storage.database import Database

FRESH_FOR = timedelta(hours=24)
MAX_STEPS = 120
MAX_STEP_CHARACTERS = 100_000

_NOT_RECALLED = {rag_search.name, recursive_search.name, present_visual_blocks.name}
"""Documents are searched anew, since one may have been changed or hidden. Blocks are the model's own words."""


async def recent_messages(run: RunContext) -> list[Message]:
    """The newest messages that the model has room for, and the run's own."""
    return await run.messages(run.model.profile.messages + 1 + 2 * len(run.task.exchanges))


def history_of(run: RunContext, recent: Sequence[Message]) -> list[Message]:
    """Without what never reached the person, which the model would take as said."""
    earlier = [said for said in recent if said.run_id != run.run_id and said.delivery != "failed"]
    return earlier[-run.model.profile.messages :]


def has_foreign_text(run: RunContext, history: Sequence[Message], actions: Mapping[str, Action]) -> bool:
    is_owner = run.conversation is not None and run.conversation.ref == run.audience.ref
    ran = (actions.get(step.action) for step in run.finished if step.status != "skipped")
    return (
        bool(run.task.variables)
        or any(said.is_foreign or not is_owner for said in history)
        or any(not action or action.origin is not Origin.ASKER for action in ran)
    )


class Finding(NamedTuple):
    step: Step
    at: str


class Findings:
    def __init__(self, db: Database) -> None:
        self._db = db

    async def before(self, run: RunContext, history: Sequence[Message], available: AvailableActions) -> list[Finding]:
        """Oldest first. An operator's run leaves no message in an end user's history, so it is never among them."""
        times = {said.run_id: said.created_at for said in history if said.run_id}
        if not times:
            return []
        rows = await self._db.fetch(
            f"SELECT run_id, body FROM steps WHERE run_id IN ({', '.join('?' * len(times))}) AND length(body) <= ?"
            " ORDER BY run_id DESC, position DESC LIMIT ?",
            *times,
            MAX_STEP_CHARACTERS,
            MAX_STEPS,
        )
        fresh_since = timestamp(run.now - FRESH_FOR)
        # A change to a collection may have closed a field.
        open_since = max([fresh_since, *(each.collection.updated_at for each in await run.records.collections())])
        usable = {each.name for each in available.usable if each.effect is not Effect.REPLY} - _NOT_RECALLED
        found: dict[object, Finding] = {}
        for row in rows:
            step, at = Step.model_validate_json(row["body"]), times[row["run_id"]]
            is_open = step.action in usable and at >= (fresh_since if is_tool(step.action) else open_since)
            if step.status != "completed" or step.repeats or step.lead_id not in (None, run.lead_id):
                continue
            if step.took_effect:
                told = step if is_open else step.model_copy(update={"params": {}, "result": {}})
                found[row["run_id"], step.step_number] = Finding(told, at)
            elif is_open:
                found.setdefault((step.action, quoted(step.params)), Finding(step, at))
        return list(reversed(found.values()))
