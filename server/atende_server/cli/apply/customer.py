"""The customer, in a business file."""

from collections.abc import Iterator
from typing import ClassVar

from pydantic import ConfigDict

from atende_engine.core.types import Json
from atende_engine.tenancy.customers import NewCustomer, Texts
from atende_server.cli.apply.credentials import ModelEntry
from atende_server.cli.apply.entry import Entry
from atende_server.cli.apply.source import Place
from atende_server.cli.client import Api


class TextsEntry(Texts):
    model_config = ConfigDict(extra="forbid")


class CustomerEntry(NewCustomer, Entry):
    noun: ClassVar = "customer"
    route: ClassVar = "/ai/customers"

    model: ModelEntry | None = None  # type: ignore[assignment]
    texts: TextsEntry | None = None  # type: ignore[assignment]

    def body(self) -> Json:
        body = {field: value for field, value in super().body().items() if field != "model"}
        if "texts" in body:
            body["texts"] = _written(body["texts"])
        if self.hours:
            body["hours"] = self.hours.model_dump()
        return body

    def differences(self, stored: Json) -> list[str]:
        return super().differences(stored | {"texts": _written(stored.get("texts"))})


def _written(texts: Json | None) -> Json:
    return {name: text for name, text in (texts or {}).items() if text is not None}


class CustomerModelEntry(Entry):
    """A change of its own, since the customer comes before its credentials, and its model after them."""

    noun: ClassVar = "model of customer"

    id: str
    model: ModelEntry | None

    def references(self) -> Iterator[tuple[Place, type[Entry], str]]:
        if self.model:
            yield from self.model.references("model")

    def differences(self, stored: Json) -> list[str]:
        return ["model"] if stored["model"] != self.model_dump()["model"] else []

    def send(self, api: Api, stored: Json) -> None:
        path = f"{CustomerEntry.route}/{self.id}"
        customer = api.call("GET", path)
        change = {"expected_revision": customer["revision"], "model": self.model and self.model.choice(api)}
        api.call("PUT", path, customer | change)
