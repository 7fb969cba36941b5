from datetime import UTC, datetime

import pytest

from atende_engine.core.cel import Condition, ConditionFailed

VALUES = {
    "params": {"whole": 250, "part": 200.5, "absent": None, "at": "2027-01-04T10:00:00-03:00", "many": [0] * 200},
    "now": datetime(2027, 1, 4, 12, tzinfo=UTC),
}


@pytest.mark.parametrize(
    ("source", "truth"),
    [
        ("params.whole > 200.5", True),
        ("params.part > 200", True),
        ("params.whole == 250.0", True),
        ("params.whole * params.part == 50125", True),
        ("params.part - params.whole + params.part / 2 + 1 == 51.75", True),
        ("params.absent == null", True),
        ("params.absent != null && params.absent > 1", False),
        ('timestamp(params.at) - now < duration("2h")', True),
        ('now.getHours("America/Sao_Paulo") == 9', True),
        ("params.many.exists(each, each > 0)", False),
    ],
)
def test_a_condition_is_true_or_false_of_its_values(source, truth):
    assert Condition(source, VALUES).holds(VALUES) is truth


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("params.whole >", "Syntax error"),
        ("parms.whole > 1", "undeclared reference to 'parms.whole'; the variables are params, now"),
        ("1 + 1", "true or false"),
        ("true" + " " * 1000, "at most 1000 characters"),
        ("(" * 100 + "true" + ")" * 100, "recursion limit"),
        ('size(["a"]' + ".map(a, a + a)" * 40 + ") > 0", "at most 4 of"),
        ('size(["a"]' + f".map(a, {'+'.join('a' * 80)})" * 4 + ") > 0", "at most 8 of"),
    ],
)
def test_a_bad_or_costly_expression_is_refused_with_its_cause(source, cause):
    with pytest.raises(ValueError, match=cause):
        Condition(source, VALUES)


@pytest.mark.parametrize(
    "source",
    ["params.absent > 1", "params.unknown == 1", "params.whole", "params.many.all(a, params.many.all(b, true))"],
)
def test_what_is_neither_true_nor_false_fails(source):
    with pytest.raises(ConditionFailed):
        Condition(source, VALUES).holds(VALUES)


def test_a_nul_cannot_hide_the_rest_of_a_text():
    with pytest.raises(ConditionFailed):
        Condition('params.texts[0].contains("senha")', VALUES).holds({"params": {"texts": ["a\0senha"]}})


def test_a_value_that_the_expression_does_not_name_cannot_fail_it():
    values = {"params": {"valor": 1}, "done": ["a\0"]}
    assert Condition("params.valor == 1", values).holds(values)


@pytest.mark.parametrize("amount", [float("nan"), float("-inf"), "NaN", " -nan ", "nan(1)", "-Infinity"])
@pytest.mark.parametrize("source", ["params.items[0].amount > 200", "double(params.items[0].amount) > 200.0"])
def test_what_is_not_a_number_is_not_below_a_limit(source, amount):
    with pytest.raises(ConditionFailed):
        Condition(source, VALUES).holds({"params": {"items": [{"amount": amount}]}})


def test_what_is_not_a_number_matters_only_where_it_is_read_as_one():
    values = {"params": {"amount": "250.5", "pet": "Nan", "score": float("nan")}}
    assert Condition("double(params.amount) > 200.0", values).holds(values)
    assert Condition('params.pet == "Nan"', values).holds(values)
