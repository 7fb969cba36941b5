import pytest
from google.protobuf.json_format import MessageToDict
from hypothesis import given
from hypothesis import strategies as st

from atende.v1 import engine_pb2
from atende_engine.core.errors import Invalid
from atende_engine.core.types import depth
from atende_engine.runs.requests import PlannedStep, RunRequest
from atende_engine.runs.results import RunMetrics
from atende_server.edge.convert import to_message, to_model

keys = st.text("aç.", max_size=3) | st.just("fields")
scalars = st.none() | st.booleans() | st.integers(-(2**53), 2**53) | st.just(0.5) | st.text("aç\0", max_size=5)
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=8)


@given(st.dictionaries(keys, values, max_size=3))
def test_free_form_json_survives_a_round_trip(params):
    step = PlannedStep(action="a", params=params)
    assert to_model(to_message(step, engine_pb2.PlannedStep.DESCRIPTOR), PlannedStep) == step


def test_a_whole_number_arrives_as_an_integer():
    params = to_model(engine_pb2.PlannedStep(action="a", params={"n": [2, 2.5, 1e300]}), PlannedStep).params
    assert [type(number) for number in params["n"]] == [int, float, float]


def test_a_zero_that_was_sent_is_not_the_default():
    request = engine_pb2.RunWithAgentsRequest(instructions="Oi")
    assert to_model(request, RunRequest).max_continuations == 4
    request.max_continuations = 0
    assert to_model(request, RunRequest).max_continuations == 0


def test_nan_is_refused_coming_in_and_null_going_out():
    params = {"n": [float("nan")]}
    with pytest.raises(Invalid, match=r"params\.n\[0\]: must be a finite number"):
        to_model(engine_pb2.PlannedStep(action="a", params=params), PlannedStep)
    assert MessageToDict(to_message({"params": params}, engine_pb2.Step.DESCRIPTOR)) == {"params": {"n": [None]}}


def test_an_empty_result_is_not_a_missing_one():
    assert to_message({"result": {}}, engine_pb2.Step.DESCRIPTOR).HasField("result")
    assert not to_message({"result": None}, engine_pb2.Step.DESCRIPTOR).HasField("result")


def test_an_unknown_cost_is_absent_and_a_free_run_costs_zero():
    for cost in (None, 0.0):
        metrics = to_message(RunMetrics(total_cost_in_dollars=cost), engine_pb2.Metrics.DESCRIPTOR)
        assert metrics.HasField("total_cost_in_dollars") == (cost is not None)


@pytest.mark.parametrize("wrap", [lambda inner: [inner], lambda inner: {"a": inner}])
def test_32_levels_are_taken_and_33_refused(wrap):
    params = {"a": 1}
    body = {"plan": {"steps": [{"action": "a", "params": params}]}}
    while depth(body) < 32:
        params["a"] = wrap(params["a"])
    assert to_model(engine_pb2.RunWithAgentsRequest(**body), RunRequest).plan.steps[0].params == params
    params["a"] = wrap(params["a"])
    with pytest.raises(Invalid, match="at most 32 levels"):
        to_model(engine_pb2.RunWithAgentsRequest(**body), RunRequest)
