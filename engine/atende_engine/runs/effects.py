"""The one gate between a step and its effect."""

from collections.abc import Mapping

from atende_engine.actions.action import Action, Effect, Origin
from atende_engine.actions.replies import untold
from atende_engine.actions.task import Step
from atende_engine.models.profile import ModelProfile
from atende_engine.planning.references import referred_steps
from atende_engine.runs.run import Run
from atende_engine.shapes import Json


def needs_a_yes(
    run: Run, step: Step, actions: Mapping[str, Action], profile: ModelProfile, *, risky: bool, own_lead: bool
) -> bool:
    if run.has_fixed_plan:
        return False
    if run.is_supervised or profile.confirms_every_effect:
        return True
    if run.channel_id:
        return not own_lead
    return risky or run.round.read_foreign_text or _uses_outside_text(run, step, actions)


def already_done(run: Run, action: Action, params: Json) -> Step | None:
    """The finished effect of an earlier round that this one would repeat.

    In a turn, a person who has been told of an effect may want it again, and is asked.
    """
    if action.effect not in (Effect.WRITE, Effect.OUTSIDE) or action.knows_its_repeats:
        return None
    steps = untold(run.finished) if run.channel_id else run.finished
    earlier = (step for step in steps if step.step_number < run.round.first_step and step.took_effect)
    return next((step for step in earlier if (step.action, step.params) == (action.name, params)), None)


def _uses_outside_text(run: Run, step: Step, actions: Mapping[str, Action]) -> bool:
    """Whether its params come from the web or a tool, through however many steps."""
    tainted: set[int] = set()
    for each in run.finished:
        action = actions.get(each.action)
        if not action or action.origin is Origin.WORLD or run.references.get(each.step_number, set()) & tainted:
            tainted.add(each.step_number)
    return bool(referred_steps(step.params) & tainted)
