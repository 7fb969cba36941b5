from datetime import UTC, datetime

import pytest
from structlog.testing import capture_logs

from atende_engine.channels.connectors.connector import (
    ConnectionChanged,
    NotSent,
    PlatformError,
    Receipt,
    StaffMessage,
    WebhookCall,
)
from atende_engine.channels.connectors.evolution import Evolution
from atende_engine.channels.connectors.http import PlatformHttp
from atende_engine.channels.connectors.settings import EvolutionSettings
from atende_engine.channels.jelou import MediaPart
from atende_engine.channels.rendering import render
from atende_engine.core.errors import TooLarge, Unauthenticated
from atende_engine.core.url_guard import UrlGuard
from tests.standins.evolution import ANA, BUSINESS, UNLICENSED, EvolutionStandIn, refusal
from tests.standins.providers import Raw

GUARD = UrlGuard(["127.0.0.1"])
LID = "90210000000001@lid"
VOICE = {
    "audioMessage": {"mimetype": "audio/ogg; codecs=opus", "fileLength": {"low": 4, "high": 0}, "mediaKey": "a2V5"}
}


@pytest.fixture
def site():
    with EvolutionStandIn() as site:
        yield site


@pytest.fixture
def connector(site):
    settings = {name: value for name, value in site.connector.items() if name != "type"}
    return Evolution(EvolutionSettings(**settings), PlatformHttp(GUARD), lambda: datetime.now(UTC))


@pytest.fixture
def heard(site, connector):
    return lambda _: connector.parse(site.events[-1][1])


@pytest.mark.parametrize("headers", [{}, {"x-atende-secret": "é"}, {"x-atende-secret": EvolutionStandIn.access_token}])
def test_only_a_call_with_the_secret_is_taken(site, connector, headers):
    connector.verify(WebhookCall({"x-atende-secret": site.secret}, b"{}"), datetime.now(UTC))
    with pytest.raises(Unauthenticated):
        connector.verify(WebhookCall(headers, b"{}"), datetime.now(UTC))


@pytest.mark.parametrize(
    ("jid", "alt", "others"),
    [(LID, ANA, [LID]), (ANA, ANA, []), (ANA, LID, [LID]), (ANA.replace("@", ":12@"), None, [])],
    ids=["2.3.6", "2.3.7", "2.4", "device"],
)
def test_a_person_is_their_phone_in_every_version(site, heard, jid, alt, others):
    peer = heard(site.says("Oi", jid, remoteJidAlt=alt))[0].peer
    assert (peer.key, peer.user.phone, peer.address, peer.other_refs) == ("553188880001", "+553188880001", ANA, others)


@pytest.mark.parametrize(
    ("jid", "alt", "address", "others"), [(LID, BUSINESS, LID, []), (ANA, "777@lid", ANA, []), (LID, ANA, ANA, [LID])]
)
def test_the_businesss_own_ids_are_never_taken_for_a_persons(site, heard, jid, alt, address, others):
    peer = heard(site.staff_says("Oi", jid, remoteJidAlt=alt))[0].peer
    assert (peer.address, peer.other_refs) == (address, others)


@pytest.mark.parametrize("mark", [True, False, None])
def test_a_forwarded_message_is_marked(site, heard, mark):
    context = {"contextInfo": {"isForwarded": mark}}
    text = {"key": {"id": "3A1", "remoteJid": ANA}, "message": {"conversation": "sim"}} | context
    [typed] = heard(site.emit("messages.upsert", text))
    [spoken] = heard(site.says({"audioMessage": VOICE["audioMessage"] | context}))
    assert typed.is_forwarded == spoken.is_forwarded == bool(mark)


def test_a_lid_is_never_a_phone(site, heard):
    peer = heard(site.says("Oi", LID))[0].peer
    assert (peer.user.ref, peer.user.phone, peer.address) == (LID, None, LID)


@pytest.mark.parametrize("jid", ["1203630@g.us", "status@broadcast", "1203630@newsletter", BUSINESS])
def test_groups_broadcasts_and_notes_to_self_are_ignored(site, heard, jid):
    assert heard(site.says("Oi", jid, remoteJidAlt=ANA)) == heard(site.staff_says("Oi", jid)) == []


def test_other_instances_our_own_sends_and_bad_items_are_left_out(site, heard):
    data = {"key": {"id": "A", "remoteJid": ANA}, "message": {"conversation": "Oi\ud83d\0"}, "pushName": " "}
    assert heard(site.emit("messages.upsert", data, instance="outra")) == heard(site.emit("send.message", data)) == []
    assert [each.text for each in heard(site.emit("messages.upsert", [7, {"key": []}, data]))] == ["Oi\ufffd"]


@pytest.mark.parametrize(
    ("message", "fields"),
    [
        ({"ephemeralMessage": {"message": {"extendedTextMessage": {"text": "Oi"}}}}, {"text": "Oi"}),
        ({"messageContextInfo": {"a": 1}, "conversation": "Oi"}, {"text": "Oi"}),
        ({"documentWithCaptionMessage": {"message": {"documentMessage": {"caption": "Eis"}}}}, {"text": "Eis"}),
        ({"listResponseMessage": {"title": "Terça", "singleSelectReply": {"selectedRowId": "2"}}}, {"text": "Terça"}),
        ({"buttonsResponseMessage": {"selectedButtonId": "y", "selectedDisplayText": "Sim"}}, {"text": "Sim"}),
        ({"reactionMessage": {"key": {"id": "B7"}, "text": ""}}, {"text": "", "reaction": "", "about": "B7"}),
        ({"reactionMessage": {"key": {"id": "B7"}, "text": "👍"}}, {"text": "", "reaction": "👍", "about": "B7"}),
        (
            {"locationMessage": {"degreesLatitude": 0, "degreesLongitude": -43.9}},
            {"location": {"latitude": 0, "longitude": -43.9, "name": "", "address": ""}},
        ),
        ({"pollCreationMessageV3": {"name": "?"}}, {"text": "", "media": [], "location": None}),
    ],
)
def test_content_is_found_however_it_is_wrapped(site, heard, message, fields):
    [said] = heard(site.says(message))
    assert said.model_dump(include=set(fields)) == fields


