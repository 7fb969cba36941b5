"""People's phones on the three platforms' stand-ins, and the channels that they write to."""

import json
from collections.abc import Callable
from typing import NamedTuple

from atende_engine.core.types import Json
from benchmarks.installation import Installation
from tests.standins.chatwoot import ChatwootStandIn
from tests.standins.evolution import EvolutionStandIn
from tests.standins.whatsapp_cloud import Meta, Person, batch, signed

PLATFORM_SECONDS = 0.2
"""How long a platform takes to answer a call."""


class Webhook(NamedTuple):
    headers: dict[str, str]
    body: bytes


class Phone(NamedTuple):
    write: Callable[[str], Webhook]
    """Gives what the platform would post."""
    received: Callable[[], list[str]]


def open_channel(site: Installation, id: str, connector: Json, **fields: float) -> str:
    """With an agent. Gives the webhook's URL."""
    for path, body in {
        "channels": {"id": id, "name": id, "kind": "whatsapp", "connector": connector, **fields},
        "agents": {"id": id, "config": {"name": id, "channel_account_id": id}},
        f"agents/{id}/publish": {"expected_revision": "1"},
        f"agents/{id}/operation": {"expected_revision": "1", "active": True},
    }.items():
        site.http.post(f"/ai/{path}", json=body).raise_for_status()
    # A replica does not know the address of the Envoy before it.
    return f"{site.address}/hooks/{site.read(f'/ai/channels/{id}')['webhook_url'].partition('/hooks/')[2]}"


def from_meta(value: Json) -> Webhook:
    body = json.dumps(batch(value)).encode()
    return Webhook(signed(body), body)


def on_meta(meta: Meta, number: int) -> Phone:
    person = Person(_digits(number), f"BR.{number}")
    return Phone(lambda text: from_meta(meta.text(person, text)), lambda: [each.text for each in meta.taken_by(person)])


def on_chatwoot(chatwoot: ChatwootStandIn, number: int) -> Phone:
    conversation = chatwoot.start(source_id=_digits(number), id=number + 1)

    def write(text: str) -> Webhook:
        chatwoot.says(conversation, text)
        return _last_of(chatwoot.events)

    return Phone(write, lambda: conversation.texts)


def on_evolution(evolution: EvolutionStandIn, number: int) -> Phone:
    jid = f"{_digits(number)}@s.whatsapp.net"

    def write(text: str) -> Webhook:
        evolution.says(text, jid)
        return _last_of(evolution.events)

    return Phone(write, lambda: evolution.texts(jid))


def _last_of(events: list[tuple[dict[str, str], bytes]]) -> Webhook:
    headers, body = events.pop()
    return Webhook(headers | {"content-type": "application/json"}, body)


def _digits(number: int) -> str:
    return f"55319{80_000_000 + number}"
