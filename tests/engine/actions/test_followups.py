"""The clock stands at noon on Tuesday, 10 March 2026, in São Paulo."""

import asyncio

import pytest

from atende_engine.core.errors import Conflict
from atende_engine.outbound.followups import FollowupFilter
from atende_engine.outbound.webhooks import NewWebhook
from atende_engine.storage.tables import Paging
from tests.standins.replies import plan
from tests.standins.web import Site


@pytest.fixture
async def site(business):
    business.settings["allowed_private_hosts"] = "127.0.0.1"
    await business.restart()
    with Site() as site:
        new = NewWebhook(url=site.url, events=["followup.due"])
        site.hook = await business.engine.outbound.webhooks.create(business.customer.id, new)
        yield site


def notify(at=None, **params):
    return "followupNotify", {"message": "Ligar", **({"at": at} if at else {}), **params}


def planned(at=None):
    return plan(notify(at), ("respondToUser", {"message": "Pronto."}))


async def listed(business):
    return (await business.engine.outbound.followups.page(business.customer.id, Paging(), FollowupFilter())).data


async def test_it_is_unavailable_with_no_webhook(business):
    result = await business.run_plan(notify())
    assert result.error_code == "unavailable"
    assert "followup.due" in result.error


async def test_a_time_is_iso_or_the_persons_words(business, site):
    for at in ("2026-03-11T15:00", "2026-03-11 15:00:00", "2026-03-11T18:00:00Z", "amanhã às 15h"):
        assert (await business.run_plan(notify(at))).success, at
    assert [followup.at for followup in await listed(business)] == ["2026-03-11T18:00:00.000Z"] * 4


async def test_a_callers_unclear_time_is_invalid(business, site):
    for at in (
        "2026-03-11",
        "amanhã",
        "quando der",
        "semana que vem",
        "amanhã às 3",
        "2026-02-30T15:00",
        "9999-12-31T23:59",
    ):
        result = await business.run_plan(notify(at))
        assert (result.error_code, "params.at" in result.error) == ("invalid", True), at
    assert not await listed(business)


async def test_a_callers_time_gone_by_fires_now(business, site):
    await business.run_plan(notify("2026-03-01T09:00"), notify())
    await business.until(lambda: len(site.requests) == 2)
    assert [followup.status for followup in await listed(business)] == ["fired", "fired"]


@pytest.mark.parametrize(
    ("first", "second"),
    [("amanhã", "amanhã às 15h"), ("2026-03-11", "15h"), ("2026-03-11T09:00", "2026-03-11T15:00")],
)
async def test_a_day_with_no_time_asks_for_the_time(business, site, first, second):
    business.model.script(planned(first), planned(second))
    paused = await business.run("marca para amanhã")
    assert "Em que horário no dia 11 de março de 2026?" in paused.model_dump_json()
    assert not await listed(business)
    await business.answer(paused, "15h")
    assert [followup.at for followup in await listed(business)] == ["2026-03-11T18:00:00.000Z"]


@pytest.mark.parametrize(("request_", "at"), [("me avise hoje às 9h", "2026-03-10T09:00"), ("me avise amanhã", None)])
async def test_a_models_time_gone_by_or_left_out_asks(business, site, request_, at):
    business.model.script(planned(at))
    assert "Para que dia e horário?" in (await business.run(request_)).model_dump_json()
    assert not await listed(business)


async def test_words_with_two_readings_are_confirmed(business, site):
    business.model.script(planned("amanhã às 3"))
    paused = await business.run("me avise amanhã às 3")
    assert "11 de março de 2026, às 15:00" in paused.interruption_payload.question
    assert not await listed(business)
    await business.answer(paused, "sim")
    assert [followup.at for followup in await listed(business)] == ["2026-03-11T18:00:00.000Z"]


async def test_it_fires_once_across_restarts_unless_cancelled(business, site):
    await business.run_plan(notify("2026-03-11T15:00"), notify("2026-03-11T14:00"), conversation_key="c")
    cancelled, kept = await listed(business)
    await business.engine.outbound.followups.cancel(business.customer.id, cancelled.id)
    await business.restart()
    business.clock.advance(days=2)
    await business.until(lambda: site.requests)
    await business.restart()
    await business.run_plan(notify(message="Último"))
    await business.until(lambda: site.requests[-1].json["data"]["message"] == "Último")
    events = {request.headers["webhook-id"]: request.json["data"] for request in site.requests[:-1]}
    assert [(event["id"], event["conversation_key"]) for event in events.values()] == [(kept.id, "c")]
    with pytest.raises(Conflict, match="already come"):
        await business.engine.outbound.followups.cancel(business.customer.id, kept.id)


async def test_one_that_nobody_hears_says_so(business, site):
    await business.run_plan(notify("2026-03-11T15:00"))
    await business.engine.outbound.webhooks.delete(business.customer.id, site.hook.id)
    business.clock.advance(days=2)
    async with asyncio.timeout(10):
        while (status := (await listed(business))[0].status) == "scheduled":  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    assert status == "unheard"


async def test_an_end_user_schedules_only_for_their_own_conversation(business, site):
    await business.run_plan(notify(), on_behalf_of={"ref": "ana"}, conversation_key="de-ana")
    assert (await business.run_plan(notify(conversationKey="de-ana"), on_behalf_of={"ref": "ana"})).success
    taken, absent = [
        await business.run_plan(notify(conversationKey=key), on_behalf_of={"ref": "bia"}) for key in ("de-ana", "nada")
    ]
    assert (taken.error_code, taken.error) == ("not_found", absent.error)
    assert [followup.ref for followup in await listed(business)] == ["ana", "ana"]
