"""Plain resources, such as rules and webhooks, which are served straight from their class in the engine."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, get_type_hints

from google.protobuf.descriptor import ServiceDescriptor
from pydantic import BaseModel
from pydantic.alias_generators import to_pascal

from atende_engine.engine import Engine
from atende_engine.storage.tables import Paging
from atende_server.edge import contracts
from atende_server.edge.call import Call
from atende_server.edge.servicers import Method, Servicer

_PLAIN_METHODS = ("create", "page", "get", "replace", "delete")


@dataclass(frozen=True)
class PlainResource:
    service: ServiceDescriptor
    list_method: str
    store_class: Any
    store: Any

    @property
    def new_model(self) -> type[BaseModel]:
        return _last_parameter(self.store_class.create)

    def servicer(self) -> Servicer:
        noun, store = self.service.name.removesuffix("Service"), self.store

        async def compare(call: Call, secrets: BaseModel) -> dict[str, bool]:
            return {"same": await store.holds(call.customer.id, call.request.id, secrets)}

        methods = {
            f"Create{noun}": Method(lambda call, new: store.create(call.customer.id, new), self.new_model),
            self.list_method: Method(lambda call, paging: store.page(call.customer.id, paging), Paging),
            f"Get{noun}": Method(lambda call: store.get(call.customer.id, call.request.id)),
            f"Replace{noun}": Method(
                lambda call, change: store.replace(call.customer.id, call.request.id, change),
                _last_parameter(self.store_class.replace),
            ),
            f"Delete{noun}": Method(lambda call: store.delete(call.customer.id, call.request.id)),
        }
        if hasattr(self.store_class, "holds"):
            methods[f"Compare{noun}"] = Method(compare, _last_parameter(self.store_class.holds))
        return Servicer(self.service, methods)


def plain_resources(engine: Engine) -> Iterator[PlainResource]:
    """A field such as `engine.runs.tool_servers` belongs to the service that has the method `ListToolServers`."""
    by_method = {method.name: service for service in contracts.services().values() for method in service.methods}
    for domain, domain_class in get_type_hints(Engine).items():
        for name, store_class in get_type_hints(domain_class).items():
            list_method = f"List{to_pascal(name)}"
            if list_method in by_method and _is_plain(store_class):
                store = getattr(getattr(engine, domain), name)
                yield PlainResource(by_method[list_method], list_method, store_class, store)


def _is_plain(store_class: type) -> bool:
    methods = (getattr(store_class, name, None) for name in _PLAIN_METHODS)
    return all(method and next(iter(get_type_hints(method)), None) == "customer_id" for method in methods)


def _last_parameter(method: Callable[..., object]) -> type[BaseModel]:
    models: list[type[BaseModel]] = [hint for name, hint in get_type_hints(method).items() if name != "return"]
    return models[-1]
