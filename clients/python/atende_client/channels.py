"""gRPC channels to a server: the plain one, and what is laid over it for the generated stubs."""

from collections.abc import Callable
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import grpc
from google.api.annotations_pb2 import http
from google.protobuf import descriptor_pool

from atende_client.errors import typed_errors
from atende_client.retries import attempts

Metadata = tuple[tuple[str, str], ...]

_PORTS = {"http": 80, "https": 443}
_OPTIONS = (
    ("grpc.max_receive_message_length", -1),  # A reply holds every step's result.
    ("grpc.enable_http_proxy", 0),  # Or `http_proxy` would get the token, even of a call to loopback.
    # By default gRPC waits up to two minutes to reconnect, and fails every call meanwhile.
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 2000),
)


def open_channel(url: str, tls: grpc.ChannelCredentials | None) -> grpc.Channel:
    parts = urlsplit(url)
    if parts.scheme not in _PORTS or not parts.hostname or parts.path.strip("/") or "@" in parts.netloc:
        raise ValueError("url: must be an address such as http://127.0.0.1:8080 or https://atende.example.com")
    target = parts.netloc if parts.port else f"{parts.netloc}:{_PORTS[parts.scheme]}"
    if parts.scheme == "https":
        return grpc.secure_channel(target, tls or grpc.ssl_channel_credentials(), _OPTIONS)
    if tls:
        raise ValueError("tls: needs an https url")
    return grpc.insecure_channel(target, _OPTIONS)


def identity(token: str | None, customer: str | None) -> Metadata:
    """The metadata that says who calls, and for which customer."""
    token = token and token.strip()
    for name, value in (("token", token), ("customer", customer)):
        if value and not (value.isascii() and value.isprintable()):
            raise ValueError(f"{name}: must be printable ASCII")
    headers = {"authorization": token and f"Bearer {token}", "x-host-id": customer}
    return tuple((name, value) for name, value in headers.items() if value)


class _Details(NamedTuple):
    """The interceptors' `grpc.ClientCallDetails`. gRPC keeps the caller's value of what is left out here."""

    timeout: float
    metadata: tuple[tuple[str, str | bytes], ...]


class StubCalls(grpc.UnaryUnaryClientInterceptor):
    """Gives a stub's call the client's identity, timeout and errors. Only a read is tried again."""

    def __init__(self, identity: Metadata, timeout: float, retries: int) -> None:
        self._identity = identity
        self._timeout = timeout
        self._retries = retries

    def intercept_unary_unary(
        self, continuation: Callable[[Any, Any], Any], client_call_details: grpc.ClientCallDetails, request: Any
    ) -> Any:
        call = client_call_details
        retries = self._retries if _is_read(call.method) else 0
        for attempt, seconds in attempts(retries, self._timeout if call.timeout is None else call.timeout):
            with attempt, typed_errors():
                outcome = continuation(_Details(seconds, (*self._identity, *(call.metadata or ()))), request)
                outcome.result()
        return outcome


def _is_read(path: str) -> bool:
    """Whether the contract routes `/package.Service/Method` as a GET."""
    method = descriptor_pool.Default().FindMethodByName(path[1:].replace("/", "."))
    return bool(method.GetOptions().Extensions[http].get)
