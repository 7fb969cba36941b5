"""A day in the inbox: finding people, the waiting list, and approvals that do not go as planned."""

from playwright.async_api import expect

from tests.e2e.console.browsing import button, held, lose_the_answer, send, write
from tests.e2e.console.test_inbox import row, said
from tests.e2e.test_turn_routes import open_channel
from tests.standins.replies import plan, small_talk

HANDOFF = plan(("respondToUser", {"message": "Vou chamar alguém.", "handoff": True}))


async def test_a_person_is_found_by_phone_or_words_and_the_search_outlasts_a_reload(visit, shop):
    write(shop, "Ana", "oi", phone="+5511999990000")
    write(shop, "Bia", "cadê o boleto?")
    page = await visit(shop.token, "inbox")
    titles, search = page.locator(".conversations strong"), page.get_by_role("searchbox")

    await search.fill("(11) 99999-0000")
    await expect(titles).to_have_text(["Ana"])
    await expect(row(page, "Ana")).to_contain_text("5511999990000")
    await search.fill("ninguém")
    await expect(page.get_by_text("Nothing was found")).to_be_visible()
    await search.fill("boleto")
    await page.reload()
    await expect(titles).to_have_text(["Bia"])


async def test_the_longest_wait_comes_first_and_the_history_tells_what_happened(visit, shop, provider):
    for name in ("Ana", "Bia"):
        provider.script(HANDOFF)
        write(shop, name, "quero uma pessoa")
    write(shop, "Caio", "oi")
    page = await visit(shop.token, "inbox")
    await page.get_by_label("Only those that need a person").check()
    await row(page, "Ana").click()
    await page.get_by_label("Your reply").fill("Sou a Dora.")
    await page.reload()

    await expect(page.locator(".conversations strong")).to_have_text(["Ana", "Bia"])
    await expect(page.get_by_text("2 waiting")).to_be_visible()
    await button(page, "Take over").click()
    await button(page, "Send").click()
    await expect(page.get_by_text("1 waiting")).to_be_visible()
    await expect(page.locator(".messages > *")).to_contain_text(
        ["quero uma pessoa", "The agent called the staff.", "The staff took over", "Sou a Dora."]
    )
    await expect(page.locator(".bubble").last).to_contain_text("It goes when the end user writes again.")

    async with page.expect_download() as download:
        await button(page, "Save as scenario").click()
    assert "quero uma pessoa" in (await (await download.value).path()).read_text("utf-8")
    await page.get_by_role("link", name="Show run").click()
    await expect(page.locator(".run:visible .request")).to_have_text("quero uma pessoa")


async def test_a_request_for_a_person_in_assisted_mode_is_shown_and_outlasts_a_rejection(visit, shop, provider):
    open_channel(shop.http, "zap", mode="assisted")
    provider.script(HANDOFF)
    write(shop, "Ana", "quero uma pessoa", "zap")
    page = await visit(shop.token, "inbox")
    await row(page, "Ana").click()
    await expect(page.locator(".heading")).to_contain_text("The agent called the staff.")

    await button(page, "Reject").click()

    await expect(page.locator(".event").last).to_contain_text("The staff rejected")
    await expect(row(page, "Ana")).not_to_contain_text("Waits for approval")
    await expect(row(page, "Ana")).to_contain_text("Waiting since")


async def test_an_approved_write_that_fails_shows_its_failure_and_the_text_that_was_held_back(visit, shop, provider):
    open_channel(shop.http, "zap", mode="assisted")
    schema = {"type": "object", "properties": {"item": {"type": "string"}}}
    collection = {"name": "pedidos", "schema": schema, "end_user_access": "own"}
    shop.http.post("/ai/collections", json=collection).raise_for_status()
    provider.script(plan(("formFlowCrud", {"operation": "create", "collection": "pedidos", "data": {"item": "pão"}})))
    write(shop, "Ana", "anote um pão", "zap")
    page = await visit(shop.token, "inbox")
    await row(page, "Waits for approval").click()
    await page.get_by_label("If you approve").fill("Pronto, anotei.")
    shop.http.delete("/ai/collections/pedidos").raise_for_status()

    await button(page, "Approve").click()

    failure = page.locator(".event", has_text="Approved, but it failed")
    await expect(failure).to_contain_text("This text was not sent: “Pronto, anotei.”")
    await expect(said(page).filter(has_text="Pronto")).to_have_count(0)


async def test_a_half_edited_draft_outlasts_a_new_message_and_a_reload_and_can_be_used(visit, shop, provider):
    open_channel(shop.http, "zap", mode="assisted")
    write(shop, "Ana", "oi", "zap")
    page = await visit(shop.token, "inbox")
    await row(page, "Ana").click()
    drafts = page.get_by_role("textbox", name="The answer, which you may edit")
    await drafts.fill("Bom d")

    provider.script(small_talk("Pois não?"))
    write(shop, "Ana", "tem alguém?", "zap")
    await expect(drafts).to_have_count(2)
    await expect(said(page).last).to_be_in_viewport()
    await page.keyboard.type("ia!")
    await page.reload()
    await expect(drafts.last).to_have_value("Pois não?")
    await button(page, "Use this text").click()
    await button(page, "Approve").click()

    await expect(said(page)).to_have_text(["oi", "tem alguém?", "Bom dia!"])
    await expect(page.locator(".approval")).to_have_count(0)


async def test_a_reply_by_hand_ends_the_draft_and_its_old_error_leaves(visit, shop):
    open_channel(shop.http, "zap", mode="assisted")
    write(shop, "Ana", "oi", "zap")
    page = await visit(shop.token, "inbox", failing=["/ai/conversations/"])
    await row(page, "Ana").click()
    await button(page, "Approve").wait_for()

    await page.route("**/messages", lose_the_answer, times=1)
    await send(page, "Eu respondo.")
    await expect(page.get_by_text("The server did not answer.")).to_be_visible()
    await expect(page.locator(".approval")).to_have_count(0)
    await page.get_by_label("Your reply").clear()
    await expect(page.get_by_text("The server did not answer.")).to_be_hidden()


async def test_taking_over_does_not_wait_for_a_decisions_answer(visit, shop):
    open_channel(shop.http, "zap", mode="assisted")
    write(shop, "Ana", "oi", "zap")
    page = await visit(shop.token, "inbox")
    await row(page, "Ana").click()

    async with held(page, "**/decision") as answered:
        await button(page, "Approve").click()
        await answered.wait()
        await button(page, "Take over").click()
        await expect(row(page, "Ana")).to_contain_text("Taken over")
