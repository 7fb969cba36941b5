import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta

import httpx2
import pytest
from standardwebhooks import Webhook

from tests.e2e.command import atende
from tests.e2e.conftest import on
from tests.e2e.harness import Server, error_of, eventually
from tests.standins.providers import Raw
from tests.standins.smtp import MailServer
from tests.standins.web import Site, searxng_reply

MAIL = ("sendEmail", {"to": "ana@example.com", "subject": "Pedido", "body": "Segue."})
LEAD = ("formFlowCrud", {"operation": "create", "collection": "leads", "data": {"name": "Ana"}})
SEARCH = ("webSearchV4", {"query": "selic"})


@pytest.fixture(scope="module")
def connected(tmp_path_factory, new_store):
    """A server with mail and web search, which may call loopback."""
    with MailServer() as smtp, Site() as searxng:
        variables = {
            "ATENDE_ALLOWED_PRIVATE_HOSTS": "hooks.test, 127.0.0.1",
            "ATENDE_SMTP_URL": smtp.url,
            "ATENDE_MAIL_FROM": "atende@example.com",
            "ATENDE_SEARXNG_URL": searxng.url,
            "ATENDE_LEASE_SECONDS": 10,
        }
        with closing(Server(tmp_path_factory.mktemp("connected"), **variables, **on(new_store()))) as server:
            server.smtp, server.searxng = smtp, searxng
            yield server.start()


@pytest.fixture
def shop(connected):
    connected.smtp.envelopes.clear()
    connected.smtp.after_data = "250 OK"
    connected.searxng.requests.clear()
    return connected.new_customer(mail_from="Loja <loja@example.com>")


@pytest.fixture
def site():
    with Site() as site:
        yield site


def plan(*steps):
    return {"steps": [{"action": name, "params": params} for name, params in steps]}


def listen(shop, site, *events):
    response = shop.http.post("/ai/webhooks", json={"url": site.url, "events": events})
    assert response.status_code == 201, response.text
    return response.json()


def leads(shop):
    return shop.http.get("/ai/collections/leads/records").json()["data"]


def kill_during(shop, moment, **request):
    with ThreadPoolExecutor() as pool:
        call = pool.submit(shop.http.post, "/runWithAgents", json=request)
        eventually(moment)
        shop.server.kill9()
        assert isinstance(call.exception(), httpx2.TransportError) or call.result().status_code == 503
    shop.server.start()


def test_what_is_not_set_up_is_listed_as_unavailable(tenant):
    actions = {action["name"]: action for action in tenant.http.get("/listActions").json()["data"]["actions"]}
    for name, lack in {"sendEmail": "SMTP_URL", "webSearchV4": "SEARXNG_URL", "followupNotify": "webhook"}.items():
        assert not actions[name]["available"]
        assert lack in actions[name]["unavailableReason"]


def test_a_webhook_to_a_private_address_or_for_an_unknown_event_is_refused(tenant, shop, site):
    for url in (site.url, site.url.replace("http", "https")):
        response = tenant.http.post("/ai/webhooks", json={"url": url, "events": ["followup.due"]})
        assert error_of(response) == (422, "invalid")
    assert error_of(shop.http.post("/ai/webhooks", json={"url": site.url, "events": ["x"]})) == (422, "invalid")


def test_a_webhook_shows_its_secret_once_and_only_its_customer_sees_it(shop, site):
    hook = listen(shop, site, "followup.due")
    path = f"/ai/webhooks/{hook['id']}"
    change = {"url": site.url, "events": ["record.changed"], "expected_revision": hook["revision"]}
    for response in (shop.http.get(path), shop.http.get("/ai/webhooks"), shop.http.put(path, json=change)):
        assert (response.status_code, "secret" in response.text) == (200, False)
    assert error_of(shop.server.new_customer().http.get(path)) == (404, "not_found")
    assert shop.http.delete(path).is_success
    assert shop.http.get("/ai/webhooks").json()["data"] == []


