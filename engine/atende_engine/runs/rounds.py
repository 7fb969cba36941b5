"""A run's present round, and what it has spent since it last stopped for a person."""

from typing import Literal

from atende_engine.runs.confirmation import Confirmation
from atende_engine.shapes import Changing

Cause = Literal["request", "results", "failure", "reply"]


class Round(Changing):
    """One plan, and the running of its steps."""

    number: int = 1
    first_step: int = 1
    cause: Cause = "request"
    is_planned: bool = False
    read_foreign_text: bool = False
    """Whether its planner read text that the asker did not write."""
    confirmation: Confirmation | None = None


class Budget(Changing):
    """Stored, so that a run which is resumed after a fault or a crash has only what it had left."""

    rounds: int = 0
    steps: int = 0
    model_calls: int = 0
    failures: int = 0
    """How often the run has failed since a step last finished."""
