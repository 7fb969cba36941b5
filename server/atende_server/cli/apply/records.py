"""Collections and records in a business file."""

from collections.abc import Iterator, Sequence
from typing import ClassVar, Self

from atende_engine.core.types import Json, Key
from atende_engine.records.collections import LEADS, TICKETS, CollectionFields, CollectionName
from atende_engine.records.schemas import Schema
from atende_engine.records.settings import check_fields
from atende_server.cli.apply.entry import Entry
from atende_server.cli.client import Api


class CollectionEntry(CollectionFields, Entry):
    noun: ClassVar = "collection"
    route: ClassVar = "/ai/collections"

    name: CollectionName

    def body(self) -> Json:
        # With their defaults, as the server shows them.
        whole = self.model_dump(mode="json", include={"booking", "reminders"} & self.model_fields_set)
        given = {field: value for field, value in super().body().items() if value is not None}
        return given | {field: {} if value is None else value for field, value in whole.items()}

    def differences(self, stored: Json) -> list[str]:
        if self.name in (LEADS, TICKETS):  # The server adds their own fields to the file's.
            schema = stored["schema"]
            given = {name: schema["properties"].get(name) for name in self.json_schema.get("properties", {})}
            stored = stored | {"schema": schema | {"properties": given}}
        return super().differences(stored | {"booking": stored.get("booking") or {}})

    def send(self, api: Api, stored: Json) -> None:
        if not stored and self.name in (LEADS, TICKETS):  # They came with a customer that was made just now.
            stored = api.call("GET", f"{self.route}/{self.name}")
        super().send(api, stored)

    def replacement(self, stored: Json) -> Json:
        return self.body()

    def check(self) -> None:
        fields = Schema(self.json_schema).fields
        if "json_schema" in self.model_fields_set and self.name not in (LEADS, TICKETS):
            check_fields(fields, self.unique, self.booking, self.reminders)


class RecordEntry(Entry):
    """It sets only the fields that it names, so applying again keeps what runs have added."""

    noun: ClassVar = "record"
    named_by: ClassVar = "external_id"

    collection: CollectionName
    external_id: Key
    lead: Key | None = None
    """The `external_id` of its owner."""
    data: Json

    @property
    def label(self) -> str:
        return f"{self.collection}/{self.external_id}"

    @classmethod
    def label_of(cls, stored: Json) -> str | None:
        return f"{stored['collection']}/{stored['external_id']}"

    @classmethod
    def stored(cls, api: Api, entries: Sequence[Self]) -> Iterator[Json]:
        """Only those that the file names: a collection may hold very many more."""
        collections = {each["name"] for each in api.listed(CollectionEntry.route)} if entries else set()
        for entry in (each for each in entries if each.collection in collections):
            for record in api.listed(_route(entry.collection), external_id=entry.external_id):
                owner = record.get("lead_id") if entry.lead else None
                yield record | {"lead": owner and api.call("GET", f"{_route(LEADS)}/{owner}").get("external_id")}

    def differences(self, stored: Json) -> list[str]:
        fields = [name for name, value in self.body()["data"].items() if stored["data"].get(name) != value]
        return [*fields, "lead"] if stored["lead"] != self.lead else fields

    def send(self, api: Api, stored: Json) -> None:
        data = stored.get("data", {}) | self.body()["data"]
        body = {"data": data, "external_id": self.external_id, "lead_external_id": self.lead}
        if stored:
            api.call(
                "PUT", f"{_route(self.collection)}/{stored['id']}", body | {"expected_revision": stored["revision"]}
            )
        else:
            api.call("POST", _route(self.collection), body)


def _route(collection: str) -> str:
    return f"{CollectionEntry.route}/{collection}/records"
