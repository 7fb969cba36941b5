"""What a reload, a failed load and the Back button leave on the screen."""

import asyncio
from contextlib import suppress
from threading import Event

import pytest
from playwright.async_api import Error, expect

from tests.e2e.console.browsing import PATIENCE_MS, button, lose_the_answer, send, sign_in
from tests.standins.replies import answer, plan, question_plan, small_talk


def turns_sent(page):
    sent = []
    page.on("request", lambda request: "/turns/" in request.url and sent.append(request.post_data_json))
    return sent


async def test_going_back_after_signing_out_restores_no_signed_in_page(visit, shop):
    page = await visit()
    await sign_in(page, shop.token)
    await send(page, "oi")
    await expect(page.locator(".reply")).to_have_text("Olá!")
    await page.evaluate("addEventListener('pageshow', (event) => { localStorage.wasCached = event.persisted })")
    await page.goto(f"{shop.server.url}/console/icon.svg")
    await page.goto(f"{shop.server.url}/console")
    await button(page, "Sign out").click()
    await expect(button(page, "Sign in")).to_be_visible()

    # Playwright loses track of a page that the cache restores, so the browser is asked directly.
    browser = await page.context.new_cdp_session(page)
    await browser.send("Runtime.evaluate", {"expression": "history.go(-2)"})
    seen = "localStorage.wasCached === 'true' && document.querySelector('h1')?.textContent"
    title = None
    async with asyncio.timeout(PATIENCE_MS / 1000):
        while not title:
            with suppress(Error):  # Between two pages there is none to ask.
                title = (await browser.send("Runtime.evaluate", {"expression": seen}))["result"].get("value")

    assert title == "Sign in to the console"


async def test_a_reload_keeps_the_chat_the_person_the_open_question_and_a_half_typed_text(visit, shop, provider):
    provider.script(question_plan("Qual plano?", "Essencial", "Premium"))
    page = await visit(shop.token)
    sent = turns_sent(page)
    await page.get_by_text("Who I am").click()
    await page.get_by_label("Name").fill("Ana")
    await button(page, "Be this person").click()
    await send(page, "oi")
    await expect(button(page, "Premium")).to_be_enabled()
    await page.get_by_label("Message").fill("pela metade")

    await page.reload()
    await expect(page.locator(".person summary")).to_have_text("Who I am: Ana")
    await expect(page.get_by_label("Message")).to_have_value("pela metade")
    await expect(page.locator(".run .request")).to_have_text("oi")
    await button(page, "Premium").click()
    await expect(page.locator(".reply").last).to_have_text("Olá!")
    await page.reload()

    await expect(page.locator(".bubble.own")).to_have_text(["oi", "Premium"])
    await expect(button(page, "Essencial")).to_be_disabled()
    first, second = ((each["conversation"], each["user"]) for each in sent)
    assert first == second
    assert len(shop.http.get("/ai/runs").json()["data"]) == 1


async def test_a_write_is_made_once_across_reloads_before_and_after_its_confirmation(visit, shop, provider):
    ticket = {"operation": "create", "collection": "tickets", "data": {"subject": "Caderno rasgado"}}
    provider.script(plan(("formFlowCrud", ticket)), answer("Abri o chamado."))
    page = await visit(shop.token, failing=["/turns/"])
    await send(page, "abra um chamado")
    await expect(page.locator(".reply")).to_contain_text("Confirma?")

    await page.reload()
    await page.route("**/turns/*", lose_the_answer, times=1)
    await button(page, "Sim").click()
    await expect(page.get_by_text("The server did not answer.")).to_be_visible()
    await page.reload()

    await expect(page.locator(".reply").last).to_contain_text("Abri o chamado.")
    await expect(button(page, "Sim")).to_be_disabled()
    assert len(shop.http.get("/ai/collections/tickets/records").json()["data"]) == 1


async def test_a_message_in_flight_at_a_reload_is_answered_once(visit, shop, provider):
    may_answer = Event()
    provider.respond = lambda _: may_answer.wait(60) and small_talk("Olá!")
    page = await visit(shop.token, failing=["/turns/"])
    sent = turns_sent(page)
    await send(page, "oi")
    await expect(button(page, "Show run")).to_be_visible()

    await page.reload()
    await expect(page.locator(".bubble")).to_have_text(["oi", "Answering…"])
    may_answer.set()

    await expect(page.locator(".bubble")).to_have_text(["oi", "Olá!"])
    assert (len({each["inputId"] for each in sent}), len(provider.requests)) == (1, 1)


async def test_who_i_am_changes_only_when_asked(visit, shop):
    page = await visit(shop.token)
    sent = turns_sent(page)
    await send(page, "oi")
    await expect(page.locator(".reply")).to_have_text("Olá!")
    await page.get_by_text("Who I am").click()
    await button(page, "Be this person").click()
    await page.get_by_label("Name").fill("Bia")
    await expect(page.get_by_text("Change not applied yet")).to_be_visible()
    await send(page, "de novo")
    await expect(page.locator(".reply")).to_have_text(["Olá!", "Olá!"])

    await button(page, "Be this person").click()
    await send(page, "sou outra")

    await expect(page.locator(".bubble")).to_have_text(["sou outra", "Olá!"])
    first, second, third = (each["user"] for each in sent)
    assert first == second
    assert (third["name"], third["ref"] == first["ref"]) == ("Bia", False)


@pytest.mark.parametrize(
    ("view", "path", "shown"),
    [("playground", "channels", "Canal site"), ("routers", "routers", "There are no routers yet")],
)
async def test_a_load_that_failed_is_tried_again(visit, shop, view, path, shown):
    page = await visit(shop.token, view, failing=["/ai/"])
    await page.route(f"**/ai/{path}", lambda route: route.abort())
    await page.reload()
    await expect(page.get_by_text("The server did not answer.")).to_be_visible()
    await page.unroute_all()

    await expect(page.locator("main")).to_contain_text(shown)
    await expect(page.get_by_text("The server did not answer.")).to_have_count(0)
