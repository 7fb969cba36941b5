from unittest.mock import AsyncMock

import pytest

from atende_engine.channels.channels import ChannelChange, Channels, NewChannel
from atende_engine.channels.connectors.connector import WebhookCall
from atende_engine.channels.connectors.connectors import Connectors
from atende_engine.channels.connectors.hooks import Hooks
from atende_engine.channels.connectors.settings import ConnectorSecrets
from atende_engine.core.errors import Invalid, Unauthenticated
from atende_engine.core.url_guard import UrlGuard
from atende_engine.tenancy.secrets import Vault
from tests.standins.whatsapp_cloud import APP_SECRET, signed

FIELDS = {"name": "Loja", "kind": "whatsapp"}
PUBLIC = {"type": "whatsapp_cloud", "phone_number_id": "700200", "base_url": "http://127.0.0.1:1/v26.0"}
SECRETS = {"access_token": "the-token", "app_secret": APP_SECRET, "verify_token": "the-word"}
VAULT, GUARD = Vault("key"), UrlGuard(["127.0.0.1"])


@pytest.fixture
def channels(db, clock):
    return Channels(db, clock, VAULT, GUARD)


@pytest.fixture
def connectors(db, clock):
    return Connectors(db, clock, VAULT, GUARD, lambda: "https://atende.example.com")


@pytest.fixture
async def channel(channels, customer):
    return await channels.create(customer.id, NewChannel(**FIELDS, id="wa", connector=PUBLIC | SECRETS))


async def replace(channels, channel, connector):
    change = ChannelChange(**FIELDS, expected_revision=channel.revision, connector=connector)
    return await channels.replace(channel.customer_id, channel.id, change)


async def test_no_secret_is_stored_in_the_clear(db, channel):
    [row] = await db.fetch("SELECT body FROM channels")

    assert [secret for secret in SECRETS.values() if secret in row["body"]] == []


async def test_a_replace_keeps_the_secrets_that_it_leaves_out(channels, channel):
    await replace(channels, channel, PUBLIC | {"access_token": "new"})

    assert await channels.holds(channel.customer_id, "wa", ConnectorSecrets(**SECRETS | {"access_token": "new"}))
    assert not await channels.holds(channel.customer_id, "wa", ConnectorSecrets(**SECRETS))


@pytest.mark.parametrize(
    ("connector", "message"),
    [
        (PUBLIC | {"base_url": "http://127.0.0.1:2"}, "connector.access_token: required again when base_url changes"),
        (PUBLIC | {"base_url": None}, "connector.access_token: required again when base_url changes"),
        (
            {"type": "evolution", "base_url": PUBLIC["base_url"], "instance": "loja", "secret": "s"},
            "connector.access_token: Field required",
        ),
        (PUBLIC | SECRETS | {"instance": "loja"}, "connector.instance: "),
        (PUBLIC | SECRETS | {"phone_number_id": "+55 11 3000-0000"}, "connector.phone_number_id: "),
        (PUBLIC | SECRETS | {"base_url": "http://localhost:1"}, "connector.base_url: must be https"),
    ],
)
async def test_a_connector_that_is_wrong_or_would_send_a_token_elsewhere_is_refused(
    channels, channel, connector, message
):
    with pytest.raises(Invalid, match=message):
        await replace(channels, channel, connector)


async def test_a_fault_is_shown_without_changing_the_channel_until_a_new_secret_is_given(
    db, channels, connectors, channel
):
    cached = await channels.get(channel.customer_id, "wa")
    await db.commit(
        channel.customer_id, connectors.fault(channel, "first"), connectors.fault(channel, "the token has expired")
    )

    assert await channels.get(channel.customer_id, "wa") is cached
    renamed = await replace(channels, channel, PUBLIC)
    assert (await connectors.shown(renamed)).last_fault.reason == "the token has expired"
    assert (await connectors.shown(await replace(channels, renamed, PUBLIC | SECRETS))).last_fault is None


async def test_unsigned_calls_cost_no_query_each_and_get_one_answer(
    db, clock, channels, connectors, channel, monkeypatch
):
    hooks, refusals = Hooks(db, clock, channels, connectors), set()
    headers = {name.lower(): text for name, text in signed(b"{}").items()}
    await hooks.read(channel.customer_id, "wa", WebhookCall(headers, b"{}"))
    monkeypatch.setattr(db, "fetch", fetch := AsyncMock(wraps=db.fetch))
    monkeypatch.setattr(db, "commit", None)

    for ids in [(channel.customer_id, "wa"), (channel.customer_id, "other"), ("nobody", "wa")] * 100:
        with pytest.raises(Unauthenticated) as caught:
            await hooks.read(*ids, WebhookCall(headers, b"[]"))
        refusals.add(caught.value.message)

    assert len(refusals) == 1
    assert fetch.call_count < 20  # A replica looks for the others' changes now and then.
