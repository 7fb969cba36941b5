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
        AgentService(engine.agents, engine.previews),
        ApprovalService(engine.approvals),
        ChannelService(engine.channels),
        CollectionService(engine.records),
        ConsoleService(),
        ConversationService(engine.operator),
        CredentialService(engine.credentials),
        CustomerService(engine.customers),
        DocumentService(engine.documents),
        EngineService(engine.runs, engine.catalogue),
        FollowupService(engine.followups),
        HealthService(),
        KeyService(engine.keys),
        MetricsService(engine.telemetry.metrics),
        PrivacyService(engine.export, engine.erasure),
        RecordService(engine.records),
        RouterService(engine.routers, engine.trials),
        RunService(engine.runs),
        SmartTagService(engine.smart_tags),
        SpreadsheetService(engine.imports, engine.files),
        ToolServerService(engine.tool_servers),
        TurnService(engine.turns),
        UsageService(engine.spending),
        WebhookService(engine.webhooks),
    ]
    return [*described, OpenApiService(described)]
