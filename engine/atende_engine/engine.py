"""The object graph, built in one place."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from datetime import timedelta

from atende_engine.actions.action import Action
from atende_engine.actions.catalogue import BUILT_IN, ActionNames, Catalogue
from atende_engine.actions.context import Services
from atende_engine.agents.agents import Agents
from atende_engine.agents.external import ExternalAgents
from atende_engine.channels.channels import Channels
from atende_engine.conversations.conversations import Conversations
from atende_engine.core.clock import Clock, system_clock
from atende_engine.core.settings import Settings
from atende_engine.core.url_guard import UrlGuard
from atende_engine.knowledge.documents import Documents
from atende_engine.knowledge.manual import Manual
from atende_engine.knowledge.search import SearchIndex
from atende_engine.mcp.servers import ToolServers
from atende_engine.models.chat import ChatModel
from atende_engine.models.embedder import Embedder
from atende_engine.models.hosted.clients import HostedClients
from atende_engine.models.registry import open_models
from atende_engine.outbound.files import Files
from atende_engine.outbound.followups import Followups
from atende_engine.outbound.mail import Mailer
from atende_engine.outbound.webhooks import Webhooks
from atende_engine.planning.planners import Planners
from atende_engine.privacy.erasure import Erasure
from atende_engine.privacy.export import Export
from atende_engine.privacy.people import People
from atende_engine.privacy.removal import Removal
from atende_engine.privacy.retention import Retention
from atende_engine.records.catalogues.indexing import CatalogueIndexer
from atende_engine.records.catalogues.search import CatalogueSearch
from atende_engine.records.importing.imports import Imports
from atende_engine.records.records import Records
from atende_engine.records.store import RecordStore
from atende_engine.routing.decider import Decider
from atende_engine.routing.local.classifiers import LocalClassifiers
from atende_engine.routing.routers import Routers
from atende_engine.routing.trials import Trials
from atende_engine.runs.journal import Journal
from atende_engine.runs.recovery import Recovery
from atende_engine.runs.runs import Runs
from atende_engine.runs.worker import Worker
from atende_engine.search.spotlight import Spotlight
from atende_engine.search.web import web_search
from atende_engine.sql.queries import Queries
from atende_engine.sql.tags import SmartTags
from atende_engine.storage.jobs import Jobs
from atende_engine.storage.leases import Leases
from atende_engine.storage.stores import open_store
from atende_engine.telemetry.work import Telemetry
from atende_engine.tenancy.credentials import Credentials
from atende_engine.tenancy.customers import Customers
from atende_engine.tenancy.keys import Keys
from atende_engine.tenancy.limits import Capacity
from atende_engine.tenancy.model_pool import ModelPool
from atende_engine.tenancy.secrets import ADMIN_TOKEN_FILE, SECRET_KEY_FILE, Vault, given_or_kept
from atende_engine.tenancy.tombstones import Tombstones
from atende_engine.tenancy.usage import Spending, UsageCounter
from atende_engine.turns.agent_caller import AgentCaller
from atende_engine.turns.approvals import Approvals
from atende_engine.turns.lapses import Lapses
from atende_engine.turns.ledger import Ledger, TurnQueue
from atende_engine.turns.operator import OperatorActions
from atende_engine.turns.pipeline import Turns
from atende_engine.turns.preview import Previews
from atende_engine.turns.sessions import LAPSE_JOB, Sessions


@dataclass(frozen=True)
class Engine:
    customers: Customers
    keys: Keys
    credentials: Credentials
    channels: Channels
    agents: Agents
    routers: Routers
    decider: Decider
    trials: Trials
    documents: Documents
    records: Records
    imports: Imports
    conversations: Conversations
    files: Files
    webhooks: Webhooks
    followups: Followups
    smart_tags: SmartTags
    tool_servers: ToolServers
    vault: Vault
    catalogue: Catalogue
    runs: Runs
    turns: Turns
    approvals: Approvals
    operator: OperatorActions
    previews: Previews
    export: Export
    erasure: Erasure
    retention: Retention
    refresh: Callable[[], Awaitable[None]]
    """Catches up with the configuration that other replicas have changed."""
    drain: Callable[[], Awaitable[object]]
    """Takes on no more background work, and waits for the runs, turns and jobs in hand."""
    spending: Spending
    telemetry: Telemetry


@asynccontextmanager
async def open_engine(
    settings: Settings,
    environ: Mapping[str, str],
    *,
    model: ChatModel | None = None,
    embedder: Embedder | None = None,
    extra_actions: Sequence[Action] = (),
    clock: Clock = system_clock,
    telemetry: Telemetry | None = None,
) -> AsyncIterator[Engine]:
    """Open the data folder and run the background work. `environ` holds the providers' keys."""
    guard = UrlGuard(settings.allowed_private_hosts.split(","))
    clients = HostedClients(guard, settings.model_timeout_seconds)
    async with open_models(settings, environ) as models, aclosing(clients), open_store(settings) as db:
        embedder = embedder or models.embedder
        admin_token = given_or_kept(settings.admin_token, settings.data_dir / ADMIN_TOKEN_FILE)
        vault = Vault(given_or_kept(settings.secret_key, settings.data_dir / SECRET_KEY_FILE))
        lease = timedelta(seconds=settings.lease_seconds)
        leases = Leases(db, clock, lease)
        jobs = Jobs(db, clock, leases)
        webhooks = Webhooks(db, clock, jobs, vault, guard)
        followups = Followups(db, clock, jobs, webhooks)
        actions = [*BUILT_IN, *extra_actions]
        tool_servers = ToolServers(db, clock, vault, guard)
        action_names = ActionNames([action.name for action in actions], tool_servers)
        credentials = Credentials(db, clock, vault, guard, clients)
        telemetry, usage_counter = telemetry or Telemetry(), UsageCounter(db)
        spending = Spending(usage_counter, clock, telemetry)
        pool = ModelPool(credentials, model or models.default, models.local, spending)
        customers = Customers(db, clock, action_names.check, credentials.check)
        channels = Channels(db, clock)
        agents = Agents(db, clock, channels, credentials, vault, guard, action_names.check)
        classifiers = LocalClassifiers(embedder)
        routers = Routers(db, clock, channels, agents, credentials, classifiers)
        decider = Decider(agents, customers, pool, classifiers)
        index = SearchIndex(db, embedder)
        conversations = Conversations(db, clock)
        files = Files(db, clock, jobs, vault, str(settings.public_url) if settings.public_url else None)
        record_store = RecordStore(db, clock, webhooks.announce_record, CatalogueIndexer(db, embedder, jobs))
        queries = Queries(db, clock, record_store)
        services = Services(
            clock=clock,
            index=index,
            queries=queries,
            records=record_store,
            catalogue_search=CatalogueSearch(db, embedder),
            followups=followups,
            mailer=Mailer(settings, clock),
            web=web_search(settings, environ),
            spending=spending,
            spotlight=Spotlight(db),
            manual=Manual(embedder),
            listing=lambda audience: catalogue.listing(audience),
            files=files,
            conversations=conversations,
            tool_servers=tool_servers,
        )
        catalogue: Catalogue = Catalogue(actions, services)
        tombstones = Tombstones(vault)
        journal = Journal(db, clock, tombstones, lease)
        worker = Worker(
            journal, catalogue, services, pool, Planners(db, embedder), Capacity(settings, "runs"), telemetry
        )
        answering = AgentCaller(worker, ExternalAgents(guard, vault))
        sessions, ledger, queue = (
            Sessions(db, clock, conversations, channels, webhooks, jobs, worker),
            Ledger(db, tombstones),
            TurnQueue(leases),
        )
        approvals = Approvals(db, clock, jobs, customers, conversations, sessions, queue, worker)
        jobs.handle(LAPSE_JOB, Lapses(db, clock, jobs, conversations, sessions, approvals, worker).end, at_once=10)
        runs = Runs(worker, clock, catalogue, conversations, spending)
        people, removal = People(db), Removal(db, tombstones)
        engine = Engine(
            customers=customers,
            credentials=credentials,
            channels=channels,
            agents=agents,
            routers=routers,
            decider=decider,
            trials=Trials(db, clock, leases, routers, agents, decider),
            records=Records(db, record_store),
            imports=Imports(db, clock, record_store),
            files=files,
            keys=Keys(db, clock, customers, admin_token),
            documents=Documents(db, clock, embedder, jobs, index),
            conversations=conversations,
            webhooks=webhooks,
            followups=followups,
            smart_tags=queries.tags,
            tool_servers=tool_servers,
            vault=vault,
            catalogue=catalogue,
            runs=runs,
            turns=Turns(
                clock,
                worker,
                conversations,
                channels,
                agents,
                routers,
                decider,
                answering,
                sessions,
                approvals,
                ledger,
                queue,
                followups,
            ),
            approvals=approvals,
            spending=spending,
            telemetry=telemetry,
            operator=OperatorActions(clock, conversations, sessions, approvals, ledger, worker),
            refresh=db.refresh,
            previews=Previews(clock, agents, answering, worker),
            export=Export(people, conversations, runs, sessions),
            erasure=Erasure(db, clock, people, removal, record_store, queries),
            retention=Retention(db, clock, customers, removal),
            drain=lambda: asyncio.gather(worker.drain(), jobs.drain()),
        )
        if db.exclusive:
            await journal.release_all()
        recovering = Recovery(worker, customers, leases).work(after_restart=db.exclusive)
        background = [
            asyncio.create_task(work)
            for work in (jobs.work(), engine.retention.work(), usage_counter.work(), worker.work(), recovering)
        ]
        try:
            yield engine
        finally:
            for task in background:
                task.cancel()
            await asyncio.wait(background)
            await usage_counter.flush()
            await classifiers.close()
            await tool_servers.health.close()
