"""The servicers. Each is named after its service in proto/, and returns what its reply message is filled from."""

from atende_engine.engine import Engine
from atende_server.services.agents import AgentService
from atende_server.services.approvals import ApprovalService
from atende_server.services.channels import ChannelService
from atende_server.services.collections import CollectionService
from atende_server.services.console import ConsoleService
from atende_server.services.conversations import ConversationService
from atende_server.services.credentials import CredentialService
from atende_server.services.customers import CustomerService
from atende_server.services.documents import DocumentService
from atende_server.services.engine import EngineService
from atende_server.services.followups import FollowupService
from atende_server.services.health import HealthService
from atende_server.services.keys import KeyService
from atende_server.services.metrics import MetricsService
from atende_server.services.openapi import OpenApiService
from atende_server.services.privacy import PrivacyService
from atende_server.services.records import RecordService
from atende_server.services.routers import RouterService
from atende_server.services.runs import RunService
from atende_server.services.smart_tags import SmartTagService
from atende_server.services.spreadsheets import SpreadsheetService
from atende_server.services.tool_servers import ToolServerService
from atende_server.services.turns import TurnService
from atende_server.services.usage import UsageService
from atende_server.services.webhooks import WebhookService


def servicers(engine: Engine) -> list[object]:
    described = [
        AgentService(engine.routing.agents, engine.talk.previews),
        ApprovalService(engine.talk.approvals),
        ChannelService(engine.routing.channels),
        CollectionService(engine.data.records),
        ConsoleService(),
        ConversationService(engine.talk.operator),
        CredentialService(engine.tenancy.credentials),
        CustomerService(engine.tenancy.customers),
        DocumentService(engine.data.documents),
        EngineService(engine.runs.api, engine.runs.catalogue),
        FollowupService(engine.outbound.followups),
        HealthService(),
        KeyService(engine.tenancy.keys),
        MetricsService(engine.lifecycle.telemetry.metrics),
        PrivacyService(engine.privacy.export, engine.privacy.erasure),
        RecordService(engine.data.records),
        RouterService(engine.routing.routers, engine.routing.trials),
        RunService(engine.runs.api),
        SmartTagService(engine.data.smart_tags),
        SpreadsheetService(engine.data.imports, engine.outbound.files),
        ToolServerService(engine.runs.tool_servers),
        TurnService(engine.talk.turns),
        UsageService(engine.tenancy.spending),
        WebhookService(engine.outbound.webhooks),
    ]
    return [*described, OpenApiService(described)]
