"""A record, and the rules that its data keeps."""

import re
import secrets
from collections.abc import Container
from typing import NamedTuple

from pydantic_core import to_json

from atende_engine.core.errors import Invalid, TooLarge
from atende_engine.core.types import Json
from atende_engine.records.collections import LEADS, RESERVED_FIELDS, TICKETS, Collection
from atende_engine.storage.tables import Resource

MAX_RECORD_BYTES = 256 * 1024

Position = tuple[str, str]
"""A record's `created_at` and `id`, which order a collection."""


class Record(Resource):
    collection: str
    data: Json
    lead_id: str | None = None
    """Its owner. A lead is its own."""
    external_id: str | None = None

    @classmethod
    def new_lead(cls, customer_id: str, id: str, now: str, data: Json) -> "Record":
        """A lead for somebody known only by their contacts, which is why no schema is asked of it."""
        stamp = {"revision": "1", "created_at": now, "updated_at": now}
        return cls(id=id, customer_id=customer_id, collection=LEADS, data=data, lead_id=id, **stamp)

    @property
    def protocol(self) -> str | None:
        return protocol_key(self.data["protocol"]) if self.collection == TICKETS else None

    @property
    def position(self) -> Position:
        return self.created_at, self.id

    @property
    def content(self) -> tuple[Json, str | None, str | None]:
        """All that a change to it can set."""
        return self.data, self.lead_id, self.external_id

    @property
    def flat(self) -> Json:
        """As an action's result shows it."""
        return {**self.data, "id": self.id}


Change = tuple[Record | None, Record | None]
"""A record before and after. It is new if it has no before, and deleted if it has no after."""


class Changed(NamedTuple):
    ids: list[str]
    records: list[Record]
    """Those of them that are still there, oldest first."""


def protocol_key(written: object) -> str:
    """A protocol as it is compared: without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", str(written)).upper()


def drafted(
    collection: Collection,
    before: Record | None,
    data: Json,
    *,
    id: str,
    now: str,
    lead_id: str | None,
    external_id: str | None,
    protocols: Container[str] = (),
) -> Record:
    """The checked next revision of `before`, or a first one under `id`. A protocol made here is not in `protocols`."""
    rules = collection.rules
    defaults = {name: value for name, value in rules.defaults.items() if not before or name in rules.required}
    data = rules.without_nulls(defaults) | rules.without_nulls(data)
    if before and data.get("id") == before.id:
        del data["id"]
    if collection.name == TICKETS and not protocol_key(data.get("protocol") or ""):
        data["protocol"] = before.data["protocol"] if before else _new_protocol(now, protocols)
    for name in RESERVED_FIELDS:
        if name in data:
            raise Invalid(f"data.{name}: every record has this already; choose another name")
    if len(to_json(data)) > MAX_RECORD_BYTES:
        raise TooLarge(f"a record is at most {MAX_RECORD_BYTES >> 10} KiB")
    rules.check(data)
    id = before.id if before else id
    return Record(
        id=id,
        customer_id=collection.customer_id,
        revision=str(int(before.revision) + 1) if before else "1",
        created_at=before.created_at if before else now,
        updated_at=now,
        collection=collection.name,
        data=data,
        lead_id=id if collection.name == LEADS else lead_id,
        external_id=external_id,
    )


def _new_protocol(now: str, taken: Container[str]) -> str:
    while True:
        protocol = f"{now[:4]}-{secrets.randbelow(10**8):08}"
        if protocol_key(protocol) not in taken:
            return protocol
