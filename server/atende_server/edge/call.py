"""One call, as interceptors and servicers see it."""

import time
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass
from pydantic_core import from_json

from atende.v1.options_pb2 import Policy
from atende_engine.core.errors import Invalid, TooLarge
from atende_engine.core.types import MAX_DEPTH, Json, depth
from atende_engine.tenancy.customers import Customer
from atende_engine.tenancy.keys import Scope
from atende_engine.uploads.child import MAX_FILE_BYTES
from atende_server.edge.convert import M, json_to_model, to_model

Context = grpc.aio.ServicerContext[bytes, bytes]

MAX_BODY = 2**20
MAX_UPLOAD = MAX_FILE_BYTES + MAX_BODY

# Envoy has measured a JSON body already, and its protobuf can be larger: `1,` in a Struct becomes 11 bytes.
_TRANSCODING_GROWTH = 6


@dataclass
class Call:
    method: MethodDescriptor
    policy: Policy
    body: bytes
    context: Context
    headers: dict[str, str] = field(init=False)
    customer: Customer = field(init=False)
    """Whom the call is for. Set by auth, on methods that have scopes."""
    end_users_only: bool = False
    """Whether the key is one that faces the public, and may never act as the operator."""
    _request: Any = None
    _arrived: float = field(default_factory=time.monotonic)

    def __post_init__(self) -> None:
        self.headers = {}
        for name, value in self.context.invocation_metadata() or ():
            if isinstance(value, str):
                # As in HTTP, so that neither of two different values wins in silence.
                self.headers[name] = f"{self.headers[name]},{value}" if name in self.headers else value

    @property
    def age(self) -> float:
        """The seconds since it came."""
        return time.monotonic() - self._arrived

    @property
    def is_a_turn(self) -> bool:
        return Scope.TURNS_WRITE in self.policy.scopes

    @property
    def null_marker(self) -> str | None:
        """The text that Envoy will turn into null. Only a JSON caller has one."""
        return self.headers.get("x-atende-null")

    @property
    def request(self) -> Any:
        """The request message. It is decoded at first use, so that a stranger's never is."""
        if self._request is None:
            self._request = self._decode()
        return self._request

    @cached_property
    def json_body(self) -> Json | None:
        """The body as it was sent, on a method that takes it so because the transcoder would not be exact."""
        if "json_body" not in self.method.input_type.fields_by_name:
            return None
        try:
            body = from_json(self.request.json_body.data, allow_inf_nan=False)
        except ValueError as error:
            raise Invalid(f"the body must be JSON: {error}") from None
        if not isinstance(body, dict) or depth(body) > MAX_DEPTH:
            raise Invalid(f"the body must be a JSON object, at most {MAX_DEPTH} levels deep")
        if not isinstance(body.get("customer_id") or "", str):
            raise Invalid("customer_id: must be a string")
        return body

    @property
    def end_user_ref(self) -> str | None:
        if "on_behalf_of" in self.method.input_type.fields_by_name and self.request.HasField("on_behalf_of"):
            return str(self.request.on_behalf_of.ref)
        return None

    @property
    def sender(self) -> tuple[str, str] | None:
        """The end user whom the call counts against: their channel, if it is a turn, and their ref."""
        if not self.is_a_turn:
            return ("", ref) if (ref := self.end_user_ref) else None
        match self.json_body:
            case None if self.request.user.ref:
                return self.request.channel_id, self.request.user.ref
            case {"user": {"ref": str(ref)}}:
                return self.request.channel_id, ref
        return None

    def read(self, model: type[M]) -> M:
        return to_model(self.request, model) if self.json_body is None else json_to_model(self.json_body, model)

    def _decode(self) -> Any:
        limit = MAX_UPLOAD if self.policy.upload else MAX_BODY * (_TRANSCODING_GROWTH if self.null_marker else 1)
        if len(self.body) > limit:
            raise TooLarge("a body is at most 1 MiB, and a file 25 MiB")
        try:
            return GetMessageClass(self.method.input_type).FromString(self.body)
        except DecodeError:
            raise Invalid(
                f"the body must be a {self.method.input_type.name}, at most {MAX_DEPTH} levels deep"
            ) from None
