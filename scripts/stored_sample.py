"""Stores a small installation, with a row in every table, as tests/stored/VERSION.backup.

Run `python -m scripts.stored_sample` after adding a migration. A released version's sample is never made again.
"""

import asyncio
from tempfile import TemporaryDirectory

from atende_engine.agents.agents import AgentOperation, NewAgent
from atende_engine.backup.archive import reading
from atende_engine.backup.backups import back_up
from atende_engine.channels.channels import NewChannel
from atende_engine.channels.connectors.connector import ConnectionChanged, Peer, Receipt, StaffMessage, UserMessage
from atende_engine.channels.jelou import TurnRequest
from atende_engine.core.settings import Settings
from atende_engine.engine import open_engine
from atende_engine.knowledge.documents import NewDocument
from atende_engine.mcp.servers import NewToolServer
from atende_engine.outbound.webhooks import NewWebhook
from atende_engine.privacy.people import Subject
from atende_engine.records.collections import NewCollection
from atende_engine.records.importing.imports import NewImport
from atende_engine.records.importing.pending import PendingImport, PendingImports
from atende_engine.records.importing.writes import Write, batches
from atende_engine.records.records import NewRecord
from atende_engine.records.store import RecordStore
from atende_engine.routing.routers import NewRouter
from atende_engine.rules.rule import NewRule
from atende_engine.sql.tags import NewSmartTag
from atende_engine.storage.jobs import Jobs
from atende_engine.storage.leases import unfenced
from atende_engine.storage.stores import open_store
from atende_engine.storage.tables import Paging, Revision
from atende_engine.tenancy.credentials import NewCredential
from atende_engine.tenancy.customers import Customers, NewCustomer
from atende_engine.tenancy.keys import NewKey, Scope
from atende_engine.turns.operator import OperatorMessage
from atende_server.services.resources import plain_resources
from tests.standins.bank import Bank
from tests.standins.evolution import ANA, EvolutionStandIn
from tests.standins.model import ScriptedModel
from tests.standins.providers import Raw
from tests.standins.replies import answer, small_talk
from tests.standins.web import Site
from tests.stored import sample


async def add_knowledge_and_records(engine, customer):
    document = NewDocument(title="Reembolso", text="O reembolso sai em trinta dias.", visibility="public")
    await engine.data.documents.create(customer.id, document)
    lead = await engine.data.records.create(
        customer, "leads", NewRecord(data={"name": "Bia", "phone": "+5511912345678"})
    )
    await engine.data.records.create(customer, "tickets", NewRecord(data={"subject": "Boleto"}, lead_id=lead.id))
    fields = {"inicio": {"type": "string", "format": "date-time"}, "codigo": {"type": "string"}}
    visits = NewCollection(
        name="visitas", schema={"properties": fields}, unique=[["codigo"]], booking={"start": "inicio", "minutes": 30}
    )
    await engine.data.records.collections.create(customer, visits)
    await engine.data.records.create(customer, "visitas", NewRecord(data={"inicio": "2027-01-04T10:00", "codigo": "A"}))
    await engine.data.imports.run(
        customer, NewImport(name="planos", filename="planos.csv", content=b"nome,preco\nOuro,10")
    )
    await engine.data.smart_tags.create(customer, NewSmartTag(name="planos", description="Os planos", sql=sample.QUERY))
    rule = NewRule(name="planos", collection="planos", when='operation == "delete"', then="refuse")
    await engine.runs.rules.create(customer, rule)
    plans = await engine.data.records.collections.get(customer, "planos")
    while await engine.data.records.is_indexing(plans):  # noqa: ASYNC110
        await asyncio.sleep(0.05)


async def add_agents(engine, customer, site):
    credential = NewCredential(id="openai", provider="openai", base_url=site.url, api_key=sample.PROVIDER_KEY)
    await engine.tenancy.credentials.create(customer.id, credential)
    for id in ("automatic", "assisted"):
        await engine.routing.channels.create(customer.id, NewChannel(id=id, name=id, kind="web"))
        await engine.routing.agents.create(customer.id, NewAgent(id=id, config={"name": id, "channel_account_id": id}))
        await engine.routing.agents.publish(customer.id, id, Revision(expected_revision="1"))
        await engine.routing.agents.operate(
            customer.id, id, AgentOperation(expected_revision="1", active=True, mode=id)
        )
    member = {
        "agent_id": "automatic",
        "intent_name": "vendas",
        "intent_description": "Compras",
        "examples": ["comprar"],
    }
    config = {"name": "R", "channel_account_id": "automatic", "classifier": {"provider": "local"}, "members": [member]}
    router = await engine.routing.routers.create(customer.id, NewRouter(config=config))
    await engine.routing.trials.run(customer.id, router.id, sample.TRIAL)


