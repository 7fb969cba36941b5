import json
import time
from datetime import UTC, datetime

import pytest
from structlog.testing import capture_logs

from atende_engine.channels.connectors.connector import (
    Location,
    Medium,
    NotSent,
    PlatformError,
    StaffMessage,
    WebhookCall,
    WindowClosed,
)
from atende_engine.channels.connectors.http import PlatformHttp
from atende_engine.channels.connectors.settings import WhatsAppCloudSettings
from atende_engine.channels.connectors.whatsapp_cloud.connector import WhatsAppCloud
from atende_engine.channels.jelou import Choice, ChoicesPart, MediaPart, TextPart
from atende_engine.core.errors import TooLarge, Unauthenticated
from atende_engine.core.url_guard import UrlGuard
from tests.e2e.harness import free_port
from tests.standins.providers import Raw
from tests.standins.web import Site
from tests.standins.whatsapp_cloud import DAY, TEMPLATE, AfterTaking, Meta, Person, Taken, batch, error, signed, value

ANA, HIDDEN = Person(), Person(wa_id=None, user_id="BR.77")
ADDRESS = "+553188880001"
HELLO = {"type": "text", "text": {"body": "Olá"}}


@pytest.fixture
def meta():
    with Meta() as meta:
        meta.text(ANA, "Oi")
        yield meta


def connected(meta, **fields):
    settings = meta.connector(**fields)
    del settings["type"]
    return WhatsAppCloud(WhatsAppCloudSettings(**settings), PlatformHttp(UrlGuard(["127.0.0.1"])))


def parsed(meta, *values):
    return connected(meta).parse(json.dumps(batch(*values)).encode())


def choices(*labels, text="Qual?"):
    return ChoicesPart(text=text, choices=[Choice(id=f"c{n}", label=label) for n, label in enumerate(labels)])


def test_a_signature_is_of_the_very_bytes(meta):
    headers, now = {name.lower(): text for name, text in signed(b"{}").items()}, datetime.now(UTC)
    connected(meta).verify(WebhookCall(headers, b"{}"), now)

    for call in (WebhookCall(headers, b"{} "), WebhookCall({}, b"{}"), WebhookCall({"x-hub-signature-256": "é"}, b"")):
        with pytest.raises(Unauthenticated):
            connected(meta).verify(call, now)


def test_a_batch_gives_all_of_this_numbers_messages_whatever_else_it_holds(meta):
    elsewhere = meta.text(ANA, "outro número") | value("999")
    broken = value(
        messages=[7, {"id": 1}, {"id": "wamid.X", "timestamp": "1", "type": "text"}], statuses={}, contacts=3
    )
    two = meta.text(ANA, "um")
    two["messages"] += meta.text(HIDDEN, "dois")["messages"]

    events = parsed(meta, elsewhere, broken, two, meta.text(ANA, "grupo", group_id="g"), meta.text(ANA, "três \ud83d"))

    assert [(event.peer.user.name, event.text) for event in events] == [
        ("Ana", "um"),
        (None, "dois"),
        ("Ana", "três \ufffd"),
    ]


@pytest.mark.parametrize("body", [b"", b"[]", b"\xff", b'{"entry": [{"changes": [{"value": 1}]}]}', b"[" * 5000])
def test_what_cannot_be_read_holds_no_events(meta, body):
    assert connected(meta).parse(body) == []


@pytest.mark.parametrize(
    ("person", "key", "phone", "address", "other_refs"),
    [
        (ANA, "BR.4100000001", "+5531988880001", ADDRESS, ["+5531988880001"]),
        (Person("553188880001", None), "+5531988880001", "+5531988880001", ADDRESS, []),
        (Person("551133334444", None), "+551133334444", "+551133334444", "+551133334444", []),
        (HIDDEN, "BR.77", None, "BR.77", []),
        (Person("", "BR.77"), "BR.77", None, "BR.77", []),
    ],
)
async def test_a_person_is_matched_with_the_ninth_digit_and_answered_as_they_came(
    meta, person, key, phone, address, other_refs
):
    [event] = parsed(meta, meta.text(person, "Oi"))
    peer = event.peer
    await connected(meta).send(peer.address, HELLO, "out_1")

    assert (peer.key, peer.user.phone, peer.address, peer.other_refs) == (key, phone, address, other_refs)
    assert [message.text for message in meta.taken_by(person)] == ["Olá"]


