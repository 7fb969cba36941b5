import asyncio

import pytest

from atende_engine.core.errors import Conflict, Invalid
from atende_engine.core.url_guard import UrlGuard
from atende_engine.models.chat import Prompt
from atende_engine.models.choice import ModelChoice
from atende_engine.models.hosted.clients import HostedClients
from atende_engine.models.hosted.providers import PROVIDERS, Endpoint
from atende_engine.tenancy.credentials import CredentialChange, NewCredential
from atende_engine.tenancy.customers import NewCustomer
from tests.standins.providers import ProviderStandIn, Raw
from tests.standins.replies import plan

KEY = "sk-the-customers-own-1234"
CHOICE = ModelChoice(provider="openai", model="gpt-4o-mini", credential_id="own")
HELLO = ("respondToUser", {"message": "Olá"})


@pytest.fixture
async def provider(business):
    business.settings["allowed_private_hosts"] = "127.0.0.1"
    await business.restart()
    with ProviderStandIn() as provider:
        yield provider


async def add(business, url, provider="openai"):
    new = NewCredential(id="own", provider=provider, api_key=KEY, base_url=url)
    return await business.engine.tenancy.credentials.create(business.customer.id, new)


@pytest.mark.parametrize(
    ("name", "path", "header"),
    [
        ("openai", "/models", "authorization"),
        ("deepseek", "/models", "authorization"),
        ("xai", "/models", "authorization"),
        ("openrouter", "/key", "authorization"),
        ("anthropic", "/v1/models", "x-api-key"),
        ("google", "/v1beta/models", "x-goog-api-key"),
    ],
)
async def test_a_key_is_checked_by_a_call_that_needs_it(business, provider, name, path, header):
    credential = await add(business, provider.url, name)

    [check] = provider.key_checks
    assert (credential.validation_status, credential.last4) == ("valid", "1234")
    assert (check.path, check.headers[header].removeprefix("Bearer ")) == (path, KEY)


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (Raw(401, KEY), "invalid"),
        (Raw(400, f"API_KEY_INVALID {KEY}"), "invalid"),
        (Raw(403, KEY), "unreachable"),
        (Raw(500, KEY), "unreachable"),
        (Raw(None), "unreachable"),
    ],
)
async def test_only_a_refused_key_is_invalid_and_its_echo_is_never_stored(
    business, provider, answer, status, stored_bytes
):
    provider.check_key = lambda _: answer

    assert (await add(business, provider.url)).validation_status == status
    assert KEY.encode() not in stored_bytes(business.folder, business.store.get("database_url"))


async def test_an_unreachable_credential_is_checked_again(business, provider):
    provider.check_key = lambda _: Raw(503)
    await add(business, provider.url)
    await business.engine.tenancy.credentials.check(business.customer.id, CHOICE)

    provider.check_key = lambda _: Raw(401)
    with pytest.raises(Conflict, match="refused the key"):
        await business.engine.tenancy.credentials.check(business.customer.id, CHOICE)


async def test_a_credential_serves_no_other_customer_or_provider(business, provider):
    await add(business, provider.url)
    other = await business.engine.tenancy.customers.create(NewCustomer(name="Outra"))

    for owner, choice in ((other, CHOICE), (business.customer, CHOICE.model_copy(update={"provider": "xai"}))):
        with pytest.raises(Conflict) as refusal:
            await business.engine.tenancy.credentials.check(owner.id, choice)
        assert refusal.value.code == "credential_unavailable"


async def test_a_stored_key_is_never_sent_to_a_new_url(business, provider):
    await add(business, provider.url)
    change = CredentialChange(expected_revision="1", provider="openai", base_url=f"{provider.url}/other")

    with pytest.raises(Invalid, match="api_key: required again"):
        await business.engine.tenancy.credentials.replace(business.customer.id, "own", change)
    assert len(provider.key_checks) == 1


async def test_a_private_base_url_is_refused(business):
    with ProviderStandIn() as provider, pytest.raises(Invalid, match="base_url"):
        await add(business, provider.url)
    assert provider.key_checks == []


async def test_a_run_waits_for_the_customers_credential_and_then_uses_its_latest_key(business, provider):
    business.customer = await business.engine.tenancy.customers.create(NewCustomer(name="Loja", model=CHOICE))
    provider.respond = lambda _: plan(HELLO)

    assert (await business.run_plan(HELLO)).success
    failed = await business.run("Oi")
    assert failed.error_code == "credential_unavailable"

    await add(business, provider.url)
    assert (await business.run(intent_id=failed.intent_id)).success
    change = CredentialChange(expected_revision="1", provider="openai", base_url=provider.url, api_key="sk-rotated")
    await business.engine.tenancy.credentials.replace(business.customer.id, "own", change)
    await business.run("Oi")
    assert [call.headers["authorization"] for call in provider.requests] == [f"Bearer {KEY}", "Bearer sk-rotated"]


async def test_a_choices_effort_reaches_its_provider(business, provider):
    choice = CHOICE.model_copy(update={"effort": "high"})
    business.customer = await business.engine.tenancy.customers.create(NewCustomer(name="Loja", model=choice))
    await add(business, provider.url)
    provider.script(plan(HELLO))
    await business.run("Oi")
    assert provider.requests[0].body["reasoning_effort"] == "high"


def test_an_effort_that_the_provider_lacks_is_refused():
    with pytest.raises(ValueError, match="effort of provider anthropic is one of: default, low"):
        ModelChoice(provider="anthropic", model="m", credential_id="own", effort="none")


async def test_a_client_that_is_let_go_finishes_its_call(provider):
    clients = HostedClients(UrlGuard(["127.0.0.1"]), most=1)
    endpoint = Endpoint(PROVIDERS["openai"], "gpt-4o-mini", KEY, provider.url)
    provider.respond = lambda request: request.reply(request.user, delay=0.05)

    replies = await asyncio.gather(*(clients.complete(owner, endpoint, Prompt("s", owner, {})) for owner in "abc"))
    await clients.aclose()

    assert [reply.text for reply in replies] == ["a", "b", "c"]
