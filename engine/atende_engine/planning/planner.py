"""What a run asks of a planner."""

from dataclasses import dataclass, field
from typing import Protocol

from atende_engine.actions.context import RunContext
from atende_engine.core.language import Language
from atende_engine.runs.task import Responded, Step


@dataclass
class Proposal:
    language: Language
    steps: list[Step]
    """Empty when no action can meet the request. Those that have a result need only be recorded."""
    issues: list[str] = field(default_factory=list)
    read_foreign_text: bool = True
    """Whether somebody other than the asker wrote some of the prompt, and so may have steered the plan."""
    warnings: list[str] = field(default_factory=list)
    read_files: bool = False
    """Whether the prompt held a picture or a document that the person sent."""


class Planner(Protocol):
    """Serves one run until it next stops."""

    async def plan(self, run: RunContext, *, must_answer: bool) -> Proposal:
        """The next round, given the steps that have finished."""

    async def answer(self, run: RunContext) -> Responded:
        """The words for a `respondToUser` step that has none."""