@pytest.mark.parametrize(
    ("type", "content", "expected"),
    [
        (
            "audio",
            {"id": "5", "mime_type": "audio/ogg; codecs=opus", "voice": True},
            {"media": [Medium(kind="audio", locator={"id": "5"}, media_type="audio/ogg; codecs=opus")]},
        ),
        (
            "document",
            {"id": "6", "filename": "a.pdf", "caption": "Veja"},
            {"text": "Veja", "media": [Medium(kind="document", locator={"id": "6"}, filename="a.pdf")]},
        ),
        ("location", {"latitude": -19.9, "longitude": -43.9}, {"location": Location(latitude=-19.9, longitude=-43.9)}),
        ("interactive", {"list_reply": {"id": "d1", "title": "Segunda"}}, {"text": "Segunda", "choice_id": "d1"}),
        ("button", {"payload": "1", "text": "Confirmar"}, {"text": "Confirmar"}),
        ("reaction", {"message_id": "wamid.B"}, {"about": "wamid.B"}),
        ("reaction", {"message_id": "wamid.B", "emoji": "👍"}, {"reaction": "👍", "about": "wamid.B"}),
        ("edit", {"original_message_id": "wamid.A", "message": HELLO}, {"text": "Olá", "about": "wamid.A"}),
        ("interactive", None, {}),
        ("image", {"id": "../me"}, {}),
        ("location", {"name": "Casa"}, {}),
        ("location", {"latitude": "NaN", "longitude": 1}, {}),
        ("location", {"latitude": 1, "longitude": 2, "name": None}, {"location": Location(latitude=1, longitude=2)}),
        ("text", {"body": "a\0b"}, {"text": "ab"}),
        ("unsupported", None, {}),
        ("hologram", {"body": "?"}, {}),
    ],
)
def test_each_type_gives_its_content_and_an_unknown_one_none(meta, type, content, expected):
    [event] = parsed(meta, meta.message(ANA, type, content, at=1790000000))

    assert {name: item for name, item in event if item and name not in ("id", "peer", "sent_at")} == expected
    assert event.sent_at.timestamp() == 1790000000


@pytest.mark.parametrize("type", ["revoke", "system"])
def test_a_withdrawal_or_a_notice_is_no_message(meta, type):
    assert parsed(meta, meta.message(ANA, type, {"message_id": "wamid.B"})) == []


def test_an_echo_from_the_phone_app_is_the_staffs_message_to_that_person(meta):
    written, echo = parsed(meta, meta.text(ANA, "Oi"), meta.echo(ANA, "Aqui é a Bia"))

    assert isinstance(echo, StaffMessage)
    assert (echo.text, [echo.peer.user.ref]) == ("Aqui é a Bia", written.peer.other_refs)


def test_a_status_brings_back_our_id_and_why_it_failed(meta):
    sent = Taken("wamid.B", ANA.wa_id, {"biz_opaque_callback_data": "out_1"})
    statuses = [("played", None), ("deleted", None), ("failed", 131047), ("failed", 131042), ("failed", None)]

    played, late, unpaid, unexplained = parsed(meta, *(meta.status(sent, *status) for status in statuses))

    assert played == ("wamid.B", "read", "out_1", None)
    assert isinstance(late.failure, WindowClosed)
    assert (unpaid.failure.is_channel_fault, unexplained.failure.is_channel_fault) == (True, False)


@pytest.mark.parametrize("language", ["pt", "es", "en"])
@pytest.mark.parametrize(
    ("parts", "shapes"),
    [
        ([TextPart(text="Oi"), TextPart(text="Tudo bem?"), choices("Sim", "Não")], ["button"]),
        ([choices("Segunda-feira, às 10h30", "Terça")], ["list"]),
        ([choices(*"abcd", text=None)], ["list"]),
        ([TextPart(text="palavra " * 200), choices("Sim", "Não")], ["text"]),
        ([TextPart(text="😀 " * 1300), TextPart(text="fim " * 100)], ["text", "text"]),
        ([TextPart(text="Segue"), MediaPart(url="https://example.com/a.png", media_type="image/png")], ["image"]),
        ([MediaPart(url="https://example.com/a.ogg", media_type="audio/ogg", caption="Ouça")], ["text", "audio"]),
        ([MediaPart(url="https://example.com", media_type="application/pdf")], ["document"]),
    ],
)
async def test_a_reply_goes_as_the_fewest_messages_that_meta_takes(meta, parts, shapes, language):
    connector = connected(meta)

    ids = [await connector.send(ADDRESS, message, "out_1") for message in connector.compose(parts, language, ADDRESS)]

    assert [message.content.get("type", message.body["type"]) for message in meta.taken] == shapes
    assert ids == [message.id for message in meta.taken]


async def test_after_24_hours_only_the_template_is_taken(meta):
    meta.text(ANA, "Oi", at=time.time() - DAY - 60)
    connector = connected(meta, template=TEMPLATE)

    with pytest.raises(WindowClosed):
        await connector.send(ADDRESS, HELLO, "out_1")
    await connector.send(ADDRESS, connector.compose_late("**Sua** *visita*:\n\tamanhã      às 9h. " * 100), "out_1")

    assert "*Sua* *visita*: amanhã às 9h. *Sua*" in meta.taken[0].text
    assert (connector.compose_late(" \n"), connected(meta).compose_late("Oi")) == (None, None)


