import asyncio
from datetime import UTC, datetime

import pytest
import standardwebhooks

from atende_engine.core.url_guard import UrlGuard
from atende_engine.outbound import outbox
from atende_engine.outbound.webhooks import NewWebhook, Webhooks
from atende_engine.storage import jobs as jobs_module
from atende_engine.storage.database import sql
from atende_engine.storage.jobs import Jobs
from atende_engine.storage.versions import migrations_after
from atende_engine.tenancy.secrets import Vault
from tests.standins.providers import Raw
from tests.standins.web import Site


@pytest.fixture
async def webhooks(db, clock, monkeypatch):
    monkeypatch.setattr(jobs_module, "POLL_SECONDS", 0.01)
    monkeypatch.setattr(outbox, "WEBHOOKS_AT_ONCE", 3)
    jobs = Jobs(db, clock)
    webhooks = Webhooks(db, clock, jobs, Vault("key"), UrlGuard(["127.0.0.1"]))
    working = asyncio.create_task(jobs.work())
    yield webhooks
    working.cancel()
    await asyncio.wait([working])


@pytest.fixture
def site():
    with Site() as site:
        yield site


@pytest.fixture
async def hook(webhooks, customer, site):
    return await webhooks.create(customer.id, NewWebhook(url=site.url, events=["message.outbound"]))


@pytest.fixture
def announce(db, webhooks):
    async def announce(customer, **data):
        await db.commit(customer.id, *await webhooks.announce(customer.id, "message.outbound", data))

    return announce


async def until_rows(db, count, where="TRUE"):
    async with asyncio.timeout(20):
        while len(await db.fetch(f"SELECT id FROM deliveries WHERE {where}")) != count:  # noqa: ASYNC110
            await asyncio.sleep(0.005)


async def test_an_event_is_signed_with_a_secret_that_is_stored_sealed(db, clock, customer, hook, site, announce):
    clock.now = datetime.now(UTC)
    await announce(customer, text="Olá")
    await until_rows(db, 0)
    (sent,) = site.requests
    event = standardwebhooks.Webhook(hook.secret).verify(sent.body, sent.headers)
    assert event == {"type": "message.outbound", "data": {"text": "Olá"}}
    assert hook.secret.removeprefix("whsec_") not in (await db.fetch("SELECT body FROM webhooks"))[0]["body"]


async def test_events_that_each_had_a_job_are_sent_once_after_the_upgrade(db, clock, webhooks, customer, hook, site):
    old = []
    for number in range(2):
        delivery, _ = await webhooks.announce(customer.id, "message.outbound", {"number": number})
        old += [delivery, Jobs(db, clock).enqueue("webhook", customer.id, hook.id)]
    script = dict(migrations_after(0))[25]
    await db.commit(customer.id, *old, *(sql(each) for each in script.split(";") if "'webhook'" in each))

    await until_rows(db, 0)
    assert sorted(request.json["data"]["number"] for request in site.requests) == [0, 1]


async def test_only_that_customers_webhooks_for_that_type_hear(webhooks, customer, other_customer, hook):
    assert await webhooks.announce(customer.id, "message.outbound", {})
    assert await webhooks.announce(customer.id, "record.changed", {}) == []
    assert await webhooks.announce(other_customer.id, "message.outbound", {}) == []


async def test_an_event_is_retried_under_one_id_until_accepted(db, clock, webhooks, customer, hook, site, announce):
    site.script(Raw(None), Raw(302, headers={"Location": site.url}), Raw(500))
    await announce(customer)
    for attempts in (1, 2, 3):
        await until_rows(db, 1, f"attempts = {attempts}")
        waiting = await webhooks.get(customer.id, hook.id)
        assert len(site.requests) == attempts
        clock.advance(seconds=outbox.BACKOFF_SECONDS[attempts - 1])
    assert (waiting.pending, waiting.last_error) == (1, "the URL answered HTTP 500")
    await until_rows(db, 0)
    assert len(site.requests) == 4
    assert len({request.headers["webhook-id"] for request in site.requests}) == 1


async def test_retries_end_after_three_days(db, clock, customer, hook, site, announce):
    site.otherwise = Raw(503)
    await announce(customer)
    for attempts in range(1, 9):
        await until_rows(db, 1, f"attempts = {attempts}")
        clock.advance(hours=9)
    await until_rows(db, 0)
    assert len(site.requests) == 9


async def test_a_hanging_endpoint_holds_up_nobody_else(db, webhooks, customer, other_customer, hook, site, announce):
    site.otherwise = Raw(200, delay=60)
    for _ in range(20):
        await announce(customer)
    with Site() as healthy:
        other = await webhooks.create(other_customer.id, NewWebhook(url=healthy.url, events=["message.outbound"]))
        for number in range(5):
            await announce(other_customer, number=number)
        await until_rows(db, 0, f"webhook_id = '{other.id}'")
    assert [request.json["data"]["number"] for request in healthy.requests] == [0, 1, 2, 3, 4]
    assert len(site.requests) == 1


async def test_a_webhook_deleted_meanwhile_does_not_undo_the_change(db, webhooks, customer, hook):
    statements = await webhooks.announce(customer.id, "message.outbound", {})
    await webhooks.delete(customer.id, hook.id)
    await db.commit(customer.id, *statements)
    assert not await db.fetch("SELECT id FROM deliveries")


async def test_a_backlog_stops_once_its_customer_is_deleted(db, customer, webhooks, hook, site, monkeypatch):
    events = [each for n in range(3) for each in await webhooks.announce(customer.id, "message.outbound", {"n": n})]
    commit = db.commit

    async def deleted_meanwhile(id, *statements):
        await commit(id, *statements, *[sql("UPDATE customers SET is_deleted = 1")] * len(site.requests))

    monkeypatch.setattr(db, "commit", deleted_meanwhile)
    await commit(customer.id, *events)
    async with asyncio.timeout(20):
        while await db.fetch("SELECT id FROM jobs"):  # noqa: ASYNC110
            await asyncio.sleep(0.005)

    assert len(site.requests) == 1
