"""Putting one step to the rules. What an expression can read is fetched only if it names it."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC

from pydantic import BaseModel, ValidationError

from atende_engine.actions.action import Action, is_tool
from atende_engine.actions.builtin.records import update_ticket
from atende_engine.actions.context import RunContext
from atende_engine.core.errors import AtendeError, NotFound
from atende_engine.core.types import Json
from atende_engine.records.collections import TICKETS
from atende_engine.records.editing import Write
from atende_engine.rules.decision import Decision, decide
from atende_engine.rules.messages import filled, is_fillable
from atende_engine.rules.rule import Rule
from atende_engine.runs.task import REFUSED_BY_RULE, Step


class RefusedByRule(AtendeError):
    """Its message is for the asker."""

    code = REFUSED_BY_RULE


@dataclass
class Referee:
    rules: Sequence[Rule]
    run: RunContext
    actions: Mapping[str, Action]
    action: str
    params: Json
    earlier_steps: Callable[[], Awaitable[list[Step]]]
    """Those of the conversation's other runs."""
    _facts: Json = field(default_factory=dict)

    async def decide(self, writes: Sequence[Write]) -> Decision | None:
        written = {write.visible.name for write in writes}
        rules = [rule for rule in self.rules if rule.action == self.action or rule.collection in written]
        if not rules:
            return None
        facts, now = self._facts, self.run.now
        facts |= {"now": now.astimezone(UTC), "is_open": self.run.audience.customer.schedule.is_open(now)}
        if "params" not in facts:
            facts["params"] = await self._understood(self.action, self.params)
        for name, read in (("user", self.run.records.who), ("done", self._done)):
            if name not in facts and any(rule.condition().may_read(name) for rule in rules):
                facts[name] = await read()
        return await asyncio.to_thread(decide, rules, self.action, writes, facts)  # `done` may be megabytes.

    def message(self, decision: Decision) -> str | None:
        """A question with a gap in it is not asked."""
        return self._filled(decision.rule.message, decision, may_have_gaps=decision.then != "confirm")

    def summary(self, decision: Decision) -> str | None:
        return self._filled(decision.rule.summary, decision, may_have_gaps=False)

    def _filled(self, text: str | None, decision: Decision, *, may_have_gaps: bool) -> str | None:
        """With only what the asker may read."""
        values = {"params": self._facts["params"]}
        if write := decision.write:
            records = {"before": write.before, "after": write.after}
            values |= {name: write.visible.shown([each])[0].flat for name, each in records.items() if each}
        return filled(text, values, self.run.display) if text and (may_have_gaps or is_fillable(text, values)) else None

    async def _understood(self, name: str, given: Json) -> Json:
        """The params as their action reads them, so that another spelling of the same thing gets past no rule."""
        if not (action := self.actions.get(name)):
            return given
        if is_tool(name):
            return dict.fromkeys(action.parameters.get("properties", ())) | given
        params = given
        with suppress(NotFound, ValidationError):  # What an earlier step named may be gone.
            valid = action.params.model_validate(given)
            assert isinstance(valid, BaseModel)
            params = valid.model_dump(mode="json", by_alias=True)
            if "collection" in params:
                visible = await self.run.records.collection(str(params["collection"]))
                params["collection"] = visible.name
                if params.get("data"):
                    params["data"] = visible.as_declared(params["data"])
            elif action is update_ticket:
                params["fields"] = (await self.run.records.collection(TICKETS)).as_declared(params["fields"])
        return params

    async def _done(self) -> list[Json]:
        """What was read for somebody who turned out to be another person proves nothing of this one."""
        return [
            {"action": step.action, "params": await self._understood(step.action, step.params), "result": step.result}
            for step in (*await self.earlier_steps(), *self.run.finished)
            if step.status == "completed" and not step.repeats
            if step.took_effect or step.lead_id in (None, self.run.lead_id)
        ]
