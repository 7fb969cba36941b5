"""Prints the table. Give the large business's number of tickets; the small one has a hundredth of everything."""

import sys
import time
from contextlib import ExitStack, closing
from importlib import import_module
from itertools import count
from pathlib import Path
from pkgutil import iter_modules
from statistics import median
from tempfile import TemporaryDirectory

import grpc
from google.protobuf import descriptor_pool, json_format, message_factory

import atende.v1
from benchmarks.features.business import Business
from benchmarks.features.calls import FEATURES, Call
from benchmarks.workload import MESSAGE
from tests.e2e.harness import Server
from tests.standins.providers import ProviderStandIn
from tests.standins.replies import small_talk
from tests.standins.web import Site

SIZE = 100_000
SAMPLES = 5


def as_json(business: Business, call: Call) -> float:
    method, path = call.route.split()
    fields = {name: value for name, value in call.fields.items() if f"{{{name}}}" not in path}
    body, query = (None, fields) if method == "GET" else (fields, None)
    request = business.http.build_request(method, path.format(**call.fields), json=body, params=query)
    began = time.perf_counter()
    response = business.http.send(request)
    seconds = time.perf_counter() - began
    check(call, response.content, is_success=response.is_success)
    return seconds


def natively(channel: grpc.Channel, business: Business, call: Call) -> float:
    method = descriptor_pool.Default().FindMethodByName(f"atende.v1.{call.rpc}")
    request = json_format.ParseDict(call.fields, message_factory.GetMessageClass(method.input_type)())
    # On the wire, a single reply is a stream of one.
    send = channel.unary_stream(f"/{method.containing_service.full_name}/{method.name}", bytes, bytes)
    began = time.perf_counter()
    replies = [*send(request.SerializeToString(), 120, (("authorization", f"Bearer {business.token}"),))]
    seconds = time.perf_counter() - began
    check(call, b"".join(replies), is_success=True)
    return seconds


def check(call: Call, reply: bytes, *, is_success: bool) -> None:
    if not (is_success and reply and call.expected.encode() in reply):
        raise RuntimeError(f"{call.route} answered {reply[:2000]!r}")


def report(channel: grpc.Channel, businesses: list[Business]) -> None:
    print("| Feature | JSON, small | JSON, large | Ratio | gRPC, small | gRPC, large | Ratio | First call, large |")
    print("|---" * 8 + "|")
    for name, make in FEATURES.items():
        numbers = count(1)
        first = [as_json(each, make(each, 0)) for each in businesses][-1]
        # They take turns, so that a busy moment of the machine slows them alike.
        rounds = [
            [as_json(each, make(each, next(numbers))) for each in businesses]
            + [natively(channel, each, make(each, next(numbers))) for each in businesses]
            for _ in range(SAMPLES)
        ]
        times = [median(each) * 1000 for each in zip(*rounds, strict=True)]
        cells = [f"{small:,.1f} ms | {large:,.1f} ms | {large / small:.1f}x" for small, large in (times[:2], times[2:])]
        print(f"| {name} | {' | '.join(cells)} | {first * 1000:,.0f} ms |", flush=True)


def main(size: int = SIZE) -> None:
    for module in iter_modules(atende.v1.__path__):
        import_module(f"atende.v1.{module.name}")
    with ExitStack() as stack:
        provider, site = stack.enter_context(ProviderStandIn()), stack.enter_context(Site())
        provider.respond = lambda _: small_talk(MESSAGE)
        variables = {
            "ATENDE_MODEL": "openai:gpt-4o-mini",
            "ATENDE_MODEL_BASE_URL": provider.url,
            "OPENAI_API_KEY": "sk-stand-in",
            "ATENDE_ALLOWED_PRIVATE_HOSTS": "127.0.0.1",
        }
        folder = Path(stack.enter_context(TemporaryDirectory()))
        server = stack.enter_context(closing(Server(folder, **variables))).start()
        channel = stack.enter_context(grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)]))
        report(channel, [Business(server, site, each) for each in (max(size // 100, 10), size)])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
