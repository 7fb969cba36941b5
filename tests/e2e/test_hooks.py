"""A channel's webhook, through Envoy."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from atende_server.address import Address
from atende_server.envoy import running_envoy, write_config
from tests.e2e.harness import error_of, eventually, free_port, is_listening
from tests.standins.providers import Raw
from tests.standins.whatsapp_cloud import VERIFY_TOKEN, Meta, Person, batch, signed, value

HANDSHAKE = {"hub.mode": "subscribe", "hub.verify_token": VERIFY_TOKEN, "hub.challenge": "<b>1158201444"}


@pytest.fixture
def meta():
    with Meta() as meta:
        yield meta


def connect(tenant, meta):
    body = {"id": "wa", "name": "WhatsApp", "kind": "whatsapp", "connector": meta.connector()}
    channel = tenant.http.post("/ai/channels", json=body).raise_for_status().json()
    meta.webhook_url = channel["webhook_url"]
    return channel


@pytest.fixture
def tenant(loopback_server, meta):
    connect(tenant := loopback_server.new_customer(), meta)
    return tenant


def test_a_channel_shows_its_webhook_and_no_secret(tenant, meta):
    shown = tenant.http.get("/ai/channels/wa").json()

    assert shown["connector"] == {key: meta.connector()[key] for key in ("type", "base_url", "phone_number_id")}
    assert (shown["webhook_url"], shown["burst_seconds"]) == (f"{tenant.server.url}/hooks/{tenant.id}/wa", 3)


def test_the_challenge_comes_back_bare_and_only_for_the_verify_token(tenant, meta):
    stranger = tenant.server.client()

    response = stranger.get(meta.webhook_url, params=HANDSHAKE | {"hub_mode": "subscribe"})
    wrong = stranger.get(meta.webhook_url, params=HANDSHAKE | {"hub.verify_token": "é"})

    assert (response.status_code, response.text) == (200, "<b>1158201444")
    assert response.headers["content-type"].startswith("text/plain")
    assert response.headers["x-content-type-options"] == "nosniff"
    assert error_of(wrong) == (403, "forbidden")
    assert stranger.get(f"{meta.webhook_url}x", params=HANDSHAKE).json() == wrong.json()


@pytest.mark.parametrize(
    "body",
    [
        b'{"entry": "half an emoji \\ud83d, \xed\xa0\xbd"}',
        b"\xff\x00 not JSON",
        b"",
        json.dumps(batch(*[value("999", messages=[{"text": "x" * 3000}])] * 1000)).encode(),
    ],
    ids=["surrogates", "binary", "empty", "3 MB"],
)
def test_whatever_is_signed_is_200_and_nothing_else_is(tenant, meta, body):
    stranger = tenant.server.client()

    assert stranger.post(meta.webhook_url, content=body, headers=signed(body)).status_code == 200
    changed = stranger.post(meta.webhook_url, content=body + b" ", headers=signed(body))
    unknown = stranger.post(f"{meta.webhook_url}x", content=body, headers=signed(body))

    assert error_of(changed) == (401, "unauthenticated")
    assert (unknown.status_code, unknown.json()) == (401, changed.json())


def test_only_a_webhook_with_evolutions_header_may_be_large(tenant, meta):
    stranger, body = tenant.server.client(), bytes(5 * 2**20)

    assert error_of(stranger.post(meta.webhook_url, content=body, headers=signed(body))) == (413, "too_large")
    assert stranger.post(meta.webhook_url, content=body, headers={"X-Atende-Secret": "x"}).status_code == 401


@pytest.mark.slow
def test_a_local_server_takes_a_tunnels_webhooks_and_a_strangers_calls_cost_the_customer_nothing(start_server, meta):
    variables = {"ATENDE_ALLOWED_PRIVATE_HOSTS": "127.0.0.1", "ATENDE_CUSTOMER_CALLS_PER_MINUTE": 5}
    server = start_server("--local", ATENDE_PUBLIC_URL="https://tunnel.example.com", **variables)
    tenant, tunnel = server.new_customer(), server.client(Host="tunnel.example.com")
    path, body = f"/hooks/{tenant.id}/wa", json.dumps(batch(meta.text(Person(), "Oi") | value("999"))).encode()

    assert connect(tenant, meta)["webhook_url"] == f"https://tunnel.example.com{path}"
    assert {tunnel.post(path, content=body).status_code for _ in range(10)} == {401}
    assert tunnel.post(path, content=body, headers=signed(body)).status_code == 200
    assert tunnel.get("/ai/customers").status_code == 403
    assert tenant.http.get("/ai/channels").status_code == 200


@pytest.mark.slow
def test_a_server_that_is_stopping_answers_the_500_that_chatwoot_retries(start_server, provider):
    server = start_server()
    provider.script(Raw(200, delay=30))
    with ThreadPoolExecutor() as pool:
        pool.submit(server.new_customer().http.post, "/runWithAgents", json={"instructions": "Oi"})
        eventually(lambda: provider.requests)
        server.process.terminate()
        eventually(lambda: server.admin.get("/ai/customers").status_code == 503)

        response = server.client().post("/hooks/a/b", json={})
        server.process.kill()

    assert error_of(response) == (500, "unavailable")
    assert "stopping" in response.text


async def test_with_the_server_away_a_webhook_gets_the_500_that_chatwoot_retries(tmp_path):
    port = free_port()
    config = write_config(tmp_path, listener=Address("127.0.0.1", port), upstream=[tmp_path / "gone.sock"])
    async with running_envoy(config), httpx2.AsyncClient(trust_env=False) as client:
        await asyncio.to_thread(eventually, lambda: is_listening(port))
        hook, other = [
            await client.post(f"http://127.0.0.1:{port}{path}", json={}) for path in ("/hooks/a/b", "/turns/a")
        ]

    assert (error_of(hook), error_of(other)) == ((500, "unavailable"), (503, "unavailable"))
