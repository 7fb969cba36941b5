"""The one gate between a step and its effect: the business's rules, and whose yes is needed."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass

from atende_engine.actions.action import Action, EffectFailed, Origin
from atende_engine.actions.context import RunContext
from atende_engine.core.types import Json
from atende_engine.models.profile import ModelProfile
from atende_engine.planning.references import referred_steps
from atende_engine.records.display import as_words
from atende_engine.records.editing import Write
from atende_engine.rules.decision import Decision
from atende_engine.rules.referee import Referee, RefusedByRule
from atende_engine.runs.confirmation import Confirmation, NeedsConfirmation, PreparedEffect
from atende_engine.runs.fingerprints import fingerprint
from atende_engine.runs.run import Run
from atende_engine.runs.task import Step


def needs_a_yes(
    run: Run, step: Step, actions: Mapping[str, Action], profile: ModelProfile, *, risky: bool, own_lead: bool
) -> bool:
    """Where no rule decides."""
    if run.has_fixed_plan:
        return False
    if profile.confirms_every_effect or run.round.read_files:
        return True
    if run.channel_id:
        return not own_lead
    return risky or run.round.read_foreign_text or _uses_outside_text(run, step, actions)


def _uses_outside_text(run: Run, step: Step, actions: Mapping[str, Action]) -> bool:
    """Whether its params come from the web or a tool, through however many steps."""
    tainted: set[int] = set()
    for each in run.finished:
        action = actions.get(each.action)
        if not action or action.origin is Origin.WORLD or run.references.get(each.step_number, set()) & tainted:
            tainted.add(each.step_number)
    return bool(referred_steps(step.params) & tainted)


class NothingToAsk(Exception):
    """An effect that is only being prepared needs no yes."""


@dataclass
class StepGate:
    run: Run
    context: RunContext
    actions: Mapping[str, Action]
    step: Step
    params: Json
    referee: Referee
    notes: Json
    start: Callable[[str], Awaitable[None]]
    only_prepare: bool
    was_checked: bool = False

    async def refuse_early(self) -> None:
        """By the rules on its action, before it does costly work or asks the person for details."""
        await self._decide(())

    async def check(self, summary: str, *, risky: bool, own_lead: bool, writes: Sequence[Write]) -> None:
        self.was_checked, run = True, self.run
        decision = await self._decide(writes)
        if decision and decision.then == "allow" and (self._may_repeat() or run.round.read_files):
            decision = self.step.rule = None
        if decision:
            is_needed = decision.then != "allow"
        else:
            profile = self.context.model.profile
            is_needed = self.only_prepare or needs_a_yes(
                run, self.step, self.actions, profile, risky=risky, own_lead=own_lead
            )
        # Done now, what already waits for an operator would be done again at their yes.
        is_waiting = fingerprint(self.step.action, self.params, self.notes) in run.task.waiting.approvals
        if is_needed or is_waiting or run.is_supervised:
            self._ask(summary, decision)
        if self.only_prepare:
            raise NothingToAsk
        is_of_it = decision and not (decision.write and decision.write.is_on_the_side)
        self.step.wording = self.referee.summary(decision) if decision and is_of_it else None

    async def check_read(self) -> None:
        """A read waits for a yes only where a rule says so."""
        if (decision := await self._decide(())) and decision.then != "allow":
            action, display = self.actions[self.step.action], self.context.display
            params = display.fields(self.params, action.parameters) if self.params else ""
            name = as_words(action.name.rpartition(".")[2])
            self._ask(display.say("rule_read", name=f'"{name}" {params}'.strip()), decision)

    def _may_repeat(self) -> bool:
        """Whether an earlier round did this, or failed at it with perhaps a part done. No rule waives that yes."""
        return any(
            each.error_code == EffectFailed.code or (each.took_effect and each.params == self.params)
            for each in self.run.finished
            if each.action == self.step.action and each.round < self.step.round
        )

    async def _decide(self, writes: Sequence[Write]) -> Decision | None:
        decision = await self.referee.decide(writes)
        self.step.rule = decision.rule.name if decision else None
        if not decision:
            return None
        if decision.fault:
            warning = f'Rule "{decision.rule.name}" could not be checked, so it refuses: {decision.fault}.'
            self.run.feasibility.warnings += [] if warning in self.run.feasibility.warnings else [warning]
            raise RefusedByRule(self.context.say("rule_unchecked"))
        if decision.then == "refuse":
            raise RefusedByRule(self.referee.message(decision) or self.context.say("rule_refused"))
        if decision.then == "approval" and not (self.run.channel_id or self.run.is_supervised):
            raise RefusedByRule(self.context.say("rule_needs_operator"))
        return decision

    def _ask(self, summary: str, decision: Decision | None) -> None:
        """Raise, unless the yes that this needs was given to exactly this."""
        waits = decision if decision and decision.then != "allow" else None
        message = self.referee.message(waits) if waits else None
        if message and waits and waits.then == "confirm" and waits.write and waits.write.is_on_the_side:
            message += "\n" + self.context.say("confirm", effect=summary)  # Its yes covers the main change too.
        effect = PreparedEffect(
            step_number=self.step.step_number,
            action=self.step.action,
            params=self.params,
            summary=summary,
            notes=self.notes,
            rule=waits.rule.name if waits else None,
            message=message,
            wording=self.referee.summary(waits) if waits else None,
            needs_approval=waits is not None and waits.then == "approval",
        )
        given = self.run.round.confirmation
        if self.only_prepare or not (given and given.covers(effect)):
            raise NeedsConfirmation(Confirmation(effects=[effect]), self.run.language)
