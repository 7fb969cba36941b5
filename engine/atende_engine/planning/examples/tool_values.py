"""The embedded model fills in every param of a tool. A value that nobody gave is dropped, or asked for."""

from atende_engine.actions.action import Action
from atende_engine.actions.evidence import occurs
from atende_engine.actions.replies import interrupt_for_input
from atende_engine.language import Language, say
from atende_engine.planning.plans import PlannedStep
from atende_engine.planning.references import referred_steps
from atende_engine.shapes import Json


def with_given_values(step: PlannedStep, tool: Action, known: str, language: Language) -> PlannedStep:
    fields = tool.planned_parameters
    given = {name: value for name, value in step.params.items() if _is_given(value, fields.get(name, {}), known)}
    if missing := [name for name in tool.parameters["required"] if name not in given]:
        labels = ", ".join(_label(name, fields[name]) for name in missing)[:500]
        question = say("capture_missing", language, fields=labels)
        return PlannedStep(action=interrupt_for_input.name, params={"question": question})
    return PlannedStep(action=step.action, params=given)


def _label(name: str, field: Json) -> str:
    return str(field.get("description") or name.replace("_", " ")).partition(". ")[0].rstrip(".")


def _is_given(value: object, field: Json, known: str) -> bool:
    """Only a free text or a number can be looked for."""
    if isinstance(value, bool) or not isinstance(value, str | int | float) or "enum" in field or referred_steps(value):
        return True
    return occurs(value, known)
