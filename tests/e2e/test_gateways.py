"""Chatwoot and Evolution API, through Envoy."""

import sqlite3
from contextlib import closing

import pytest

from tests.e2e.harness import eventually
from tests.e2e.test_turns import Shop
from tests.standins.chatwoot import ChatwootStandIn
from tests.standins.evolution import EvolutionStandIn
from tests.standins.replies import plan, small_talk

pytestmark = pytest.mark.slow

WHICH_DAY = ("interruptForInput", {"question": "Qual dia?", "options": ["Segunda", "Terça"]})
HANDOFF = ("respondToUser", {"message": "Vou chamar alguém.", "handoff": True})


class ConnectedShop(Shop):
    def __init__(self, server, platform):
        self.http = server.new_customer().http
        channel = self.post("channels", name="Loja", kind="whatsapp", burst_seconds=0, connector=platform.connector)
        self.channel, platform.webhook_url = channel["id"], channel["webhook_url"]
        self.with_agent()

    def conversation(self):
        [found] = self.get("conversations")["data"]
        return self.get(f"conversations/{found['id']}")

    def history(self):
        return [(message["author"], message["text"]) for message in self.conversation()["messages"]]

    def stores(self, text):
        eventually(lambda: ("user", text) in self.history())

    def is_delivered_as(self, delivery):
        return self.conversation()["messages"][-1].get("delivery") == delivery


@pytest.fixture
def chatwoot():
    with ChatwootStandIn() as site:
        yield site


@pytest.fixture
def evolution():
    with EvolutionStandIn() as site:
        yield site


def test_evolution_gets_a_reply_and_numbered_choices_until_staff_write(loopback_server, provider, evolution):
    shop = ConnectedShop(loopback_server, evolution)
    provider.script(plan(WHICH_DAY), small_talk("Até **lá**!"))
    assert evolution.says("Quero marcar") == evolution.post(*evolution.events[0]) == 200
    assert evolution.post({"x-atende-secret": "wrong"}, evolution.events[0][1]) == 401
    assert eventually(evolution.texts) == ["Qual dia?\n\n1. Segunda\n2. Terça"]
    eventually(lambda: shop.is_delivered_as("sent"))
    evolution.says("2")
    assert eventually(lambda: evolution.texts()[1:]) == ["Até *lá*!"]
    assert str(provider.requests[-1].body).count("Terça") > str(provider.requests[-1].body).count("Segunda")

    [[_, reply]] = evolution.received.values()
    evolution.staff_says(reply["text"], id=reply["id"])
    evolution.update(reply["id"], "READ")
    eventually(lambda: shop.is_delivered_as("read"))
    assert shop.conversation()["status"] == "with_agent"

    evolution.staff_says("Sou a Bia")
    evolution.says("Oi, Bia")
    shop.stores("Oi, Bia")
    assert shop.history()[-2:] == [("operator", "Sou a Bia"), ("user", "Oi, Bia")]
    assert (shop.conversation()["status"], len(provider.requests)) == ("taken_over", 2)

    evolution.set_state("close")
    assert "not connected" in shop.get(f"channels/{shop.channel}")["last_fault"]["reason"]
    assert evolution.access_token not in loopback_server.log


def test_chatwoot_gets_buttons_then_a_handoff_and_hands_back(loopback_server, provider, chatwoot):
    shop, ana = ConnectedShop(loopback_server, chatwoot), chatwoot.start()
    provider.script(plan(WHICH_DAY), plan(HANDOFF), small_talk("De nada!"))
    assert chatwoot.says(ana, "Quero marcar") == 200
    [question] = eventually(lambda: ana.received)
    assert [item["title"] for item in question["content_attributes"]["items"]] == ["Segunda", "Terça"]
    assert chatwoot.echo(ana, question) == 200
    eventually(lambda: shop.is_delivered_as("sent"))

    chatwoot.says(ana, "Terça")
    eventually(lambda: ana.status == "open")
    assert len(ana.texts) == 2
    assert ["Quero marcar" in note for note in ana.notes] == [True]
    chatwoot.set_status(ana, "open")
    chatwoot.staff_says(ana, "Sou a Bia")
    chatwoot.says(ana, "Oi, Bia")
    shop.stores("Oi, Bia")

    chatwoot.set_status(ana, "pending")
    chatwoot.says(ana, "Obrigada")
    assert eventually(lambda: ana.texts[2:]) == ["De nada!"]
    assert len(provider.requests) == 3


