"""The routes that Envoy makes of the contracts."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from google.api import annotations_pb2
from google.api.http_pb2 import HttpRule
from google.protobuf.descriptor import FieldDescriptor, MethodDescriptor

from atende.v1 import options_pb2
from atende_server.edge.servicers import Method, Servicer

_VARIABLE = re.compile(r"\{(\w+)(?:=[^}]*)?\}")


@dataclass(frozen=True)
class HttpRoute:
    rule: HttpRule
    binding: int
    """Which of its method's routes it is, from 1."""
    served_by: MethodDescriptor
    method: MethodDescriptor
    """Whose messages the JSON has: `X` where `XFromJson` serves the route, and else the same method."""
    answer: Method
    """The servicer's code for `method`."""

    @property
    def name(self) -> str:
        return f"{self.method.name}{self.binding if self.binding > 1 else ''}"

    @property
    def policy(self) -> options_pb2.Policy:
        policy: options_pb2.Policy = self.served_by.GetOptions().Extensions[options_pb2.policy]
        return policy

    @property
    def verb(self) -> str:
        return str(self.rule.WhichOneof("pattern"))

    @property
    def is_camel_case(self) -> bool:
        return not self._template.startswith("/ai/")

    @property
    def path(self) -> str:
        fields = self.served_by.input_type.fields_by_name
        return _VARIABLE.sub(lambda variable: f"{{{self.spelt(fields[variable[1]])}}}", self._template)

    @property
    def path_fields(self) -> list[FieldDescriptor]:
        return [self.served_by.input_type.fields_by_name[name] for name in _VARIABLE.findall(self._template)]

    @property
    def query_fields(self) -> list[FieldDescriptor]:
        rest = [] if self.rule.body == "*" else self.served_by.input_type.fields
        return [field for field in rest if field not in self.path_fields and field.name != self.rule.body]

    @property
    def takes_any_body(self) -> bool:
        """Whether the body is another system's, which no message describes."""
        return self.rule.body in self.method.input_type.fields_by_name and self.policy.from_platform

    @property
    def body_fields(self) -> list[FieldDescriptor]:
        if self.takes_any_body:
            return []
        elsewhere = {field.name for field in (*self.path_fields, *self.query_fields)}
        return [field for field in self.method.input_type.fields if field.name not in elsewhere]

    def spelt(self, field: FieldDescriptor) -> str:
        return str(field.json_name if self.is_camel_case else field.name)

    @property
    def _template(self) -> str:
        return str(getattr(self.rule, self.verb))


def routes_of(servicers: Iterable[Servicer]) -> Iterator[HttpRoute]:
    for servicer in servicers:
        service = servicer.service
        for served_by in service.methods:
            rule = served_by.GetOptions().Extensions[annotations_pb2.http]
            method = service.methods_by_name[served_by.name.removesuffix("FromJson")]
            for binding, each in enumerate([rule, *rule.additional_bindings], start=1):
                if each.WhichOneof("pattern"):
                    yield HttpRoute(each, binding, served_by, method, servicer.methods[method.name])
