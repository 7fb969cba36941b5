"""Which rule decides a step."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, get_args

from atende_engine.core.cel import ConditionFailed
from atende_engine.core.types import Json
from atende_engine.records.editing import Write
from atende_engine.rules.rule import Rule, Then


class Decision(NamedTuple):
    then: Then
    rule: Rule
    write: Write | None = None
    """The one that a collection's rule matched."""
    fault: str | None = None
    """Why the rule's expression could not be worked out."""


def decide(rules: Sequence[Rule], action: str, writes: Sequence[Write], facts: Json) -> Decision | None:
    """The strongest of the rules that hold, and the oldest among equals."""
    found = []
    for rule, write in _matches(rules, action, writes):
        try:
            if rule.condition().holds(facts | (_variables(write) if write else {})):
                found.append(Decision(rule.then, rule, write))
        except ConditionFailed as error:
            if rule.then != "allow":
                found.append(Decision("refuse", rule, write, error.message))
    return min(found, key=lambda each: (get_args(Then).index(each.then), each.fault is not None), default=None)


def _matches(rules: Sequence[Rule], action: str, writes: Sequence[Write]) -> Iterator[tuple[Rule, Write | None]]:
    for rule in rules:
        if rule.action == action:
            yield rule, None
        for write in writes:
            # Allowing the lead that is made on the side must not allow the order that it is made for.
            if rule.collection == write.visible.name and not (rule.then == "allow" and write.is_on_the_side):
                yield rule, write


def _variables(write: Write) -> Json:
    absent = dict.fromkeys(write.visible.collection.rules.fields)
    return {
        "operation": "create" if not write.before else "update" if write.after else "delete",
        "before": write.before and absent | write.before.flat,
        "after": write.after and absent | write.after.flat,
    }
