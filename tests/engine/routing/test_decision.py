import pytest

from atende_engine.routing.config import RouterConfig
from atende_engine.routing.decision import RoutingState, Verdict, route

A, B, GONE = (f"{digit * 8}-0000-4000-8000-000000000000" for digit in "abc")
NEW, WITH_A, FAILED = RoutingState(), RoutingState(A), Verdict(error_code="model_timeout")
NO_FALLBACK, LOOSE = {"fallback_agent_id": None}, {"sticky": False}


@pytest.mark.parametrize(
    ("settings", "eligible", "state", "verdict", "expected"),
    [
        ({}, {A, B}, NEW, Verdict("b", 0.6), ("classified", B, True)),
        ({"min_confidence": 0}, {A, B}, NEW, Verdict("b", 0), ("classified", B, True)),
        (LOOSE, {A, B}, WITH_A, Verdict("b", 0.6), ("classified", B, False)),
        ({}, {A, B}, NEW, Verdict("b", 0.59), ("fallback", A, False)),
        ({}, {A, B}, NEW, Verdict(None, 1), ("fallback", A, False)),
        ({"min_confidence": 0}, {A, B}, NEW, Verdict(), ("fallback", A, False)),
        ({}, {A}, NEW, Verdict("b", 1), ("fallback", A, False)),
        (NO_FALLBACK, {A, B}, NEW, Verdict("b", 0.59), ("no_match", None, False)),
        ({}, {B}, NEW, Verdict(), ("no_match", None, False)),
        ({}, {A, B}, NEW, FAILED, ("classifier_failed", A, False)),
        (NO_FALLBACK | LOOSE, {A, B}, WITH_A, FAILED, ("classifier_failed", None, False)),
        ({}, {A, B}, WITH_A, Verdict("b", 0.85), ("reclassified", B, True)),
        ({}, {A, B}, WITH_A, Verdict("b", 0.84), ("sticky", A, True)),
        ({"min_confidence": 0.9}, {A, B}, WITH_A, Verdict("b", 0.89), ("sticky", A, True)),
        ({}, {A, B}, WITH_A, Verdict("a", 1), ("sticky", A, True)),
        ({}, {A, B}, WITH_A, Verdict(None, 1), ("sticky", A, True)),
        ({}, {A, B}, WITH_A, FAILED, ("sticky", A, True)),
        ({}, {A}, WITH_A, Verdict("b", 1), ("sticky", A, True)),
        ({}, {A, B}, RoutingState(intent_name="b"), Verdict("a", 0.7), ("sticky", B, True)),
        ({}, {B}, WITH_A, Verdict("b", 0.7), ("classified", B, True)),
        ({}, {A, B}, RoutingState(GONE, asking_agent_id=GONE), Verdict("b", 0.7), ("classified", B, True)),
        ({}, {A, B}, RoutingState(A, asking_agent_id=A), Verdict("b", 1), ("session", A, True)),
        ({}, {A, B}, RoutingState(asking_agent_id=A), Verdict(), ("session", A, False)),
    ],
)
def test_the_decision_table(settings, eligible, state, verdict, expected):
    config = {
        "name": "Recepção",
        "channel_account_id": GONE,
        "classifier": {"provider": "local"},
        "fallback_agent_id": A,
        "members": [
            {"agent_id": A, "intent_name": "a", "intent_description": "A"},
            {"agent_id": B, "intent_name": "b", "intent_description": "B"},
        ],
    }
    assert route(RouterConfig(**config | settings), eligible, state, verdict) == expected
