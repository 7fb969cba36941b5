"""Sending runs and turns, each under a key that makes its retries safe."""

from collections.abc import Generator
from typing import Self
from uuid import uuid4

import grpc

from atende.v1.engine_pb2 import Event, RunResult, RunWithAgentsRequest
from atende.v1.engine_pb2_grpc import EngineServiceStub
from atende.v1.turns_pb2 import TakeTurnRequest, TurnReply
from atende.v1.turns_pb2_grpc import TurnServiceStub
from atende_client.channels import StubCalls, identity, open_channel
from atende_client.errors import Unavailable, typed_errors
from atende_client.retries import attempts


class Client:
    """A connection to one server, which threads may share. `timeout` bounds a call together with its retries."""

    def __init__(
        self,
        url: str,
        token: str | None = None,
        *,
        customer: str | None = None,
        tls: grpc.ChannelCredentials | None = None,
        timeout: float = 300,
        retries: int = 8,
    ) -> None:
        self._identity = identity(token, customer)
        self._timeout = timeout
        self._retries = retries
        plain = open_channel(url, tls)
        self._engine = EngineServiceStub(plain)
        self._turns = TurnServiceStub(plain)
        self.channel = grpc.intercept_channel(plain, StubCalls(self._identity, timeout, retries))
        """For the management stubs, as in `DocumentServiceStub(client.channel)`."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.channel.close()

    def run(self, request: RunWithAgentsRequest) -> RunResult:
        """Where the run stands once it stops. A run that fails or pauses is a result, and no exception."""
        request = _keyed(request)
        for attempt, seconds in attempts(self._retries, self._timeout):
            with attempt, typed_errors(request.request_key):
                reply = self._engine.RunWithAgents(request, timeout=seconds, metadata=self._identity)
        return reply.data.result

    def stream(self, request: RunWithAgentsRequest) -> Generator[Event, None, None]:
        """The run's events, each at most once; the last has the `result`. Leaving early does not stop the run."""
        request = _keyed(request)
        delivered: set[tuple[str, int, tuple[int, ...]]] = set()
        for attempt, seconds in attempts(self._retries, self._timeout):
            with attempt, typed_errors(request.request_key):
                # After a crash, the server starts the unfinished step again and says so again.
                repeats = frozenset(delivered)
                for event in self._engine.StreamRunWithAgents(request, timeout=seconds, metadata=self._identity):
                    name = (event.type, event.step_number, tuple(step.step_number for step in event.steps))
                    if name not in repeats:
                        delivered.add(name)
                        yield event
                    if event.HasField("result"):
                        return
                raise Unavailable("the stream ended before the run's result")

    def take_turn(self, request: TakeTurnRequest) -> TurnReply:
        """The reply to a message. A turn that fails is a reply with that `status`, and no exception."""
        sent = TakeTurnRequest()
        sent.CopyFrom(request)
        sent.input_id = request.input_id or f"inp_{uuid4().hex}"
        for attempt, seconds in attempts(self._retries, self._timeout):
            with attempt, typed_errors(sent.input_id):
                sent.turn_id = request.turn_id or f"trn_{uuid4().hex}"
                reply = self._turns.TakeTurn(sent, timeout=seconds, metadata=self._identity)
        return reply


def _keyed(request: RunWithAgentsRequest) -> RunWithAgentsRequest:
    """A copy, so that a request which the caller sends again is a new run."""
    keyed = RunWithAgentsRequest()
    keyed.CopyFrom(request)
    keyed.request_key = request.request_key or uuid4().hex
    return keyed
