"""Every version of the stored format, as it was written then, opens whole today."""

import asyncio

import pytest

from atende_engine.backup.archive import reading
from atende_engine.backup.backups import restore
from atende_engine.channels.rendering import plain_text
from atende_engine.engine import open_engine
from atende_engine.mcp.servers import GivenHeaders
from atende_engine.outbound.followups import FollowupFilter
from atende_engine.records.records import RecordFilter
from atende_engine.runs.requests import RunRequest
from atende_engine.storage.tables import Paging
from atende_engine.tenancy.audience import Audience
from atende_engine.tenancy.credentials import GivenKey
from atende_engine.turns.approvals import ApprovalFilter
from atende_engine.turns.listing import ConversationFilter
from atende_server.services.resources import plain_resources
from tests.standins.model import ScriptedModel
from tests.stored import sample


def test_the_newest_format_has_a_sample_with_a_row_in_every_table():
    assert sample.NEWEST.exists(), "run python -m scripts.stored_sample"
    with reading(sample.NEWEST) as reader:
        assert [heading.table for heading, rows in reader.tables() if not list(rows)] == []


@pytest.mark.parametrize("file", sorted(sample.FOLDER.glob("*.backup")), ids=lambda file: file.stem)
async def test_a_stored_version_is_read_whole_and_goes_on_working(file, unused, embedder):
    settings, model, every = unused(), ScriptedModel(), Paging()
    await asyncio.to_thread(restore, settings, file)

    async with open_engine(settings, {}, model=model, embedder=embedder, clock=sample.clock) as engine:
        [shop] = (await engine.tenancy.customers.page(every)).data
        tenancy, routing, data = engine.tenancy, engine.routing, engine.data
        once = tenancy.keys, tenancy.credentials, routing.routers, data.documents, data.imports, data.smart_tags
        counts = [(each, 1) for each in (*once, engine.outbound.webhooks)]
        channels, runs = (2, 7) if file.stem <= "0020" else (4, 8)
        for resource, count in [*counts, (routing.channels, channels), (routing.agents, 2), (engine.runs.api, runs)]:
            assert len((await resource.page(shop.id, every)).data) == count, resource
        for plain in plain_resources(engine):  # An older sample may be from before the resource.
            assert (await plain.store.page(shop.id, every)).data or file != sample.NEWEST, plain.service.name
        for collection, count in {"leads": 2, "tickets": 2, "planos": 1}.items():
            assert len((await engine.data.records.page(shop, collection, every, RecordFilter())).data) == count
        for run in (await engine.runs.api.page(shop.id, every)).data:
            assert (await engine.runs.api.get(shop.id, run.id)).status == run.status
        [followup] = (await engine.outbound.followups.page(shop.id, every, FollowupFilter())).data
        [approval] = (await engine.talk.approvals.page(shop.id, every, ApprovalFilter())).data
        assert (followup.message, approval.draft) == ("Ligar", "Um rascunho.")
        [waiting] = (await engine.talk.operator.page(shop.id, every, ConversationFilter(needs_person=True))).data
        assert waiting.approval_id == approval.id
        conversations = (await engine.talk.operator.page(shop.id, every, ConversationFilter(key="ana"))).data
        assert len(conversations) == 2
        for conversation in conversations:
            record = await engine.talk.operator.read(shop.id, conversation.id, every)
            assert len(record.turns) == 1
            assert "Oi, sou de Itaquaquecetuba" in [message.text for message in record.messages]
        assert await engine.tenancy.credentials.holds(shop.id, "openai", GivenKey(api_key=sample.PROVIDER_KEY))
        [router] = (await engine.routing.routers.page(shop.id, every)).data
        assert (await engine.routing.trials.run(shop.id, router.id, sample.TRIAL)).created_at == router.created_at
        tool_servers = (await engine.runs.tool_servers.page(shop.id, every)).data
        assert len(tool_servers) == (file.stem >= "0016")
        for server in tool_servers:
            assert "saldo" in server.tools
            assert await engine.runs.tool_servers.holds(shop.id, server.id, GivenHeaders(headers=sample.TOOL_HEADERS))

        async def results(request):
            result = (await engine.runs.api.run(shop, request)).result
            assert result.success, result.error
            return [step.result for step in result.steps]

        [export] = await results(sample.EXPORTING)
        assert b"Ouro" in (await engine.outbound.files.get(Audience(shop), export["fileId"])).content

        paused = (await engine.runs.api.run(shop, sample.PAUSING)).result
        answering = RunRequest(intent_id=paused.intent_id, continuation_input={"user_response": "sim"})
        assert (await engine.runs.api.run(shop, answering)).result.final_answer.message == "Feito."

        assert plain_text((await engine.talk.turns.take(shop, "automatic", sample.TURN)).outputs) == sample.GREETING
        await engine.talk.turns.take(shop, "automatic", sample.ERASED_TURN)
        assert model.prompts == []

        knowledge, said, named, lead, tag, catalogue = await results(
            sample.doing(
                ("ragSearch", {"query": "prazo do reembolso"}),
                ("spotLightSearch", {"query": "itaquaquecetuba"}),
                ("spotLightSearch", {"query": "Bia"}),
                ("findLeadByContact", {"contact": "11 91234-5678"}),
                ("querySmartTags", {"tag": "planos"}),
                ("searchFormCatalogs", {"query": "ouro"}),
            )
        )
        assert [record["nome"] for record in catalogue["records"]] == ["Ouro"]
        plans = await engine.data.records.collections.get(shop, "planos")
        async with asyncio.timeout(30):
            while await engine.data.records.is_indexing(plans):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
        assert knowledge["chunks"][0]["title"] == "Reembolso"
        assert [hit["kind"] for hit in said["hits"] + named["hits"]] == ["message", "message", "lead"]
        assert (lead["lead"]["name"], tag["rows"]) == ("Bia", [["Ouro"]])
