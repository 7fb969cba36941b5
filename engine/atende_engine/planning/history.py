"""The conversation before a run, and whether others had a hand in what a planner reads."""

from collections.abc import Mapping, Sequence

from atende_engine.actions.action import Action, Origin
from atende_engine.actions.context import RunContext
from atende_engine.conversations.conversations import Message


async def history_of(run: RunContext) -> list[Message]:
    """The newest messages that the model has room for, without the run's own."""
    count, own = run.model.profile.messages, 1 + 2 * len(run.task.exchanges)
    return [said for said in await run.messages(count + own) if said.run_id != run.run_id][-count:]


def has_foreign_text(run: RunContext, history: Sequence[Message], actions: Mapping[str, Action]) -> bool:
    is_owner = run.conversation is not None and run.conversation.ref == run.audience.ref
    ran = (actions.get(step.action) for step in run.finished if step.status != "skipped")
    return (
        bool(run.task.variables)
        or any(said.is_foreign or not is_owner for said in history)
        or any(not action or action.origin is not Origin.ASKER for action in ran)
    )
