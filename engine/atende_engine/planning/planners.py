"""The planner that a model's profile names."""

from collections.abc import Sequence

from atende_engine.actions.catalogue import AvailableActions
from atende_engine.models.embedder import Embedder
from atende_engine.models.profile import ModelProfile
from atende_engine.planning.catalogue import ToolFinder
from atende_engine.planning.examples.finder import ExampleFinder
from atende_engine.planning.examples.planner import ExamplePlanner
from atende_engine.planning.history import Findings
from atende_engine.planning.planner import Planner
from atende_engine.planning.rounds.planner import HostedPlanner
from atende_engine.rules.rule import Rule
from atende_engine.storage.database import Database


class Planners:
    def __init__(self, db: Database, embedder: Embedder) -> None:
        self._findings = Findings(db)
        self._examples = ExampleFinder(embedder)
        self._tools = ToolFinder(embedder)

    def new(self, profile: ModelProfile, available: AvailableActions, rules: Sequence[Rule]) -> Planner:
        if profile.planner == "examples":
            return ExamplePlanner(available.for_planner(), self._tools, self._examples)
        return HostedPlanner(available.for_planner(), self._tools, self._findings, rules)
