"""A service's code, with the models that check each method's request. gRPC and `/openapi.json` both read it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self, get_type_hints

from google.protobuf.descriptor import ServiceDescriptor
from pydantic import BaseModel

from atende_server.edge import contracts
from atende_server.edge.call import Call


class Method:
    """`code` takes the call, and then the request as each of `models`."""

    def __init__(self, code: Callable[..., Any], *models: type[BaseModel]) -> None:
        self.code = code
        self.models = models

    @classmethod
    def of(cls, code: Callable[..., Any]) -> Self:
        """With the models that are the types of its parameters."""
        return cls(code, *(hint for name, hint in get_type_hints(code).items() if name not in ("call", "return")))

    def __call__(self, call: Call) -> Any:
        return self.code(call, *map(call.read, self.models))


@dataclass(frozen=True)
class Servicer:
    service: ServiceDescriptor
    methods: Mapping[str, Method]

    def __post_init__(self) -> None:
        if missing := [method.name for method in self.service.methods if method.name not in self.methods]:
            raise NotImplementedError(f"{self.service.name} has no code for {', '.join(missing)}")

    @classmethod
    def of(cls, code: object) -> Self:
        """From an object whose class and methods have the names that they have in proto/."""
        service = contracts.services()[type(code).__name__]
        names = (method.name for method in service.methods)
        return cls(service, {name: Method.of(getattr(code, name)) for name in names if hasattr(code, name)})
