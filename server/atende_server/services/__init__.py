"""The code of every service in proto/. A method returns what its reply message is filled from."""

from atende_engine.engine import Engine
from atende_server.edge.servicers import Servicer
from atende_server.services.agents import AgentService
from atende_server.services.channels import ChannelService
from atende_server.services.collections import CollectionService
from atende_server.services.connectors import ConnectorService
from atende_server.services.console import ConsoleService
from atende_server.services.conversations import ApprovalService, ConversationService
from atende_server.services.customers import CustomerService, KeyService, UsageService
from atende_server.services.engine import EngineService
from atende_server.services.followups import FollowupService
from atende_server.services.insights import InsightService
from atende_server.services.privacy import PrivacyService
from atende_server.services.records import RecordService
from atende_server.services.resources import plain_resources
from atende_server.services.routers import RouterService
from atende_server.services.rules import RuleService
from atende_server.services.runs import RunService
from atende_server.services.scenarios import ScenarioService
from atende_server.services.server import HealthService, MetricsService, OpenApiService
from atende_server.services.smart_tags import SmartTagService
from atende_server.services.spreadsheets import SpreadsheetService
from atende_server.services.turns import TurnService


def servicers(engine: Engine) -> list[Servicer]:
    """A service is served by the class of its name. Without one, it must be a plain resource."""
    by_name = {servicer.service.name: servicer for servicer in map(Servicer.of, _service_objects(engine))}
    for resource in plain_resources(engine):
        if resource.service.name not in by_name:
            by_name[resource.service.name] = resource.servicer()
    return OpenApiService([by_name[name] for name in sorted(by_name)]).servicers


def _service_objects(engine: Engine) -> list[object]:
    return [
        AgentService(engine.routing.agents, engine.talk.previews),
        ApprovalService(engine.talk.approvals),
        ChannelService(engine.routing.channels, engine.routing.connectors),
        CollectionService(engine.data.records),
        ConnectorService(engine.routing.hooks, engine.tenancy.customers, engine.talk.inbox),
        ConsoleService(),
        ConversationService(engine.talk.operator, engine.talk.attachments),
        CustomerService(engine.tenancy.customers),
        EngineService(engine.runs.api, engine.runs.catalogue),
        FollowupService(engine.outbound.followups),
        HealthService(engine.lifecycle.refresh),
        InsightService(engine.insights),
        KeyService(engine.tenancy.keys),
        MetricsService(engine.lifecycle.telemetry.metrics),
        PrivacyService(engine.privacy.export, engine.privacy.erasure),
        RecordService(engine.data.records),
        RouterService(engine.routing.routers, engine.routing.trials),
        RuleService(engine.runs.rules),
        RunService(engine.runs.api),
        ScenarioService(engine.privacy.scenarios),
        SmartTagService(engine.data.smart_tags),
        SpreadsheetService(engine.data.imports, engine.outbound.files),
        TurnService(engine.talk.turns),
        UsageService(engine.tenancy.spending),
    ]
