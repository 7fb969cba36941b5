"""Short ways to write the usual requests. Each gives the generated message, which has the other fields."""

from collections.abc import Iterable
from typing import Any, TypedDict, Unpack
from uuid import uuid4

from google.protobuf.json_format import ParseDict
from google.protobuf.struct_pb2 import Struct

from atende.v1.engine_pb2 import (
    ContinuationInput,
    EndUser,
    GivenMessage,
    Plan,
    PlannedStep,
    RunResult,
    RunWithAgentsRequest,
)
from atende.v1.turns_pb2 import TakeTurnRequest, TurnConversation, TurnInput, TurnInputPart, TurnTrace, TurnUser


class RunFields(TypedDict, total=False):
    on_behalf_of: EndUser | None
    request_key: str | None


class NewRunFields(RunFields, total=False):
    conversation_key: str | None
    messages: Iterable[GivenMessage] | None
    max_continuations: int | None


def ask(instructions: str, **fields: Unpack[NewRunFields]) -> RunWithAgentsRequest:
    """A run that the model plans."""
    return RunWithAgentsRequest(instructions=instructions, **fields)


def plan(*steps: PlannedStep, **fields: Unpack[NewRunFields]) -> RunWithAgentsRequest:
    """A run of exactly these steps."""
    return RunWithAgentsRequest(plan=Plan(steps=steps), **fields)


def step(action: str, /, **params: Any) -> PlannedStep:
    return PlannedStep(action=action, params=ParseDict(params, Struct()))


def answer(paused: RunResult, text: str, **fields: Unpack[RunFields]) -> RunWithAgentsRequest:
    """The answer to the very question that `paused` holds. If the run has moved on, the server refuses it."""
    if not paused.pause_id:
        raise ValueError("paused: this result has no question; check `interrupted` first")
    reply = ContinuationInput(user_response=text, pause_id=paused.pause_id)
    return RunWithAgentsRequest(intent_id=paused.intent_id, continuation_input=reply, **fields)


def resume(intent_id: str, **fields: Unpack[RunFields]) -> RunWithAgentsRequest:
    """The rest of a run that failed, or else its result or its question."""
    return RunWithAgentsRequest(intent_id=intent_id, **fields)


def turn(
    channel_id: str,
    text: str,
    *,
    user: TurnUser,
    conversation: TurnConversation,
    input_id: str | None = None,
    deadline_ms: int = 25_000,
) -> TakeTurnRequest:
    """A text message on a channel. `input_id` is the platform's id for it, so that a redelivery repeats nothing."""
    return TakeTurnRequest(
        channel_id=channel_id,
        input_id=input_id or "",
        conversation=conversation,
        user=user,
        input=TurnInput(parts=[TurnInputPart(type="text", text=text)]),
        deadline_ms=deadline_ms,
        trace=TurnTrace(execution_id=f"exec_{uuid4().hex}"),
        interaction="multi_turn",
    )