@pytest.mark.parametrize("message", [{}, {"protocolMessage": {"type": 0}}])
def test_what_says_nothing_is_no_message(site, heard, message):
    assert heard(site.says(message)) == heard(site.staff_says(message)) == []


def test_writing_on_the_phone_is_the_staffs_and_reacting_is_not(site, heard):
    [said] = heard(site.staff_says("Sou a Bia"))
    assert (type(said), said.text, said.peer.user.name) == (StaffMessage, "Sou a Bia", None)
    assert heard(site.staff_says({"reactionMessage": {"text": "👍"}})) == []


def test_receipts_and_the_connections_state_are_told(site, heard):
    assert heard(site.update("B7", "PLAYED")) == [Receipt("B7", "read")]
    assert heard(site.update("B7", "ERROR"))[0].status == "failed"
    assert heard(site.update("B7", "PENDING")) == heard(site.set_state("connecting")) == []
    assert "not connected" in heard(site.set_state("close"))[0].fault
    assert heard(site.set_state("open")) == [ConnectionChanged(None)]


@pytest.mark.parametrize(
    ("way", "calls"), [("inline", 0), ("bucket", 1), ("private bucket", 1), ("api", 1), ("unkept", 2)]
)
async def test_a_file_comes_by_whichever_way_the_server_has(site, connector, heard, way, calls):
    beside = {
        "inline": {"base64": "T2dnUw=="},
        "bucket": {"mediaUrl": f"{site.url}/bucket/a"},
        "private bucket": {"mediaUrl": f"http://localhost:{site.port}/bucket/a"},
    }
    site.fail("/bucket", Raw(200, b"OggS"))
    site.keeps_messages = way != "unkept"
    [said] = heard(site.says(VOICE | beside.get(way, {}), file=b"OggS"))
    assert (await connector.fetch(said.media[0], 100)).content == b"OggS"
    assert len(site.requests) == calls
    assert all(("apikey" in each.headers) == each.path.startswith("/chat/") for each in site.requests)
    assert site.access_token not in said.model_dump_json()


async def test_a_file_larger_than_it_says_is_refused(site, connector, heard):
    [said] = heard(site.says(VOICE, file=b"x" * 101))
    with pytest.raises(TooLarge):
        await connector.fetch(said.media[0], 100)


async def test_choices_are_numbered_and_files_go_by_their_own_calls(site, connector):
    files = [MediaPart(url="https://example.com/a%20b.pdf?v=1", media_type=t) for t in ("application/pdf", "audio/ogg")]
    messages = connector.compose([*files, *render("Quer?", ["Sim", "Não"], (), "pt")], "pt", ANA)
    assert [await connector.send(ANA, each, "id") for each in messages] == [each["id"] for each in site.received[ANA]]
    document, audio, question = site.received[ANA]
    assert (document["fileName"], audio["audio"], question["text"]) == (
        "a b.pdf",
        files[1].url,
        "Quer?\n\n1. Sim\n2. Não",
    )


@pytest.mark.parametrize(
    ("reply", "outcome"),
    [
        (UNLICENSED, (NotSent, False, True)),
        (refusal(401), (NotSent, False, True)),
        (refusal(404), (NotSent, False, True)),
        (refusal(400, "Error: Connection Closed"), (NotSent, True, True)),
        (refusal(400, {"exists": False, "jid": ANA}), (NotSent, False, False)),
        (refusal(400, "Error: Timed Out"), (PlatformError, False, False)),
        (Raw(429), (NotSent, True, False)),
        (Raw(503), (PlatformError, False, False)),
        (Raw(500), (PlatformError, False, False)),
        (Raw(None), (PlatformError, False, False)),
    ],
)
async def test_only_what_surely_was_not_taken_may_be_sent_again(site, connector, reply, outcome):
    site.fail("/message/", reply)
    with pytest.raises(PlatformError) as caught:
        await connector.send(ANA, {"text": "Olá"}, "id")
    assert (caught.type, caught.value.can_retry, caught.value.is_channel_fault) == outcome
    assert "5531" not in caught.value.reason


@pytest.mark.parametrize("address", ["BR.4100000001", "3-0123456789ab:41:Whatsapp"])
async def test_another_connectors_id_is_not_taken_for_a_phone(site, connector, address):
    with pytest.raises(NotSent, match="another type of connector"):
        await connector.send(address, {"text": "Olá"}, "id")
    assert site.requests == []


def test_a_message_that_cannot_be_read_is_logged_without_its_words(site, heard):
    with capture_logs() as logs:
        assert heard(site.says("segredo", ANA, id=["segredo"])) == []
    assert logs == [{"event": "webhook.unreadable", "fields": ["key.id"], "log_level": "warning"}]
