"""What a hosted model is told of the business's rules."""

from collections.abc import Sequence

from atende_engine.actions.action import Action
from atende_engine.actions.context import RunContext
from atende_engine.models.asking import quoted
from atende_engine.rules.rule import Rule

_HEADING = (
    "Code enforces the business's rules below, each only in the cases that it is meant for. If one refuses a step, pass"
    " its message on, and do not try another way:"
)
_OUTCOMES = {
    "refuse": "refused with",
    "approval": "give the step as usual, and code sends it to the staff, telling the person:",
    "confirm": "give the step as usual, and code asks the person:",
}


async def rules_outline(rules: Sequence[Rule], run: RunContext, usable: Sequence[Action]) -> str:
    """The messages of those on what this asker can reach. An expression may name hidden fields, so it is not shown."""
    if not (told := [rule for rule in rules if rule.message and rule.then in _OUTCOMES]):
        return ""
    actions = {action.name for action in usable}
    written = {each.name for each in await run.records.collections() if each.writable or not each.is_narrowed}
    lines = [
        f"- {rule.action or f'Changing {rule.collection}'}: {_OUTCOMES[rule.then]} {quoted(rule.message)}"
        for rule in told
        if rule.action in actions or rule.collection in written
    ]
    return "\n".join(["", _HEADING, *lines]) if lines else ""
