"""The object graph, built in one place."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from atende_engine.actions.action import Action
from atende_engine.actions.catalogue import BUILT_IN, ActionNames, Catalogue
from atende_engine.actions.context import Services
from atende_engine.agents.agents import Agents
from atende_engine.agents.external import ExternalAgents
from atende_engine.channels.channels import Channels
from atende_engine.channels.connectors.connectors import Connectors
from atende_engine.channels.connectors.hooks import Hooks
from atende_engine.channels.media import Media
from atende_engine.channels.peers import Peers
from atende_engine.channels.sending.outbox import SEND_JOB, Outbox
from atende_engine.channels.sending.receipts import Receipts
from atende_engine.conversations.attachments import Attachments
from atende_engine.conversations.conversations import Conversations
from atende_engine.core.clock import Clock, system_clock
from atende_engine.core.settings import Settings
from atende_engine.core.url_guard import ClosedGuard, UrlGuard
from atende_engine.insights.facts import Facts
from atende_engine.insights.grouping import Grouping
from atende_engine.insights.questions import Questions
from atende_engine.insights.report import Insights
from atende_engine.knowledge.documents import Documents
from atende_engine.knowledge.manual import Manual
from atende_engine.knowledge.search import SearchIndex
from atende_engine.mcp.servers import ToolServers, ToolSession
from atende_engine.models.chat import ChatModel
from atende_engine.models.embedder import Embedder
from atende_engine.models.hosted.clients import HostedClients
from atende_engine.models.registry import open_models
from atende_engine.models.speech.transcriber import Transcriber
from atende_engine.outbound.files import Files
from atende_engine.outbound.followups import Followups
from atende_engine.outbound.mail import Mailer
from atende_engine.outbound.reminders import Reminders
from atende_engine.outbound.webhooks import Webhooks
from atende_engine.planning.planners import Planners
from atende_engine.privacy.erasure import SCRUB_JOB, Erasure
from atende_engine.privacy.export import Export
from atende_engine.privacy.people import People
from atende_engine.privacy.removal import Removal
from atende_engine.privacy.retention import Retention
from atende_engine.privacy.run_owners import RunOwners
from atende_engine.privacy.scenarios import ScenarioWriter
from atende_engine.records.catalogues.indexing import CatalogueIndexer
from atende_engine.records.catalogues.search import CatalogueSearcher
from atende_engine.records.importing.imports import Imports
from atende_engine.records.records import Records
from atende_engine.records.store import RecordStore
from atende_engine.routing.decider import Decider
from atende_engine.routing.local.classifiers import LocalClassifiers
from atende_engine.routing.routers import Routers
from atende_engine.routing.trials import Trials
from atende_engine.rules.rules import Rules
from atende_engine.runs.api import RunApi
from atende_engine.runs.journal import Journal
from atende_engine.runs.recovery import Recovery
from atende_engine.runs.runs import Runs
from atende_engine.runs.worker import Worker
from atende_engine.search.conversations import ConversationSearch
from atende_engine.search.pages import WebSearch
from atende_engine.search.spotlight import Spotlight
from atende_engine.search.web import web_search
from atende_engine.sql.queries import Queries
from atende_engine.sql.tags import SmartTags
from atende_engine.storage.database import Database
from atende_engine.storage.jobs import Jobs
from atende_engine.storage.leases import Leases
from atende_engine.storage.stores import open_store
from atende_engine.telemetry.work import Telemetry
from atende_engine.tenancy.credentials import Credentials
from atende_engine.tenancy.customers import Customers
from atende_engine.tenancy.deletions import Deletions
from atende_engine.tenancy.keys import Keys
from atende_engine.tenancy.limits import Capacity
from atende_engine.tenancy.model_pool import ModelPool
from atende_engine.tenancy.secrets import ADMIN_TOKEN_FILE, SECRET_KEY_FILE, Vault, given_or_kept
from atende_engine.tenancy.speech import Speech
from atende_engine.tenancy.tombstones import Tombstones
from atende_engine.tenancy.usage import Spending, UsageCounter
from atende_engine.turns.agent_caller import AgentCaller
from atende_engine.turns.approvals import Approvals
from atende_engine.turns.burst_reader import BurstReader
from atende_engine.turns.bursts import AT_ONCE, Bursts
from atende_engine.turns.dispatch import Dispatcher
from atende_engine.turns.inbox import BURST_JOB, Inbox
from atende_engine.turns.lapses import Lapses
from atende_engine.turns.ledger import Ledger, TurnQueue
from atende_engine.turns.listing import Listing
from atende_engine.turns.operator import OperatorActions
from atende_engine.turns.pipeline import Pipeline
from atende_engine.turns.preview import Previews
from atende_engine.turns.sender import SENDS_AT_ONCE, Sender
from atende_engine.turns.sessions import LAPSE_JOB, Sessions
from atende_engine.turns.staff import GIVE_BACK_JOB, Staff
from atende_engine.turns.turns import Turns


@dataclass(frozen=True)
class Tenancy:
    customers: Customers
    keys: Keys
    credentials: Credentials
    spending: Spending
    models: ModelPool
    vault: Vault
    speech: Speech


@dataclass(frozen=True)
class BusinessData:
    documents: Documents
    records: Records
    imports: Imports
    smart_tags: SmartTags


@dataclass(frozen=True)
class Outbound:
    webhooks: Webhooks
    followups: Followups
    files: Files


@dataclass(frozen=True)
class Routing:
    channels: Channels
    connectors: Connectors
    hooks: Hooks
    agents: Agents
    routers: Routers
    decider: Decider
    trials: Trials


@dataclass(frozen=True)
class Running:
    api: RunApi
    catalogue: Catalogue
    tool_servers: ToolServers
    rules: Rules


@dataclass(frozen=True)
class Talk:
    turns: Turns
    inbox: Inbox
    conversations: Conversations
    attachments: Attachments
    operator: OperatorActions
    approvals: Approvals
    previews: Previews


@dataclass(frozen=True)
class Privacy:
    export: Export
    erasure: Erasure
    retention: Retention
    scenarios: ScenarioWriter


@dataclass(frozen=True)
class Lifecycle:
    telemetry: Telemetry
    refresh: Callable[[], Awaitable[None]]
    """Catches up with the configuration that other replicas have changed."""
    drain: Callable[[], Awaitable[object]]
    """Takes on no more background work, and waits for the runs, turns and jobs in hand."""


@dataclass(frozen=True)
class Engine:
    tenancy: Tenancy
    data: BusinessData
    outbound: Outbound
    routing: Routing
    runs: Running
    talk: Talk
    insights: Insights
    privacy: Privacy
    lifecycle: Lifecycle


@dataclass(frozen=True)
class StandIns:
    """What takes the outside world's place in a scenario. An engine that has them calls nothing but its models."""

    mailer: Mailer
    web: WebSearch | None
    tool_server: Callable[[str], ToolSession]