def test_apply_shows_a_webhooks_secret_once_and_it_signs_record_changes(shop, site, tmp_path):
    (tmp_path / "atende.yaml").write_text(f"webhooks:\n  - url: {site.url}\n    events: [record.changed]\n")
    first, second = (atende("apply", tmp_path, "--yes", server=shop.server, token=shop.token) for _ in range(2))
    assert second.stdout == "Nothing to change.\n"
    shop.run(plan=plan(LEAD))
    (sent,) = eventually(lambda: site.requests)
    event = Webhook(re.search(r"whsec_\S+", first.stdout)[0]).verify(sent.body, sent.headers)
    data = {"collection": "leads", "operation": "created", "record_id": leads(shop)[0]["id"]}
    assert event == {"type": "record.changed", "data": data}


def test_a_followup_is_listed_and_can_be_cancelled(shop, site):
    listen(shop, site, "followup.due")
    result = shop.run(plan=plan(("followupNotify", {"message": "Ligar", "at": "2099-01-01T09:00"})))
    followup = result["steps"][0]["result"]["followup"]
    assert followup["at"] == "2099-01-01T09:00:00-03:00"
    cancel = f"/ai/followups/{followup['id']}/cancel"
    assert error_of(shop.server.new_customer().http.post(cancel, json={})) == (404, "not_found")
    assert [each["id"] for each in shop.http.get("/ai/followups?status=scheduled").json()["data"]] == [followup["id"]]
    assert shop.http.post(cancel, json={}).json()["status"] == "cancelled"
    assert shop.http.get("/ai/followups?status=scheduled").json()["data"] == []


def test_a_mail_carries_an_export_from_the_customers_sender(shop):
    export = ("exportToSpreadsheet", {"columns": ["nome"], "rows": [["João"]], "format": "csv", "name": "relatório"})
    result = shop.run(plan=plan(export, ("sendEmail", MAIL[1] | {"fileIds": ["{{1.fileId}}"]})))
    (message,) = shop.server.smtp.messages
    (attachment,) = message.iter_attachments()
    assert (message["From"], message["Message-ID"]) == (
        "Loja <loja@example.com>",
        result["steps"][1]["result"]["messageId"],
    )
    assert attachment.get_filename() == "relatório.csv"
    assert "João" in attachment.get_payload(decode=True).decode()


def test_a_web_search_gives_only_web_pages(shop):
    shop.server.searxng.script(searxng_reply(("X", "javascript:x", ""), ("Selic", "https://a.test/", "É 9%.")))
    found = shop.run(plan=plan(SEARCH), onBehalfOf={"ref": "ana"})["steps"][0]["result"]
    assert found == {"results": [{"title": "Selic", "url": "https://a.test/", "snippet": "É 9%."}]}


def test_after_kill_9_what_was_done_is_not_done_again_and_a_followup_still_fires(shop, site):
    listen(shop, site, "followup.due")
    soon = (datetime.now(UTC) + timedelta(seconds=2)).isoformat()
    steps = plan(LEAD, MAIL, ("followupNotify", {"message": "Ligar", "at": soon}), SEARCH)
    shop.server.searxng.script(Raw(200, delay=60), searxng_reply())
    kill_during(shop, lambda: shop.server.searxng.requests, plan=steps, requestKey="once")
    assert shop.run(plan=steps, requestKey="once")["success"]
    assert (len(leads(shop)), len(shop.server.smtp.messages)) == (1, 1)
    assert len({request.headers["webhook-id"] for request in eventually(lambda: site.requests)}) == 1
    assert [each["status"] for each in shop.http.get("/ai/followups").json()["data"]] == ["fired"]


def test_a_mail_cut_off_by_kill_9_is_unknown_and_never_sent_again(shop):
    smtp, request = shop.server.smtp, {"plan": plan(LEAD, MAIL), "requestKey": "once"}
    smtp.after_data = "hang"
    kill_during(shop, lambda: smtp.envelopes, **request)
    smtp.after_data = "250 OK"
    for result in (shop.run(**request), shop.run(**request)):
        assert result["errorCode"] == "effect_unknown"
        assert [step["status"] for step in result["steps"]] == ["completed", "unknown"]
    assert (len(leads(shop)), len(smtp.messages)) == (1, 1)
