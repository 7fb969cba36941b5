from datetime import UTC, datetime, timedelta
from unittest.mock import ANY

import pytest
from structlog.testing import capture_logs

from atende_engine.channels.connectors.chatwoot import Chatwoot
from atende_engine.channels.connectors.connector import (
    NotSent,
    OwnerChanged,
    PlatformError,
    Receipt,
    StaffMessage,
    WebhookCall,
    WindowClosed,
)
from atende_engine.channels.connectors.http import PlatformHttp
from atende_engine.channels.connectors.settings import ChatwootSettings
from atende_engine.channels.jelou import MediaPart, TextPart
from atende_engine.channels.rendering import chosen, render
from atende_engine.core.errors import TooLarge, Unauthenticated
from atende_engine.core.url_guard import UrlGuard
from tests.standins.chatwoot import ChatwootStandIn
from tests.standins.providers import Raw

GUARD = UrlGuard(["127.0.0.1"])


class Bot:
    def __init__(self, site, **changes):
        self.site = site
        settings = {name: value for name, value in site.connector.items() if name != "type"} | changes
        self.connector = Chatwoot(ChatwootSettings(**settings), PlatformHttp(GUARD), lambda: datetime.now(UTC))

    def heard(self):
        return self.connector.parse(self.site.events[-1][1])

    def message(self, conversation, content="Oi", **fields):
        self.site.says(conversation, content, **fields)
        [message] = self.heard()
        return message

    def address(self, conversation):
        return self.message(conversation).peer.address

    async def say(self, conversation, parts):
        address = self.address(conversation)
        parts = [TextPart(text=parts)] if isinstance(parts, str) else parts
        return [await self.connector.send(address, each, "id") for each in self.connector.compose(parts, "pt", address)]


@pytest.fixture
def site():
    with ChatwootStandIn() as site:
        yield site


@pytest.fixture
def bot(site):
    return Bot(site)


def test_only_a_fresh_call_with_the_signature_of_its_body_is_taken(site, bot):
    site.says(site.start(), "Oi")
    (headers, body), now = site.events[-1], datetime.now(UTC)
    bot.connector.verify(WebhookCall(headers, body), now)
    changes = [{"x-chatwoot-signature": "sha256=é"}, {"x-chatwoot-timestamp": "9" * 5000}]
    changes.append({"x-chatwoot-timestamp": str(int(headers["x-chatwoot-timestamp"]) + 1)})
    wrong = [(headers | change, body, now) for change in changes] + [({}, body, now), (headers, body + b" ", now)]
    for sent, content, at in wrong + [(headers, body, now + timedelta(minutes=minutes)) for minutes in (6, -6)]:
        with pytest.raises(Unauthenticated):
            bot.connector.verify(WebhookCall(sent, content), at)


@pytest.mark.parametrize(
    "body", [b"", b"[]", b"\xff", b"[" * 100_000, b'{"event":"webwidget_triggered","id":1}'], ids=len
)
def test_what_is_no_known_event_is_ignored(bot, body):
    assert bot.connector.parse(body) == []


@pytest.mark.parametrize(
    "fields",
    [
        {"private": True},
        {"account": {"id": 4}},
        {"sender": {"type": "agent_bot"}},
        {"sender": None},
        {"message_type": "activity"},
        {"additional_attributes": {"campaign_id": 2}},
    ],
)
def test_notes_echoes_automations_and_other_accounts_are_ignored(site, bot, fields):
    site.staff_says(site.start(), "Olá", **fields)
    assert bot.heard() == []


def test_a_group_behind_a_gateway_is_ignored(site, bot):
    site.says(site.start("Api", identifier="1203630@g.us"), "Oi")
    assert bot.heard() == []


@pytest.mark.parametrize("fields", [{}, {"sender": None, "content_attributes": {"external_echo": True}}])
def test_staff_are_heard_from_chatwoot_and_from_the_phone(site, bot, fields):
    conversation = site.start()
    peer = bot.message(conversation).peer
    site.staff_says(conversation, "Sou a Bia", **fields)
    assert bot.heard() == [StaffMessage(ANY, peer, "Sou a Bia")]


@pytest.mark.parametrize(
    ("status", "is_staffs"), [("open", True), ("snoozed", True), ("pending", False), ("resolved", False)]
)
def test_the_status_says_who_has_the_conversation(site, bot, status, is_staffs):
    conversation = site.start()
    key = bot.message(conversation).peer.key
    site.set_status(conversation, status)
    assert bot.heard() == [OwnerChanged(key, is_staffs)]
    assert bot.message(conversation).is_with_staff is is_staffs