@asynccontextmanager
async def open_engine(
    settings: Settings,
    environ: Mapping[str, str],
    *,
    model: ChatModel | None = None,
    local: ChatModel | None = None,
    embedder: Embedder | None = None,
    transcriber: Transcriber | None = None,
    extra_actions: Sequence[Action] = (),
    clock: Clock = system_clock,
    telemetry: Telemetry | None = None,
    stand_ins: StandIns | None = None,
) -> AsyncIterator[Engine]:
    """Open the data folder and run the background work. `environ` holds the providers' keys."""
    async with open_models(settings, environ) as models, open_store(settings) as db, AsyncExitStack() as closing:
        actions, telemetry = [*BUILT_IN, *extra_actions], telemetry or Telemetry()
        builder = _Builder(settings, db, clock, embedder or models.embedder, telemetry, actions, closing, stand_ins)
        engine = builder.engine(
            model or models.default, local or models.local, transcriber or models.transcriber, environ
        )
        if db.exclusive:
            await builder.journal.release_all()
        background = [asyncio.create_task(work()) for work in builder.background]
        try:
            yield engine
        finally:
            for task in background:
                task.cancel()
            await asyncio.wait(background)


class _Builder:
    """Holds what several domains share. Each method builds one domain."""

    def __init__(
        self,
        settings: Settings,
        db: Database,
        clock: Clock,
        embedder: Embedder,
        telemetry: Telemetry,
        actions: Sequence[Action],
        closing: AsyncExitStack,
        stand_ins: StandIns | None,
    ) -> None:
        self.settings, self.db, self.clock, self.embedder = settings, db, clock, embedder
        self.telemetry, self.actions, self.closing = telemetry, actions, closing
        self.stand_ins = stand_ins
        self.model_guard = UrlGuard(settings.allowed_private_hosts.split(","))
        self.guard = ClosedGuard() if stand_ins else self.model_guard
        self.vault = Vault(given_or_kept(settings.secret_key, settings.data_dir / SECRET_KEY_FILE))
        self.tombstones = Tombstones(self.vault)
        self.leases = Leases(db, clock, timedelta(seconds=settings.lease_seconds))
        self.jobs = Jobs(db, clock, self.leases)
        self.journal = Journal(db, clock, self.tombstones, self.leases)
        self.conversations = Conversations(db, clock)
        self.attachments = Attachments(db, clock)
        self.peers = Peers(db, self.vault, self.conversations)
        self.tool_servers = ToolServers(db, clock, self.vault, self.guard, stand_ins.tool_server if stand_ins else None)
        self.action_names = ActionNames([action.name for action in actions], self.tool_servers)
        self.background: list[Callable[[], Coroutine[Any, Any, None]]] = [self.jobs.work]
        closing.push_async_callback(self.tool_servers.health.close)

    def engine(
        self, model: ChatModel, local: ChatModel, transcriber: Transcriber, environ: Mapping[str, str]
    ) -> Engine:
        db, clock, embedder, jobs = self.db, self.clock, self.embedder, self.jobs
        tenancy, public_url = self._tenancy(model, local, transcriber), self.settings.public_url
        files = Files(db, clock, jobs, self.vault, str(public_url) if public_url else None)
        routing = self._routing(tenancy, files)
        outbox = Outbox(
            db, clock, jobs, tenancy.customers, routing.channels, routing.connectors, self.peers, self.conversations
        )
        webhooks = Webhooks(db, clock, jobs, self.vault, self.guard)
        outbound = Outbound(webhooks, Followups(db, clock, jobs, webhooks, self.conversations, outbox), files)
        self.media = Media(self.attachments, tenancy.speech, self.guard)
        index = SearchIndex(db, embedder)
        reminders = Reminders(db, clock, jobs, tenancy.customers, outbound.followups)
        indexer = CatalogueIndexer(db, embedder, jobs)
        store = RecordStore(db, clock, outbound.webhooks.announce_record, indexer, reminders.following)
        queries = Queries(db, clock, store)
        documents = Documents(db, clock, embedder, jobs, index)
        services = Services(
            clock=clock,
            index=index,
            queries=queries,
            records=store,
            catalogue_search=CatalogueSearcher(db, embedder),
            followups=outbound.followups,
            mailer=self.stand_ins.mailer if self.stand_ins else Mailer(self.settings, clock),
            web=self.stand_ins.web if self.stand_ins else web_search(self.settings, environ),
            spending=tenancy.spending,
            spotlight=Spotlight(db),
            manual=Manual(embedder),
            listing=lambda audience: running.catalogue.listing(audience),
            files=outbound.files,
            conversations=self.conversations,
            attachments=self.attachments,
            tool_servers=self.tool_servers,
            withdrawal=lambda conversation, fingerprint: talk.approvals.withdrawal(conversation, fingerprint),
        )
        running: Running
        talk: Talk
        running, runs, worker = self._running(services, tenancy)
        facts = Facts(clock, tenancy.customers, jobs)
        questions = Questions(db, Grouping(db, clock, embedder, jobs, self.leases), documents)
        sessions = Sessions(
            db, clock, self.conversations, routing.channels, outbound.webhooks, jobs, runs, outbox, facts
        )
        imports = Imports(db, clock, store, jobs)
        talk = self._talk(runs, sessions, routing, tenancy.customers, outbound.followups)
        retention = Retention(db, clock, tenancy.customers, Removal(db, self.tombstones), talk.approvals)
        self.background += [retention.work, RunOwners(db, tenancy.customers).work]
        return Engine(
            tenancy=tenancy,
            data=BusinessData(documents, Records(db, store), imports, queries.tags),
            outbound=outbound,
            routing=routing,
            runs=running,
            talk=talk,
            insights=Insights(db, clock, tenancy.spending, questions),
            privacy=self._privacy(running.api, sessions, store, queries, retention, routing.channels, imports),
            lifecycle=Lifecycle(self.telemetry, db.refresh, lambda: asyncio.gather(worker.drain(), jobs.drain())),
        )

    def _tenancy(self, model: ChatModel, local: ChatModel, transcriber: Transcriber) -> Tenancy:
        db, clock, settings = self.db, self.clock, self.settings
        clients, usage = HostedClients(self.model_guard, settings.model_timeout_seconds), UsageCounter(db)
        self.closing.push_async_callback(clients.aclose)
        self.closing.push_async_callback(usage.flush)
        self.background += [usage.work, Deletions(db).work]
        credentials = Credentials(db, clock, self.vault, self.model_guard, clients)
        customers = Customers(db, clock, self.action_names.check, credentials.check)
        keys = Keys(db, clock, customers, given_or_kept(settings.admin_token, settings.data_dir / ADMIN_TOKEN_FILE))
        spending = Spending(usage, clock, self.telemetry)
        models = ModelPool(credentials, model, local, spending)
        return Tenancy(customers, keys, credentials, spending, models, self.vault, Speech(transcriber, spending))

    def _routing(self, tenancy: Tenancy, files: Files) -> Routing:
        db, clock = self.db, self.clock
        channels, classifiers = Channels(db, clock, self.vault, self.guard), LocalClassifiers(self.embedder)
        connectors = Connectors(db, clock, self.vault, self.guard, files.site)
        self.closing.push_async_callback(classifiers.close)
        agents = Agents(db, clock, channels, tenancy.credentials, self.vault, self.guard, self.action_names.check)
        routers = Routers(db, clock, channels, agents, tenancy.credentials, classifiers)
        decider = Decider(agents, tenancy.customers, tenancy.models, classifiers)
        trials = Trials(db, clock, self.leases, routers, agents, decider)
        return Routing(channels, connectors, Hooks(db, clock, channels, connectors), agents, routers, decider, trials)

    def _running(self, services: Services, tenancy: Tenancy) -> tuple[Running, Runs, Worker]:
        journal, catalogue = self.journal, Catalogue(self.actions, services)
        planners, capacity = Planners(self.db, self.embedder), Capacity(self.settings, "runs")
        rules = Rules(self.db, self.clock, catalogue, self.action_names, services.records.collections)
        worker = Worker(journal, catalogue, rules, services, tenancy.models, planners, capacity, self.telemetry)
        runs = Runs(worker, journal, self.clock)
        recovery = Recovery(runs, worker, journal, tenancy.customers, self.leases)
        self.background += [worker.work, lambda: recovery.work(after_restart=self.db.exclusive)]
        api = RunApi(runs, worker, journal, self.clock, catalogue, self.conversations, tenancy.spending)
        return Running(api, catalogue, self.tool_servers, rules), runs, worker

    def _talk(
        self, runs: Runs, sessions: Sessions, routing: Routing, customers: Customers, followups: Followups
    ) -> Talk:
        db, clock, jobs, conversations = self.db, self.clock, self.jobs, self.conversations
        ledger, queue = Ledger(db, self.tombstones), TurnQueue(self.leases)
        caller = AgentCaller(runs, ExternalAgents(self.guard, self.vault), followups)
        approvals = Approvals(db, clock, jobs, customers, conversations, sessions, queue, runs)
        jobs.handle(LAPSE_JOB, Lapses(db, clock, jobs, conversations, sessions, approvals, runs).end, at_once=10)
        dispatcher = Dispatcher(routing.routers, routing.decider, conversations)
        pipeline = Pipeline(
            clock, routing.channels, routing.agents, dispatcher, caller, conversations, sessions, approvals, ledger
        )
        reader = BurstReader(clock, self.vault, routing.connectors, self.media, sessions.outbox)
        bursts = Bursts(
            *(db, clock, self.telemetry, customers, routing.channels, routing.connectors, conversations, self.peers),
            *(sessions, runs, ledger, queue, reader, pipeline),
        )
        jobs.handle(BURST_JOB, bursts.answer, at_once=AT_ONCE)
        search = ConversationSearch(db, customers)
        self.background.append(search.work)
        listing = Listing(db, clock, customers, conversations, sessions, ledger, search)
        operator = OperatorActions(clock, conversations, sessions, approvals, ledger, runs, listing)
        sending = self._sending(sessions, routing, customers, operator)
        inbox = Inbox(db, clock, self.vault, jobs, self.peers, sessions, reader, *sending)
        self.background.append(inbox.work)
        return Talk(
            inbox=inbox,
            turns=Turns(
                clock, self.telemetry, runs, routing.channels, conversations, ledger, queue, self.media, pipeline
            ),
            conversations=conversations,
            attachments=self.attachments,
            operator=operator,
            approvals=approvals,
            previews=Previews(clock, routing.agents, caller, runs),
        )

    def _sending(
        self, sessions: Sessions, routing: Routing, customers: Customers, operator: OperatorActions
    ) -> tuple[Receipts, Staff]:
        db, clock, jobs, peers, conversations = self.db, self.clock, self.jobs, self.peers, self.conversations
        channels, connectors = routing.channels, routing.connectors
        receipts = Receipts(db, clock, self.vault, connectors, sessions.outbox)
        staff = Staff(db, clock, jobs, channels, peers, conversations, sessions, sessions.outbox, operator)
        sender = Sender(db, clock, customers, channels, connectors, peers, conversations, sessions, receipts, staff)
        jobs.handle(SEND_JOB, sender.work_through, at_once=SENDS_AT_ONCE)
        jobs.handle(GIVE_BACK_JOB, staff.give_back, at_once=10)
        return receipts, staff

    def _privacy(
        self,
        runs: RunApi,
        sessions: Sessions,
        store: RecordStore,
        queries: Queries,
        retention: Retention,
        channels: Channels,
        imports: Imports,
    ) -> Privacy:
        db, clock = self.db, self.clock
        people, removal = People(db), retention.removal
        export = Export(db, people, self.conversations, self.attachments, runs, sessions)
        scenarios = ScenarioWriter(self.conversations, channels, store, runs)
        erasure = Erasure(db, clock, people, removal, store, queries, imports.pending, self.jobs, retention.customers)
        self.jobs.handle(SCRUB_JOB, erasure.scrub)
        return Privacy(export, erasure, retention, scenarios)
