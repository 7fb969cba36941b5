"""Watching a piece of work: one block gives its metric, its span and its log line.

No metric's label takes a value that a customer can choose."""

import asyncio
from collections import Counter as Tally
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractContextManager, asynccontextmanager
from functools import cache, partial
from time import perf_counter
from typing import Literal, Protocol, Self, get_args

import structlog
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from structlog.typing import FilteringBoundLogger

from atende_engine.core.errors import AtendeError, Invalid

Kind = Literal["call", "turn", "run", "step", "model_call"]

_BUCKETS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)

Fact = str | int | None
"""An id, a code or a count. Never a text, a contact, or a key that a caller chose."""


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        durations = Histogram(
            "atende_duration_seconds",
            "Finished work.",
            ("kind", "name", "outcome"),
            registry=registry,
            buckets=_BUCKETS,
        )
        self.duration = cache(durations.labels)
        self.in_progress: Tally[Kind] = Tally()
        gauge = Gauge("atende_in_progress", "Work in progress.", ("kind",), registry=registry)
        for kind in get_args(Kind):
            gauge.labels(kind).set_function(partial(self.in_progress.__getitem__, kind))
        tokens = Counter("atende_model_tokens", "Tokens, as reported.", ("provider", "type"), registry=registry)
        self.tokens = cache(tokens.labels)
        cost = Counter("atende_model_cost_usd", "The cost of calls with a price.", ("provider",), registry=registry)
        self.cost = cache(cost.labels)
        unpriced = Counter("atende_model_unpriced_calls", "Calls of unknown cost.", ("provider",), registry=registry)
        self.unpriced = cache(unpriced.labels)


class Tracer(Protocol):
    def around(self, work: "Work", headers: Mapping[str, str] | None) -> AbstractContextManager[None]: ...


class Telemetry:
    def __init__(self, log: FilteringBoundLogger | None = None, tracer: Tracer | None = None) -> None:
        self.metrics = Metrics()
        self.log = log
        self.tracer = tracer

    def watch(self, kind: Kind, name: str, headers: Mapping[str, str] | None = None, /, **facts: Fact) -> "Work":
        """`name` becomes a label, so it is one of a fixed few. `headers` may name a trace to continue."""
        return Work(self, kind, name, headers, facts)


class Work:
    def __init__(
        self, telemetry: Telemetry, kind: Kind, name: str, headers: Mapping[str, str] | None, facts: dict[str, Fact]
    ) -> None:
        self.kind = kind
        self.name = name
        self.facts = facts
        self.outcome = "ok"
        self.error: str | None = None
        self._telemetry = telemetry
        self._span = telemetry.tracer.around(self, headers) if telemetry.tracer else None

    def __enter__(self) -> Self:
        self._telemetry.metrics.in_progress[self.kind] += 1
        self._began = perf_counter()
        if self._span:
            self._span.__enter__()
        return self

    def __exit__(self, _: object, raised: BaseException | None, __: object) -> None:
        seconds, metrics = perf_counter() - self._began, self._telemetry.metrics
        if raised:
            unforeseen = "internal" if isinstance(raised, Exception) else "cancelled"
            self.outcome = self.error = raised.code if isinstance(raised, AtendeError) else unforeseen
        metrics.in_progress[self.kind] -= 1
        metrics.duration(self.kind, self.name, self.outcome).observe(seconds)
        if self._span:
            self._span.__exit__(None, None, None)  # Shown the exception, it would record its text.
        if log := self._telemetry.log:
            write = log.info if self.error or self.kind in ("turn", "run") else log.debug
            milliseconds = round(seconds * 1000)
            write(self.kind, name=self.name, outcome=self.outcome, error=self.error, ms=milliseconds, **self.facts)


@asynccontextmanager
async def open_telemetry(environ: Mapping[str, str]) -> AsyncIterator[Telemetry]:
    """A server's: it logs, and exports spans if OpenTelemetry's variables say where."""
    log = structlog.get_logger().bind()
    if not _wants_spans(environ):
        yield Telemetry(log)
        return
    from atende_engine.telemetry.spans import Spans

    spans = Spans()
    try:
        yield Telemetry(log, spans)
    finally:
        await asyncio.to_thread(spans.close)


def _wants_spans(environ: Mapping[str, str]) -> bool:
    def otlp(name: str) -> str | None:
        return environ.get(f"OTEL_EXPORTER_OTLP_TRACES_{name}") or environ.get(f"OTEL_EXPORTER_OTLP_{name}")

    is_off = environ.get("OTEL_SDK_DISABLED", "").lower() == "true" or environ.get("OTEL_TRACES_EXPORTER") == "none"
    if is_off or not otlp("ENDPOINT"):
        return False
    if otlp("PROTOCOL") not in (None, "", "http/protobuf"):
        raise Invalid("OTEL_EXPORTER_OTLP_PROTOCOL: spans are sent as http/protobuf only, usually to port 4318")
    return True
