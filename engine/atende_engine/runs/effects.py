"""What stands between a step and its effect."""

from atende_engine.actions.action import Action, Effect
from atende_engine.actions.task import Step
from atende_engine.runs.confirmation import Confirmation, NeedsConfirmation
from atende_engine.runs.references import referred_steps
from atende_engine.runs.run import Run
from atende_engine.shapes import Json


def check_confirmed(run: Run, step: Step, summary: str, notes: Json, *, risky: bool) -> None:
    """Raise `NeedsConfirmation` unless the effect needs no yes, or has had one."""
    if run.has_fixed_plan:
        return
    plan_needs_it = (run.plan_is_suspect or run.is_supervised) and not run.plan_is_approved
    if not (plan_needs_it or risky or referred_steps(step.params) & run.from_the_world):
        return
    shown = run.confirmation
    if not (shown and shown.is_given and (shown.step_number, shown.summary) == (step.step_number, summary)):
        raise NeedsConfirmation(Confirmation(step_number=step.step_number, summary=summary, notes=notes), run.language)
    run.plan_is_approved = run.is_supervised  # An operator is shown the rest of the plan along with its first effect.


def already_done(run: Run, action: Action, params: Json) -> Step | None:
    """The finished effect that a replanned one would repeat."""
    if action.effect not in (Effect.WRITE, Effect.OUTSIDE) or action.knows_its_repeats:
        return None
    earlier = (step for step in run.finished if step.step_number < run.plan_starts_at and step.summary)
    return next((s for s in earlier if (s.action, s.params, s.status) == (action.name, params, "completed")), None)
