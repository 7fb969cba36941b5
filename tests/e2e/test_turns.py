"""Conversations on a channel, through Envoy."""

import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from uuid import uuid4

import pytest

from tests.e2e.harness import eventually
from tests.standins.providers import Raw
from tests.standins.replies import answer, plan, question_plan, search_plan, small_talk
from tests.standins.web import Site

PHONE = "5511987654321"
HANG = Raw(delay=60)
NOTE = ("updateTicket", {"protocol": "T-1", "fields": {"notes": "Quero a troca"}})


class Shop:
    """A customer with a channel, a price list, and a ticket of the person who writes."""

    def __init__(self, server):
        self.tenant = server.new_customer()
        self.http = self.tenant.http
        self.channel = self.post("channels", name="WhatsApp", kind="whatsapp")["id"]
        self.tenant.add_document("Preços", "A cadeira custa R$ 300. A mesa custa R$ 900.")
        lead = self.post("collections/leads/records", data={"name": "Ana", "phone": PHONE})
        self.ticket = self.post("collections/tickets/records", data={"protocol": "T-1"}, lead_id=lead["id"])["id"]

    def post(self, path, **body):
        response = self.http.post(f"/ai/{path}", json=body)
        assert response.is_success, response.text
        return response.json()

    def get(self, path):
        return self.http.get(f"/ai/{path}").raise_for_status().json()

    def publish(self, id, **config):
        self.post("agents", id=id, config={"name": id, "channel_account_id": self.channel} | config)
        self.post(f"agents/{id}/publish", expected_revision="1")

    def with_agent(self, **config):
        self.publish("ana", **config)
        self.post("agents/ana/operation", expected_revision="1", active=True)
        return self

    def with_router(self, provider):
        self.post("credentials", id="k", provider="openai", api_key="sk-k", base_url=provider.url)
        names = ["vendas", "suporte"]
        for name in names:
            self.publish(name)
        config = {
            "name": "Recepção",
            "channel_account_id": self.channel,
            "classifier": {"provider": "openai", "model": "gpt-4o-mini", "credential_id": "k"},
            "fallback_agent_id": "vendas",
            "members": [{"agent_id": name, "intent_name": name, "intent_description": name} for name in names],
        }
        router = self.post("routers", config=config)["id"]
        for name in names:
            self.post(f"routers/{router}/members/{name}/activate", expected_agent_revision="1", mode="automatic")
        self.post(f"routers/{router}/operation", expected_revision="1", active=True)
        return self

    def say(self, text, id=None, key="ana", deadline=60_000):
        request = {
            "turnId": f"trn_{uuid4().hex}",
            "inputId": id or uuid4().hex,
            "conversation": {"key": key, "channel": "whatsapp", "locale": "pt-BR"},
            "user": {"ref": f"usr_{key}", "phone": PHONE},
            "input": {"parts": [{"type": "text", "text": text}]},
            "deadlineMs": deadline,
            "trace": {"executionId": "exec_1"},
            "interaction": "multi_turn",
        }
        response = self.http.post(f"/turns/{self.channel}", json=request)
        assert response.status_code == 200, response.text
        reply = response.json()
        assert reply.pop("turnId", request["turnId"]) == request["turnId"]
        return reply

    def conversation(self):
        [found] = self.get("conversations?key=ana")["data"]
        return self.get(f"conversations/{found['id']}")

    def notes(self):
        return self.get(f"collections/tickets/records/{self.ticket}")["data"].get("notes")


@pytest.fixture
def shop(loopback_server, provider):
    return Shop(loopback_server)


def intent(name, confidence=0.9):
    return {"intent": name, "confidence": confidence}


def words(reply):
    assert reply["status"] == "completed", reply
    return " ".join(part["text"] for part in reply["outputs"])


