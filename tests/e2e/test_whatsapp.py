"""The guide to WhatsApp, followed from `atende apply` to a delivery receipt."""

import re
from pathlib import Path
from uuid import uuid4

import pytest

from tests.e2e.command import atende
from tests.e2e.harness import Tenant, eventually
from tests.standins.replies import question_plan, small_talk
from tests.standins.whatsapp_cloud import APP_SECRET, NUMBER_ID, TOKEN, VERIFY_TOKEN, Meta, Person

pytestmark = pytest.mark.slow

ANA = Person()
GUIDE = (Path(__file__).parents[2] / "docs/whatsapp.md").read_text(encoding="utf-8")


class Shop:
    def __init__(self, server, meta, folder):
        self.server, self.folder, self.file, id = server, folder, folder / "atende.yaml", uuid4().hex
        business = re.search(r"```yaml\n(.*?)```", GUIDE, re.DOTALL)[1]
        self.file.write_text(f"customer: {{id: s{id}, name: Loja}}\n{business}")
        self.edit('"106540000000000"', f"{NUMBER_ID}\n      base_url: {meta.connector()['base_url']}")
        self.edit("kind: whatsapp\n", "kind: whatsapp\n    burst_seconds: 1\n")
        meta.webhook_url = re.search(r'The webhook URL of channel "WhatsApp": (\S+)', self.apply())[1]
        self.http = Tenant(server, f"s{id}").http

    def edit(self, old, new):
        self.file.write_text(self.file.read_text().replace(old, new))

    def apply(self, token=TOKEN):
        secrets = {"WHATSAPP_TOKEN": token, "WHATSAPP_APP_SECRET": APP_SECRET, "WHATSAPP_VERIFY_TOKEN": VERIFY_TOKEN}
        done = atende("apply", self.folder, "--yes", server=self.server, **secrets)
        assert done.returncode == 0, done.stderr
        assert token not in done.stdout
        return done.stdout

    def channel(self):
        return self.http.get("/ai/channels/whatsapp").json()

    def conversation(self):
        [listed] = self.http.get("/ai/conversations").json()["data"]
        return self.http.get(f"/ai/conversations/{listed['id']}").json()

    def deliveries(self):
        return [message["delivery"] for message in self.conversation()["messages"] if message["author"] == "agent"]


@pytest.fixture
def meta():
    with Meta() as meta:
        yield meta


@pytest.fixture
def shop(loopback_server, meta, tmp_path):
    return Shop(loopback_server, meta, tmp_path)


def test_apply_changes_a_connector_only_when_the_file_or_a_secret_has_changed(shop):
    assert shop.apply() == "Nothing to change.\n"
    assert 'update channel "WhatsApp" (connector)' in shop.apply("another-token")

    shop.file.write_text(re.sub(r"    connector:\n(      .*\n)+", "    handoff_minutes: 5\n", shop.file.read_text()))
    assert 'update channel "WhatsApp" (handoff_minutes)' in shop.apply()
    assert shop.http.post("/ai/channels/whatsapp/compare", json={"access_token": "another-token"}).json()["same"]

    shop.edit("handoff_minutes: 5", "connector: null")
    shop.apply()
    assert {"connector", "webhook_url"}.isdisjoint(shop.channel())


def test_a_burst_gets_one_reply_whose_button_is_tapped_and_whose_receipts_are_kept(shop, meta, provider):
    provider.script(question_plan("De manhã ou à tarde?", "Manhã", "Tarde"), small_talk("Combinado!"))
    burst = [meta.text(ANA, text) for text in ("oi", "queria marcar", "amanhã")]

    assert {meta.post(message).status_code for message in (*burst, burst[0])} == {200}
    [question] = eventually(lambda: meta.taken)
    assert (question.text, [each["title"] for each in question.choices]) == ("De manhã ou à tarde?", ["Manhã", "Tarde"])
    assert re.search(r"oi.+queria marcar.+amanhã", provider.requests[0].user, re.DOTALL)

    eventually(lambda: shop.deliveries() == ["sent"])
    meta.post(meta.status(question, "read"), meta.status(question, "delivered"), meta.tap(ANA, question, "Tarde"))
    eventually(lambda: shop.deliveries() == ["read", "sent"])

    assert [message.text for message in meta.taken] == ["De manhã ou à tarde?", "Combinado!"]
    assert (len(provider.requests), meta.refused) == (2, [])
    assert "Tarde" in provider.requests[1].user
    assert meta.typing


def test_an_expired_token_shows_on_the_channel_until_a_new_one_is_applied(shop, meta, provider):
    provider.respond = lambda request: small_talk("Olá!")
    meta.token, revision = "the-next-token", shop.channel()["revision"]

    meta.post(meta.text(ANA, "oi"))

    assert "token has expired" in eventually(lambda: shop.channel().get("last_fault"))["reason"]
    assert shop.channel()["revision"] == revision
    eventually(lambda: shop.deliveries() == ["failed"])
    shop.apply(meta.token)
    assert "last_fault" not in shop.channel()
