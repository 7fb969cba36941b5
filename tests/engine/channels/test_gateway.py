"""A webhook that fails is sent again, or makes Chatwoot give the conversation away, so no field may break one."""

import json
from datetime import UTC, datetime

from atende_engine.channels.connectors import chatwoot_events, evolution_events
from atende_engine.channels.connectors.connector import UserMessage
from atende_engine.core.clock import timestamp
from tests.standins.chatwoot import BOT, ChatwootStandIn
from tests.standins.evolution import EvolutionStandIn

ODD = [
    None,
    True,
    -1,
    1e308,
    10**30,
    "",
    " ",
    "\ud83d\0",
    "x" * 300,
    "0001-01-01T00:00:00+14:00",
    "2027-01-01T10:00",
    [],
    [7],
    {},
]


def variants(value):
    yield from ODD
    if isinstance(value, dict):
        yield from (value | {name: other} for name, each in value.items() for other in variants(each))
    elif isinstance(value, list):
        yield from ([*value[:at], other, *value[at + 1 :]] for at, each in enumerate(value) for other in variants(each))


def can_all_be_stored(site, events_in, name):
    now, stored = datetime.now(UTC), 0
    for _, body in site.events:
        for variant in variants(json.loads(body)):
            for event in events_in(json.dumps(variant).encode(), name, now):
                if isinstance(event, UserMessage):
                    again = UserMessage.model_validate_json(event.model_dump_json())
                    stored += datetime.fromisoformat(timestamp(min(again.sent_at, now))) <= now
    return stored > 100


def test_any_field_of_a_chatwoot_event_may_be_odd():
    with ChatwootStandIn() as site:
        ana = site.start()
        place = {"file_type": "location", "coordinates_lat": 1, "coordinates_long": 2, "fallback_title": "Casa"}
        site.says(ana, "Oi", attachments=[site.attachment("image", "a.png", b"", "image/png"), place])
        question = {"sender": BOT, "content_type": "input_select"}
        site.update(ana, question, submitted_values=[{"title": "Sim"}], external_error="1: no")
        site.set_status(ana, "open")
        assert can_all_be_stored(site, chatwoot_events.events_in, chatwoot_events.Account("3", site.url))


def test_any_field_of_an_evolution_event_may_be_odd():
    with EvolutionStandIn() as site:
        picture = {"url": "u", "mediaKey": {"0": 1}, "caption": "Oi", "mimetype": "image/png", "fileLength": {"low": 1}}
        site.says({"ephemeralMessage": {"message": {"imageMessage": picture}}, "base64": "AA=="}, remoteJidAlt="1@lid")
        site.says({"locationMessage": {"degreesLatitude": 1, "degreesLongitude": 2, "name": "Casa"}})
        site.update("B7", "READ")
        site.set_state("close")
        assert can_all_be_stored(site, evolution_events.events_in, site.instance)