def test_a_messages_own_status_makes_up_for_chatwoots_lost_events(loopback_server, provider, chatwoot):
    shop, ana = ConnectedShop(loopback_server, chatwoot), chatwoot.start()
    provider.script(small_talk("Olá!"))
    ana.status = "open"
    chatwoot.says(ana, "Bia?")
    shop.stores("Bia?")
    assert (shop.conversation()["status"], provider.requests) == ("taken_over", [])

    ana.status = "pending"
    chatwoot.says(ana, "Oi")
    assert eventually(lambda: ana.texts) == ["Olá!"]
    chatwoot.post(*chatwoot.events[0])
    assert shop.conversation()["status"] == "with_agent"


def test_staff_who_answer_a_pending_conversation_have_it_until_they_resolve_it(loopback_server, provider, chatwoot):
    shop, ana = ConnectedShop(loopback_server, chatwoot), chatwoot.start()
    provider.script(small_talk("Olá!"))
    chatwoot.staff_says(ana, "Sou a Bia")
    chatwoot.says(ana, "Oi, Bia")
    shop.stores("Oi, Bia")
    assert (shop.conversation()["status"], provider.requests) == ("taken_over", [])

    chatwoot.set_status(ana, "resolved")
    chatwoot.says(ana, "Oi")
    assert eventually(lambda: ana.texts) == ["Olá!"]


def test_a_chatwoot_that_cannot_sign_has_the_secret_in_its_url(loopback_server, provider, chatwoot):
    ConnectedShop(loopback_server, chatwoot)
    provider.script(plan(WHICH_DAY), small_talk("Até lá!"))
    chatwoot.is_old, url = True, chatwoot.webhook_url
    for query in ("", "?secret=", "?secret=wrong"):
        chatwoot.webhook_url = url + query
        assert chatwoot.says(chatwoot.start(), "Oi") == 401
    chatwoot.webhook_url, visitor = f"{url}?secret={chatwoot.secret}", chatwoot.start("WebWidget")
    chatwoot.says(visitor, "Quero marcar")
    [question] = eventually(lambda: visitor.received)
    chatwoot.update(visitor, question, submitted_values=question["content_attributes"]["items"][1:])
    assert eventually(lambda: visitor.texts[1:]) == ["Até lá!"]
    assert chatwoot.secret not in loopback_server.log


@pytest.mark.sqlite
def test_a_message_that_the_database_cannot_take_gets_the_500_that_chatwoot_retries(start_server, provider, chatwoot):
    server = start_server(ATENDE_ALLOWED_PRIVATE_HOSTS="127.0.0.1")
    shop, ana = ConnectedShop(server, chatwoot), chatwoot.start()
    provider.script(small_talk("Olá!"))
    with closing(sqlite3.connect(server.data_dir / "atende.db", isolation_level=None)) as database:
        database.execute("ALTER TABLE received_ids RENAME TO away")
        assert chatwoot.says(ana, "Oi") == 500
        database.execute("ALTER TABLE away RENAME TO received_ids")

    assert chatwoot.post(*chatwoot.events[0]) == 200
    assert eventually(lambda: ana.texts) == ["Olá!"]
    assert shop.history() == [("user", "Oi"), ("agent", "Olá!")]


def test_with_postgres_gone_a_message_gets_the_500_that_chatwoot_retries(start_server, postgres, chatwoot):
    server = start_server(ATENDE_ALLOWED_PRIVATE_HOSTS="127.0.0.1")
    ConnectedShop(server, chatwoot)
    postgres.drop(server.database_url)

    assert chatwoot.says(chatwoot.start(), "Oi") == 500
