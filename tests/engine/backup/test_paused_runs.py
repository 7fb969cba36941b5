"""Runs that were paused in format 1, before there were rounds, go on."""

import asyncio

import pytest

from atende_engine.backup.backups import restore
from atende_engine.channels.rendering import plain_text
from atende_engine.engine import open_engine
from atende_engine.records.records import RecordFilter
from atende_engine.runs.requests import RunRequest
from atende_engine.storage.tables import Paging
from atende_engine.turns.approvals import ApprovalDecision, ApprovalFilter
from tests.conftest import ManualClock
from tests.standins.model import ScriptedModel
from tests.standins.replies import answer, small_talk
from tests.stored import sample


@pytest.fixture
async def stored(unused, embedder):
    """Ana was asked to confirm a ticket, Bia her name, and Caio waits for approval. Davi changed the subject."""
    settings, model, clock = unused(), ScriptedModel(), ManualClock()
    await asyncio.to_thread(restore, settings, sample.FOLDER / "paused" / "0018.backup")
    async with open_engine(settings, {}, model=model, embedder=embedder, clock=clock) as engine:
        yield engine, await engine.tenancy.customers.get("loja"), model, clock


async def test_a_confirmation_a_question_an_approval_and_a_failed_run_go_on(stored):
    engine, shop, model, _ = stored
    model.script(answer("Abri o chamado."), small_talk("Prazer!"), answer("Abri a troca."), answer("Nenhum."))

    said = [
        plain_text((await engine.talk.turns.take(shop, "automatic", sample.message(name, text, "2"))).outputs)
        for name, text in (("ana", "sim"), ("bia", "Bia"))
    ]
    [approval] = (await engine.talk.approvals.page(shop.id, Paging(), ApprovalFilter())).data
    await engine.talk.approvals.decide(shop, approval.id, ApprovalDecision(approve=True))
    failed = await engine.runs.api.run(shop, RunRequest(instructions="Quantos chamados há?", request_key="failed"))

    tickets = (await engine.data.records.page(shop, "tickets", Paging(), RecordFilter())).data
    assert [*said, failed.result.final_answer.message] == ["Abri o chamado.", "Prazer!", "Nenhum."]
    assert sorted(ticket.data["subject"] for ticket in tickets) == ["Boleto", "Troca"]


async def test_their_questions_lapse_and_their_approvals_do_not(stored):
    engine, shop, _, clock = stored

    async def paused():
        runs = (await engine.runs.api.page(shop.id, Paging())).data
        return sorted(run.on_behalf_of.ref for run in runs if run.status == "interrupted")

    assert await paused() == ["usr_ana", "usr_bia", "usr_caio", "usr_davi"]
    clock.advance(hours=25)
    async with asyncio.timeout(10):
        while await paused() != ["usr_caio"]:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
