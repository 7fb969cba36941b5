"""The action by which a person takes back a request that waits for approval."""

from collections.abc import Sequence

from pydantic import Field

from atende_engine.actions.action import Action, Effect, Params, Result, action
from atende_engine.actions.context import RunContext
from atende_engine.core.errors import NotFound
from atende_engine.core.types import Json
from atende_engine.runs.task import Step, Waiting

_TARGET = "fingerprint"


class Withdraw(Params):
    request: int = Field(default=1, ge=1, description="Its number among the requests that wait.")


class Withdrawn(Result):
    withdrawn_request: str


@action("withdrawRequest", effect=Effect.WRITE, end_user=True, knows_its_repeats=True)
async def withdraw_request(params: Withdraw, run: RunContext) -> Withdrawn:
    """Withdraw a request that waits for the staff's approval, when the person no longer wants it."""
    waiting = run.task.waiting.approvals
    # The numbers change if another request is decided before the person's yes.
    fingerprint = run.notes.setdefault(_TARGET, dict(enumerate(waiting, 1)).get(params.request, ""))
    if not (found := await run.withdrawal(fingerprint)):
        raise NotFound("no such request still waits; the staff may have decided it")
    await run.about_to(run.say("withdraw", effects=found.effects))
    run.staged.extend(found.statements)
    for each in found.fingerprints:
        waiting.pop(each, None)
    return Withdrawn(withdrawn_request=found.effects)


def target(action: str, notes: Json) -> str | None:
    """The fingerprint of what a prepared effect would withdraw, if it is a withdrawal."""
    return notes.get(_TARGET) if action == withdraw_request.name else None


def offered(waiting: Waiting, steps: Sequence[Step]) -> list[Action]:
    """Only while something waits, or to a run that has already planned it."""
    return (
        [withdraw_request] if waiting.approvals or any(each.action == withdraw_request.name for each in steps) else []
    )
