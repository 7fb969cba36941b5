"""Spans, exported over OTLP/HTTP. Imported only when there is somewhere to send them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

if TYPE_CHECKING:
    from atende_engine.telemetry.work import Work

_KINDS = {"call": SpanKind.SERVER, "model_call": SpanKind.CLIENT}
_PROVIDERS = {"google": "gcp.gemini", "xai": "x_ai"}
_ATTRIBUTES = {
    "conversation": "gen_ai.conversation.id",
    "model": "gen_ai.request.model",
    "input_tokens": "gen_ai.usage.input_tokens",
    "output_tokens": "gen_ai.usage.output_tokens",
}


class Spans:
    def __init__(self) -> None:
        resource = Resource.create({"service.name": "atende"}).merge(OTELResourceDetector().detect())
        # Never made the global provider: the models' SDKs would then add spans of their own, which may hold prompts.
        self._provider = TracerProvider(resource=resource, shutdown_on_exit=False)
        self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        self._tracer = self._provider.get_tracer("atende")

    @contextmanager
    def around(self, work: "Work", headers: Mapping[str, str] | None) -> Iterator[None]:
        name, attributes = _by_convention(work)
        parent = TraceContextTextMapPropagator().extract(headers) if headers else None
        kind = _KINDS.get(work.kind, SpanKind.INTERNAL)
        with self._tracer.start_as_current_span(name, parent, kind, attributes) as span:
            yield
            facts = {**work.facts, "outcome": work.outcome}
            span.set_attributes({_ATTRIBUTES.get(key, f"atende.{key}"): v for key, v in facts.items() if v is not None})
            if work.error:
                span.set_attribute("error.type", work.error)
                span.set_status(StatusCode.ERROR)

    def close(self) -> None:
        """Send what is left. It blocks."""
        self._provider.shutdown()


def _by_convention(work: "Work") -> tuple[str, dict[str, str]]:
    operation, name = "gen_ai.operation.name", work.name
    match work.kind:
        case "call":
            return name, {"rpc.system.name": "grpc", "rpc.method": name}
        case "turn":
            return "invoke_workflow turn", {operation: "invoke_workflow", "gen_ai.workflow.name": "turn"}
        case "run":
            return "invoke_agent", {operation: "invoke_agent", "gen_ai.provider.name": _PROVIDERS.get(name, name)}
        case "step":
            return f"execute_tool {name}", {operation: "execute_tool", "gen_ai.tool.name": name}
        case "model_call":
            attributes = {operation: "chat", "gen_ai.provider.name": _PROVIDERS.get(name, name)}
            return f"chat {work.facts['model']}", attributes