@pytest.mark.parametrize("restarting", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_conversation_goes_from_a_greeting_to_a_person_and_back(shop, loopback_server, provider, restarting):
    shop.with_router(provider)

    def say(text, *script):
        if restarting:
            loopback_server.kill9()
            loopback_server.start()
        provider.reset()
        provider.script(*script)
        reply = shop.say(text)
        assert len(provider.requests) == len(script), reply
        return reply

    assert words(say("Oi", intent("none"), small_talk("Olá!"))) == "Olá!"
    assert words(say("Quanto é a cadeira?", intent("vendas"), search_plan("cadeira"), answer("R$ 300."))) == "R$ 300."
    assert words(say("E a outra?", intent("suporte", 0.7), search_plan("mesa"), answer("R$ 900."))) == "R$ 900."
    assert all("Quanto é a cadeira?" in request.user for request in provider.requests[:2])
    [buttons] = say("Veio quebrada", intent("suporte"), question_plan("O que prefere?", "Troca", "Estorno"))["outputs"]
    assert [choice["label"] for choice in buttons["choices"]] == ["Troca", "Estorno"]
    assert "Quero a troca" in words(say(buttons["choices"][0]["id"], plan(NOTE)))
    assert shop.notes() is None
    assert words(say("Sim", answer("Pedi a troca."))) == "Pedi a troca."
    handoff = say("Quero uma pessoa", intent("suporte"), plan(("respondToUser", {"handoff": True})))
    assert (bool(words(handoff)), handoff["signals"][0]["type"]) == (True, "handoff_requested")
    assert words(say("Alô?")) == ""
    shop.post(f"conversations/{shop.conversation()['id']}/release")
    assert words(say("Quero comprar mais", intent("vendas", 0.7), small_talk("Claro!"))) == "Claro!"

    assert shop.notes() == "Quero a troca"
    assert [(turn.get("outcome"), turn.get("agent_id")) for turn in shop.conversation()["turns"]] == [
        ("fallback", "vendas"),
        ("classified", "vendas"),
        ("sticky", "vendas"),
        ("reclassified", "suporte"),
        ("session", "suporte"),
        ("session", "suporte"),
        ("sticky", "suporte"),
        (None, None),
        ("classified", "vendas"),
    ]


def test_one_message_sent_ten_times_at_once_gives_one_run_and_ten_equal_replies(shop, provider):
    shop.with_agent()
    provider.script(plan(NOTE))
    provider.respond = lambda request: request.reply(answer("Pedi a troca."), delay=0.2)

    with ThreadPoolExecutor(10) as pool:
        questions = list(pool.map(lambda _: shop.say("Quero a troca", id="1"), range(10)))
        replies = list(pool.map(lambda _: shop.say("Sim", id="2"), range(10)))

    assert (words(questions[0]).endswith("Confirma?"), questions) == (True, questions[:1] * 10)
    assert (words(replies[0]), replies) == ("Pedi a troca.", replies[:1] * 10)
    assert (shop.notes(), len(shop.get("runs")["data"]), len(provider.requests)) == ("Quero a troca", 1, 2)


def test_ten_messages_at_once_are_handled_one_after_another_while_another_conversation_goes_on(shop, provider):
    shop.with_agent()
    texts, go_on = [f"mensagem {letter}" for letter in "ABCDEFGHIJ"], Event()

    def respond(request):
        if "mensagem" in request.user:
            go_on.wait(30)
        return small_talk("Certo.")

    provider.respond = respond
    with ThreadPoolExecutor(10) as pool:
        replies = pool.map(shop.say, texts)
        eventually(lambda: provider.requests)
        assert words(shop.say("Oi", key="bia")) == "Certo."
        assert len(provider.requests) == 2
        go_on.set()
        assert [words(reply) for reply in replies] == ["Certo."] * 10

    history = [message["text"] for message in shop.conversation()["messages"]]
    assert (sorted(history[::2]), history[1::2]) == (texts, ["Certo."] * 10)
    seen = [sum(text in request.user for text in texts) for request in provider.requests]
    assert seen == [1, 0, *range(2, 11)]


def in_time(shop, text, deadline=2000):
    began = time.monotonic()
    reply = shop.say(text, deadline=deadline)
    assert time.monotonic() - began < deadline / 1000
    return reply


def test_a_model_that_hangs_is_answered_for_before_the_deadline(shop, provider):
    shop.with_agent()
    provider.script(small_talk("Olá!"), HANG, plan(NOTE, ("ragSearch", {"query": "mesa"})), HANG)
    shop.say("Oi")  # The SDK is imported at its first use.

    before_a_write = in_time(shop, "Oi?")
    shop.say("Quero a troca. Quanto é a mesa?")
    after_a_write = in_time(shop, "Sim")

    assert (before_a_write["status"], before_a_write["error"]["retryable"]) == ("timed_out", True)
    assert words(after_a_write).startswith("Acabei de atualizar o chamado T-1")
    assert (shop.notes(), len(provider.requests)) == ("Quero a troca", 4)


def test_an_outside_agent_that_hangs_is_answered_for_before_the_deadline(shop):
    with Site() as site:
        site.otherwise = HANG
        reply = in_time(shop.with_agent(external={"url": site.url, "retries": 2}), "Oi")

    assert (reply["status"], reply["error"]["code"], len(site.requests)) == ("timed_out", "timeout", 1)