@pytest.mark.parametrize(
    ("inbox", "source", "phone"),
    [
        ("Whatsapp", "5531988880001", "+5531988880001"),
        ("TwilioSms", "whatsapp:+5531988880001", "+5531988880001"),
        ("Whatsapp", "BR.4100000001", None),
        ("TwilioSms", "+5531988880001", None),
        ("Telegram", "5531988880001", None),
        ("Api", "5531988880001", None),
    ],
)
def test_only_whatsapp_vouches_for_a_phone_and_not_the_contacts_record(site, bot, inbox, source, phone):
    user = bot.message(site.start(inbox, source, phone_number="+5511977770000", email="a@example.com")).peer.user
    assert (user.phone, user.email) == (phone, None)


def test_a_visitor_who_is_merged_into_a_contact_gets_nothing_of_theirs(site, bot):
    owner, again, other = (bot.message(site.start("WebWidget", source)).peer for source in ("abc", "abc", "xyz"))
    assert owner.user.ref == again.user.ref != other.user.ref
    assert owner.key != again.key
    assert other.user.model_dump(exclude_none=True).keys() == {"ref"}


async def test_a_reply_cannot_make_chatwoot_fill_in_the_contacts_details(site, bot):
    conversation = site.start("WebWidget", email="ana@example.com")
    await bot.say(conversation, "Olá, {{contact.email}}")
    assert "ana@" not in conversation.texts[0]


@pytest.mark.parametrize("inbox", ["Whatsapp", "Telegram", "Instagram", "WebWidget", "TwilioSms", "Unheard"])
@pytest.mark.parametrize("options", [["Sim", "Não"], ["Quinta-feira, às 14h30", "☎" * 24], list("abcde")])
async def test_each_inbox_gets_what_it_can_deliver(site, bot, inbox, options):
    conversation = site.start(inbox)
    await bot.say(conversation, render("Uma frase. " * 400, options, (), "pt"))
    assert (conversation.failed, " ".join(conversation.texts).count("Uma frase.")) == ([], 400)
    last = conversation.received[-1]
    if items := last.get("content_attributes", {}).get("items"):
        assert [chosen(item["value"], options) for item in items] == options
    else:
        assert f"2. {options[1]}" in last["content"]


async def test_a_choice_in_the_widget_is_one_message_however_often_it_is_repeated(site, bot):
    conversation = site.start("WebWidget")
    [id] = await bot.say(conversation, render("Qual?", ["Sim", "Não"], (), "pt"))
    site.update(conversation, conversation.received[0], submitted_values=[{"title": "Não", "value": "Não"}])
    [choice] = bot.heard()
    assert (choice.text, choice.about) == ("Não", id)
    site.update(conversation, conversation.received[0], "read", submitted_values=[{"title": "Não"}])
    assert [event.id for event in bot.heard()] == [id, choice.id]


async def test_updates_tell_what_became_of_a_reply_without_quoting_the_error(site, bot):
    conversation = site.start()
    [id] = await bot.say(conversation, "Olá")
    site.update(conversation, conversation.received[0], "delivered")
    assert bot.heard() == [Receipt(id, "delivered")]
    site.update(conversation, conversation.received[0], external_error="131026: no account at 5531988880001")
    assert bot.heard()[0].failure.reason == "Chatwoot could not deliver it (error 131026)"
    site.update(conversation, conversation.received[0], "failed", external_error="131047: Re-engagement message")
    assert isinstance(bot.heard()[0].failure, WindowClosed)


async def test_nothing_is_posted_once_the_reply_window_has_closed(site, bot):
    conversation = site.start()
    conversation.can_reply = False
    with pytest.raises(WindowClosed):
        await bot.say(conversation, "Olá")
    assert conversation.failed == []


async def test_a_version_that_refuses_a_bot_typing_and_reading_still_gets_replies(site, bot):
    site.is_old, conversation = True, site.start()
    await bot.connector.show_typing(bot.address(conversation), "1")
    await bot.say(conversation, "Olá")
    assert conversation.texts == ["Olá"]