async def add_work(engine, customer, model, site):
    site.otherwise = Raw(503)  # So that a delivery stays queued.
    await engine.outbound.webhooks.create(
        customer.id, NewWebhook(url=site.url, events=["followup.due", "approval.requested"])
    )
    model.script(small_talk(sample.GREETING), small_talk("Um rascunho."))
    await engine.talk.turns.take(customer, "automatic", sample.TURN)
    await engine.talk.turns.take(customer, "assisted", sample.TURN)
    model.script(answer("Não sei.", used=(), unanswered=True))
    elsewhere = sample.TURN.conversation.model_copy(update={"key": "doubt"})
    doubt = TurnRequest(
        **dict(sample.TURN) | {"conversation": elsewhere, "input": {"parts": [{"type": "text", "text": "Tem vaga?"}]}}
    )
    await engine.talk.turns.take(customer, "automatic", doubt)
    conversation = (await engine.talk.conversations.page(customer.id, Paging())).data[0]
    await engine.talk.attachments.keep(conversation, "sample", "nota.txt", "text/plain", b"\x00\xffNota")
    await engine.runs.api.run(customer, sample.PAUSING)
    await engine.runs.api.run(customer, sample.EXPORTING)
    ticket = {"operation": "create", "collection": "tickets", "data": {"subject": "Segunda via"}}
    for request in (
        sample.doing(("followupNotify", {"message": "Ligar", "at": "amanhã às 15h"})),
        sample.doing(("formFlowCrud", ticket), on_behalf_of={"ref": "usr_caio"}),
    ):
        result = (await engine.runs.api.run(customer, request)).result
        assert result.success, result.error


async def add_connector(engine, customer, site):
    secrets = dict.fromkeys(("access_token", "app_secret", "verify_token"), "sample")
    connector = {"type": "whatsapp_cloud", "phone_number_id": "1", "base_url": site.url} | secrets
    new = NewChannel(id="whatsapp", name="WhatsApp", kind="whatsapp", connector=connector)
    channel = await engine.routing.channels.create(customer.id, new)
    await engine.talk.inbox.receive(customer, channel, [ConnectionChanged("the number is disconnected")])


async def add_outbox(engine, customer):
    """The receipt comes while the call has yet to return, so that it is kept too."""
    with EvolutionStandIn() as platform:
        new = NewChannel(id="evolution", name="Evolution", kind="whatsapp", connector=platform.connector)
        channel = await engine.routing.channels.create(customer.id, new)
        peer = Peer(key="eva", user={"ref": "usr_eva"}, address=ANA)
        await engine.talk.inbox.receive(customer, channel, [StaffMessage("1", peer, "Bom dia")])
        conversation = await engine.talk.conversations.find(customer.id, channel.id, peer.key)
        platform.fail("sendText", Raw(201, {"key": {"id": "2"}}, delay=1))
        await engine.talk.operator.say(customer, conversation.id, OperatorMessage(text="Seu pedido saiu."))
        while not platform.requests:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        await engine.talk.inbox.receive(customer, channel, [Receipt("2", "read")])
        while (await engine.talk.conversations.last(conversation, 1))[0].delivery != "read":  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        waiting = UserMessage(id="3", peer=peer, sent_at=sample.clock(), text="Obrigada")
        await engine.talk.inbox.receive(customer, channel, [waiting])  # The clock stands still, so it stays there.
        await engine.talk.operator.release(customer, conversation.id)


async def add_tools(engine, customer):
    with Bank() as bank:
        new = NewToolServer(name="banco", url=bank.url, headers=sample.TOOL_HEADERS, read_only_tools=["saldo"])
        await engine.runs.tool_servers.create(customer.id, new)


async def add_erased_person(engine, customer, model):
    model.script(small_talk(sample.GREETING))
    await engine.talk.turns.take(customer, "automatic", sample.ERASED_TURN)
    await engine.privacy.erasure.erase(customer, Subject(contact="usr_davi", channel_id="automatic"))


async def add_examples(engine, customer):
    """One of each plain resource that has none yet, made of its fields' examples."""
    for resource in plain_resources(engine):
        if not (await resource.store.page(customer.id, Paging())).data:
            fields = resource.new_model.model_fields.items()
            example = {field.alias or name: field.examples[0] for name, field in fields if field.examples}
            await resource.store.create(customer.id, resource.new_model.model_validate(example))


async def add_pending_import(settings, customer):
    """One that was cut off with a deletion left, of a record that has gone since."""
    async with open_store(settings) as db:
        store = RecordStore(db, sample.clock)
        imports = PendingImports(db, store, Jobs(db, sample.clock), Customers(db, sample.clock))
        stamp = {"collection_created_at": customer.created_at, "collection_revision": "1"}
        pending = PendingImport(import_id="gone", collection="leads", changed=[], **stamp)

        async def deletions():
            yield next(batches([[Write(None, "gone")]]))

        await imports.store(customer, unfenced, deletions())
        await db.commit(customer.id, imports.beginning(customer, pending))


async def main():
    with TemporaryDirectory() as folder, Site() as site:
        settings = Settings(
            data_dir=folder, database_url=None, secret_key=sample.SECRET_KEY, allowed_private_hosts="127.0.0.1"
        )
        model = ScriptedModel()
        async with open_engine(settings, {}, model=model, clock=sample.clock) as engine:
            customer = await engine.tenancy.customers.create(NewCustomer(id="loja", name="Loja"))
            await engine.tenancy.keys.create(NewKey(customer_id=customer.id, scopes=list(Scope)))
            await add_knowledge_and_records(engine, customer)
            await add_agents(engine, customer, site)
            await add_tools(engine, customer)
            await add_erased_person(engine, customer, model)
            await add_work(engine, customer, model, site)
            await add_connector(engine, customer, site)
            await add_outbox(engine, customer)
            await add_examples(engine, customer)
        await add_pending_import(settings, customer)
        back_up(settings, sample.NEWEST, sample.clock)
    with reading(sample.NEWEST) as reader:
        empty = [heading.table for heading, rows in reader.tables() if not list(rows)]
    print(f"Wrote {sample.NEWEST}.", f"Still empty: {', '.join(empty)}." if empty else "")


if __name__ == "__main__":
    asyncio.run(main())