@pytest.mark.parametrize(
    ("outcome", "kind", "can_retry", "is_channel_fault"),
    [
        (error(131056), NotSent, True, False),
        (error(130429, 429), NotSent, True, False),
        (error(131016, 503), NotSent, True, False),
        (error(131000, 500), NotSent, True, False),
        (error(2, 503, is_transient=True), NotSent, True, False),
        (error(190, 401), NotSent, False, True),
        (error(200, 403), NotSent, False, True),
        (error(100, error_subcode=33), NotSent, False, True),
        (error(131026), NotSent, False, False),
        (error(132001, 404), NotSent, False, False),
        (Raw(302, headers={"Location": "/elsewhere"}), NotSent, False, True),
        (error(1, 500), PlatformError, False, False),
        (AfterTaking(Raw(502, "<html>")), PlatformError, False, False),
        (AfterTaking(Raw(None)), PlatformError, False, False),
        (AfterTaking(Raw(200, "ok")), PlatformError, False, False),
    ],
)
async def test_only_what_was_surely_not_sent_may_be_sent_again(meta, outcome, kind, can_retry, is_channel_fault):
    meta.fail(outcome)

    with pytest.raises(PlatformError) as caught:
        await connected(meta).send(ADDRESS, HELLO, "out_1")

    failure = caught.value
    assert (type(failure), failure.can_retry, failure.is_channel_fault) == (kind, can_retry, is_channel_fault)
    assert ANA.wa_id not in failure.reason
    assert len(meta.requests) == 1


async def test_a_refused_connection_sent_nothing(meta):
    with pytest.raises(NotSent) as caught:
        await connected(meta, base_url=f"http://127.0.0.1:{free_port()}").send(ADDRESS, HELLO, "out_1")

    assert caught.value.can_retry


async def test_a_timeout_may_have_sent(meta):
    with Site() as slow, pytest.raises(PlatformError) as caught:  # noqa: PT012
        slow.otherwise = Raw(200, delay=30)
        await PlatformHttp(UrlGuard(["127.0.0.1"])).call("POST", slow.url, {}, {}, seconds=0.2)

    assert (type(caught.value), caught.value.can_retry) == (PlatformError, False)


async def test_typing_names_the_persons_message(meta):
    await connected(meta).show_typing(ADDRESS, "wamid.A")

    assert (meta.typing, meta.taken) == (["wamid.A"], [])


def medium(meta, content=b"OggS"):
    return Medium(kind="audio", locator={"id": meta.keep(content, "audio/ogg")["id"]})


async def test_a_file_whose_address_has_expired_is_looked_up_again(meta):
    meta.expired_links = 1

    file = await connected(meta).fetch(medium(meta), 100)

    assert (file.content, file.content_type) == (b"OggS", "audio/ogg")


async def test_a_file_over_the_limit_is_not_downloaded(meta):
    with pytest.raises(TooLarge):
        await connected(meta).fetch(medium(meta), 3)

    assert len(meta.requests) == 1


async def test_a_file_that_is_gone_is_no_fault_of_the_channel(meta):
    with pytest.raises(PlatformError, match="no longer") as caught:
        await connected(meta).fetch(Medium(kind="image", locator={"id": "1"}), 100)

    assert not caught.value.is_channel_fault


async def test_the_token_goes_to_no_other_origin_directly_or_by_a_redirect(meta):
    with Site() as first, Site() as other:
        other.otherwise, meta.media_url = Raw(200, b"OggS"), other.url
        first.otherwise = Raw(302, headers={"Location": other.url})

        await connected(meta).fetch(medium(meta), 100)
        await PlatformHttp(UrlGuard(["127.0.0.1"])).download(first.url, 100, {"authorization": "Bearer t"})

    assert ["authorization" in each.headers for each in (*first.requests, *other.requests)] == [True, False, False]


async def test_a_files_address_goes_through_the_guard(meta):
    meta.media_url = f"http://localhost:{meta.port}/attachments"

    with pytest.raises(PlatformError, match="must be https"):
        await connected(meta).fetch(medium(meta), 100)

    assert len(meta.requests) == 1


@pytest.mark.parametrize("address", ["553188880001@s.whatsapp.net", "3-0123456789ab:41:Whatsapp"])
async def test_another_connectors_address_is_not_written_to(meta, address):
    with pytest.raises(NotSent, match="another type of connector"):
        await connected(meta).send(address, HELLO, "id")


def test_a_message_that_cannot_be_read_is_logged_without_its_words(meta):
    with capture_logs() as logs:
        assert (
            parsed(meta, value(meta.connector()["phone_number_id"], messages=[{"id": "a", "timestamp": "segredo"}]))
            == []
        )
    assert logs == [{"event": "webhook.unreadable", "fields": ["timestamp"], "log_level": "warning"}]