@pytest.mark.parametrize(
    ("status", "outcome"),
    [
        (401, (NotSent, False, True)),
        (422, (NotSent, False, False)),
        (429, (NotSent, True, False)),
        (500, (PlatformError, False, False)),
        (504, (PlatformError, False, False)),
        (None, (PlatformError, False, False)),
        (200, (PlatformError, False, True)),
    ],
)
async def test_only_what_surely_was_not_taken_may_be_sent_again(site, bot, status, outcome):
    site.fail("/messages", Raw(status, "<html>"))
    with pytest.raises(PlatformError) as caught:
        await bot.say(site.start(), "Olá")
    assert (caught.type, caught.value.can_retry, caught.value.is_channel_fault) == outcome


@pytest.mark.parametrize("changed", ["account_id", "base_url"])
async def test_a_conversation_of_the_former_server_or_account_is_not_written_to(site, bot, changed):
    moved = Bot(site, **{changed: {"account_id": "4", "base_url": f"{site.url}/other"}[changed]})
    with pytest.raises(NotSent):
        await moved.connector.send(bot.address(site.start()), {"content": "Olá"}, "id")
    assert site.requests == []


@pytest.mark.parametrize("inbox", ["Email", "Api"])
def test_the_same_numbers_on_another_server_are_another_person_and_message(site, bot, inbox):
    here = bot.message(site.start(inbox))
    [there] = Bot(site, base_url=f"{site.url}/other").heard()
    assert {here.id, here.peer.key, here.peer.user.ref}.isdisjoint({there.id, there.peer.key, there.peer.user.ref})
    assert Bot(site, base_url=f"{site.url}/").heard() == [here]


async def test_a_quote_names_the_reply_by_the_id_that_sending_gave(site, bot):
    [id] = await bot.say(conversation := site.start(), "Confirma?")
    quote = {"in_reply_to": conversation.received[0]["id"]}
    assert bot.message(conversation, "Sim", content_attributes=quote).about == id


async def test_a_handoff_is_a_private_note_and_then_open_and_can_be_undone(site, bot):
    address = bot.address(conversation := site.start())
    await bot.connector.leave_note(address, "Quer trocar")
    await bot.connector.pass_to_staff(address)
    assert (conversation.notes, conversation.texts, conversation.status) == (["Quer trocar"], [], "open")
    await bot.connector.pass_to_agent(address)
    assert conversation.status == "pending"


async def test_an_attachment_is_fetched_through_its_redirect_with_no_token(site, bot):
    voice = site.attachment("audio", "voz.ogg", b"OggS", "audio/ogg")
    place = {"file_type": "location", "coordinates_lat": -19.9, "coordinates_long": -43.9, "fallback_title": "Casa"}
    message = bot.message(site.start(), None, attachments=[7, voice, place])
    assert (message.location.latitude, message.location.name) == (-19.9, "Casa")
    site.fail("/storage", Raw(404))
    with pytest.raises(PlatformError) as early:
        await bot.connector.fetch(message.media[0], 100)
    assert early.value.can_retry
    file = await bot.connector.fetch(message.media[0], 100)
    assert (file.name, file.content_type, file.content) == ("voz.ogg", "audio/ogg", b"OggS")
    assert site.access_token not in str(site.requests)
    with pytest.raises(TooLarge):
        await bot.connector.fetch(message.media[0], 3)


async def test_a_redirect_to_a_host_that_is_not_allowed_is_not_followed(site, bot):
    message = bot.message(site.start(), attachments=[site.attachment("image", "a.png", b"PNG", "image/png")])
    site.fail("/rails", Raw(302, headers={"location": f"http://localhost:{site.port}/storage/a.png"}))
    with pytest.raises(PlatformError, match="ATENDE_ALLOWED_PRIVATE_HOSTS"):
        await bot.connector.fetch(message.media[0], 100)
    assert len(site.requests) == 1


async def test_a_file_is_uploaded_or_else_linked(site, bot):
    conversation, url = site.start(), site.attachment("image", "a.png", b"PNG", "image/png")["data_url"]
    part = MediaPart.model_construct(url=url, media_type="image/png", caption="Mapa")
    await bot.say(conversation, [part])
    site.fail("/storage", Raw(403))
    await bot.say(conversation, [part])
    assert conversation.texts == ["Mapa", f"Mapa\n{url}"]
    assert conversation.received[0]["attachments[]"] == b"PNG"


def test_a_message_that_cannot_be_read_is_logged_without_its_words(site, bot):
    with capture_logs() as logs:
        site.says(site.start(), ["segredo"])
        assert bot.heard() == []
    assert logs == [{"event": "webhook.unreadable", "fields": ["content"], "log_level": "warning"}]
