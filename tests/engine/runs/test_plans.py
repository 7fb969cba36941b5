import asyncio

import pytest

from atende_engine.core.errors import Invalid
from atende_engine.storage.tables import Paging
from atende_engine.tenancy.customers import CustomerChange


def statuses(result):
    return [step.status for step in result.steps]


async def test_a_callers_plan_runs_exactly_and_calls_no_model(business):
    reply = await business.call(plan={"steps": [{"action": "respondToUser", "params": {"message": "Olá"}}]})

    assert reply.result.success
    assert reply.result.final_answer.message == "Olá"
    assert reply.result.metrics.total_llm_calls == 0
    types = ["plan_created", "step_started", "step_completed", "execution_completed"]
    assert [event.type for event in reply.events] == types


async def test_a_reference_alone_keeps_its_type_and_inside_text_becomes_text(business):
    result = await business.run_plan(
        ("echo", {"value": {"ids": [7, 8]}}),
        ("echo", {"value": ["{{1.value.ids}}", "nº {{1.value.ids.1}}"], "count": "{{1.value.ids.0}}"}),
    )

    assert result.steps[1].params == {"value": [[7, 8], "nº 8"], "count": 7}


async def test_a_callers_plan_may_pass_on_a_null_and_say_a_number(business):
    result = await business.run_plan(
        ("echo", {"value": [None, 7]}),
        ("echo", {"value": "{{1.value.0}}"}),
        ("respondToUser", {"message": "{{1.value.1}}"}),
    )

    assert (result.steps[1].result, result.final_answer.message) == ({"value": None}, "7")


async def test_inserted_text_is_never_expanded_again(business):
    paused = await business.run_plan(
        ("echo", {"value": "segredo"}),
        ("interruptForInput", {"question": "Nome?"}),
        ("respondToUser", {"message": "Olá, {{2.userResponse}}"}),
    )

    assert (await business.answer(paused, "{{1.value}}")).final_answer.message == "Olá, {{1.value}}"


async def test_references_cannot_build_a_huge_value(business):
    doubling = [("echo", {"value": f"{{{{{n}.value}}}}" * 10}) for n in range(1, 12)]

    result = await business.run_plan(("echo", {"value": "0123456789"}), *doubling)

    assert result.error_code == "too_large"


@pytest.mark.parametrize(
    ("step", "fault"),
    [
        (("ragSerch", {}), "plan.steps[1].action: unknown action 'ragSerch' (did you mean ragSearch?)"),
        (("ragSearch", {}), "plan.steps[1].params.query: Field required"),
        (("ragSearch", {"query": "{{1.value}}", "limit": 0}), "plan.steps[1].params.limit: Input should be greater"),
        (("ragSearch", {"query": "a", "limt": "{{1.value}}"}), "plan.steps[1].params.limt: Extra inputs"),
        (("echo", {"value": "{{2.value}}"}), "plan.steps[1].params: refers to step 2"),
        (("echo", {"value": ["{{3}}"]}), "plan.steps[1].params: refers to step 3"),
    ],
)
async def test_a_bad_plan_is_refused_and_nothing_runs(business, step, fault):
    with pytest.raises(Invalid) as refusal:
        await business.run_plan(("echo", {"value": 1}), step, ("echo", {}))

    assert fault in refusal.value.message
    assert business.echoes == []
    assert (await business.engine.runs.api.page(business.customer.id, Paging())).data == []


async def test_independent_reads_run_together_and_a_dependent_one_waits(business):
    call = asyncio.create_task(
        business.run_plan(
            ("echo", {"value": "a", "gate": "a"}), ("echo", {"value": "{{1.value}}!"}), ("echo", {"value": "c"})
        )
    )
    await business.until(lambda: business.echoes == ["a", "c"])
    business.gates["a"].set()

    assert [step.result["value"] for step in (await call).steps] == ["a", "a!", "c"]


async def test_a_reference_to_nothing_fails_its_step_and_skips_the_rest(business):
    result = await business.run_plan(("echo", {}), ("echo", {"value": "{{1.value.id}}"}), ("respondToUser", {}))

    assert statuses(result) == ["completed", "failed", "skipped"]
    assert result.error_code == "missing_result"
    assert result.error == result.steps[1].error == "step 1 found nothing at {{1.value.id}}"


async def test_an_action_closed_to_the_audience_stops_the_run_before_any_step(business):
    result = await business.run_plan(("echo", {}), ("operatorEcho", {}), on_behalf_of={"ref": "ana"})
    again = await business.run(intent_id=result.intent_id)

    assert result.error_code == again.error_code == "forbidden"
    assert business.echoes == []


async def test_an_action_disabled_during_a_pause_does_not_run(business):
    paused = await business.run_plan(("interruptForInput", {"question": "Posso?"}), ("echo", {}))
    change = CustomerChange(name="Loja", disabled_actions=["echo"], expected_revision="1")
    business.customer = await business.engine.tenancy.customers.replace(business.customer.id, change)

    assert (await business.answer(paused, "sim")).error_code == "forbidden"
    assert business.echoes == []


async def test_a_misspelt_disabled_action_is_refused(business):
    change = CustomerChange(name="Loja", disabled_actions=["ragsearch"], expected_revision="1")

    with pytest.raises(Invalid, match="did you mean ragSearch"):
        await business.engine.tenancy.customers.replace(business.customer.id, change)


async def test_a_bug_in_an_action_shows_nothing_of_itself(business):
    business.faults["x"] = KeyError("sk-secret")

    result = await business.run_plan(("echo", {"value": "x"}))

    assert result.error_code == "internal"
    assert "sk-secret" not in result.model_dump_json()
