from datetime import UTC, datetime
from itertools import permutations

import pytest
from pydantic import ValidationError

from atende_engine.rules.decision import decide
from atende_engine.rules.rule import NewRule

FAILS = "params.absent > 1"


def outcome(*rules, **params):
    rules = [NewRule(name=then, action="pay", then=then, when=when) for then, when in rules]
    decision = decide(rules, "pay", [], {"params": params, "now": datetime(2027, 1, 1, tzinfo=UTC)})
    return decision and decision.then


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ([], None),
        ([("refuse", "false")], None),
        ([("allow", None), ("refuse", "false")], "allow"),
        ([("allow", None), ("confirm", None)], "confirm"),
        ([("allow", None), ("confirm", None), ("approval", None)], "approval"),
        ([("allow", None), ("approval", None), ("refuse", None)], "refuse"),
        ([("allow", None), ("confirm", FAILS)], "refuse"),
        ([("approval", FAILS)], "refuse"),
        ([("allow", FAILS)], None),
    ],
)
def test_the_strongest_rule_decides_in_any_order(rules, expected):
    assert {outcome(*order) for order in permutations(rules)} == {expected}


@pytest.mark.parametrize("value", [250, 250.0])
@pytest.mark.parametrize(
    "when", ["params.v > 200", "params.v > 200.5", "params.v == 250", "params.v in [250.0]", "params.v * 2 == 500"]
)
def test_a_number_is_the_same_whole_or_decimal(when, value):
    assert outcome(("confirm", when), v=value) == "confirm"


def test_a_time_can_be_compared_with_now():
    when = 'timestamp(params.at) - now < duration("24h")'
    assert outcome(("confirm", when), at="2027-01-01T20:00:00-03:00") == "confirm"
    assert outcome(("confirm", when), at="2027-01-01T22:00:00-03:00") is None


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({"action": None}, "either action or collection"),
        ({"collection": "leads"}, "either action or collection"),
        ({"when": "params.v >"}, "when: is not valid CEL"),
        ({"when": "valor > 1"}, "the variables are params"),
        ({"when": 'before.status == "x"'}, "the variables are params"),
        ({"message": "Olá {nome}"}, "{nome} cannot be filled in"),
        ({"message": "{after.pet}"}, "write {params.NAME}"),
    ],
)
def test_a_rule_that_could_never_work_is_refused(fields, fault):
    with pytest.raises(ValidationError, match=fault):
        NewRule(**{"name": "r", "action": "pay", "then": "refuse"} | fields)
