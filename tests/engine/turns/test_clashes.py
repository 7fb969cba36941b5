"""A write that clashes with another record goes back to the model."""

import pytest

from atende_engine.records.collections import NewCollection
from atende_engine.records.records import NewRecord
from atende_engine.runs.journal import Journal
from tests.standins.replies import answer, plan

FIELDS = {"inicio": {"type": "string", "format": "date-time"}, "codigo": {"type": "string"}}
THEIRS = {"inicio": "2099-01-05T10:00:00-03:00", "codigo": "A"}
FREE = {"inicio": "2099-01-05T11:00:00-03:00", "codigo": "B"}


def booking(data):
    return "formFlowCrud", {"operation": "create", "collection": "visitas", "data": data}


@pytest.mark.parametrize(("field", "code"), [("inicio", "slot_taken"), ("codigo", "already_exists")])
async def test_the_model_plans_around_what_was_taken_just_before_the_commit(front, monkeypatch, field, code):
    records, save, others = front.engine.data.records, Journal.save, []
    held = {"unique": [["codigo"]], "booking": {"start": "inicio", "minutes": 30}}
    visits = NewCollection(name="visitas", schema={"properties": FIELDS}, end_user_access="own", **held)
    await records.collections.create(front.customer, visits)
    await front.open()
    await front.propose(booking(FREE | {field: THEIRS[field]}))

    async def take_it_first(journal, run, *also):
        if not others and any(step.took_effect for step in run.finished):
            others.append(await records.create(front.customer, "visitas", NewRecord(data=THEIRS)))
        await save(journal, run, *also)

    monkeypatch.setattr(Journal, "save", take_it_first)
    assert "11:00" in await front.hear("sim", plan(booking(FREE)))
    assert "FAILED" in front.model.prompts[-1].user
    assert others[0].id not in front.model.prompts[-1].user
    await front.hear("sim", answer("Marcado."))

    run = await front.engine.runs.api.get(front.customer.id, (await front.runs())[0].id)
    assert [(step.status, step.error_code) for step in run.result.steps[:2]] == [("failed", code), ("completed", None)]
