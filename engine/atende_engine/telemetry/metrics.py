"""The Prometheus metrics. No label takes a value that a customer can choose, so their number is bounded."""

from collections import Counter as Tally
from functools import cache, partial
from typing import Literal, get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

Kind = Literal["call", "turn", "run", "step", "model_call"]

_BUCKETS = (0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)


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
